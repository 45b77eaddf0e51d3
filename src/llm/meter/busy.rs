//! Time that requests in flight share. Their shares add up to the time for which any was in flight.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use crate::model::Micros;

#[derive(Default)]
struct State {
    in_flight: u32,
    /// The running sum of elapsed time divided by the requests in flight. A request's share is the
    /// growth of this during its life.
    total: Duration,
    updated: Option<Instant>,
}

/// Divides time among the requests that are in flight together.
#[derive(Clone, Default)]
pub struct BusyClock(Arc<Mutex<State>>);

/// One request's share so far. It leaves when this is dropped.
pub struct Share {
    clock: BusyClock,
    start: Duration,
}

impl State {
    fn advance(&mut self, now: Instant) {
        let passed = self.updated.replace(now).map(|then| now - then);
        self.total += passed
            .and_then(|passed| passed.checked_div(self.in_flight))
            .unwrap_or_default();
    }
}

impl BusyClock {
    fn now(&self) -> MutexGuard<'_, State> {
        let mut state = self.0.lock();
        state.advance(Instant::now());
        state
    }

    pub fn join(&self) -> Share {
        let mut state = self.now();
        state.in_flight += 1;
        Share {
            clock: self.clone(),
            start: state.total,
        }
    }
}

impl Share {
    pub fn so_far(&self) -> Micros {
        (self.clock.now().total - self.start).into()
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.clock.now().in_flight -= 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_is_split_among_those_in_flight_and_idle_time_is_nobodys() {
        let start = Instant::now();
        let mut state = State::default();
        for (second, in_flight) in [(0, 1), (2, 4), (6, 0), (60, 1), (61, 0)] {
            state.advance(start + Duration::from_secs(second));
            state.in_flight = in_flight;
        }
        assert_eq!(state.total, Duration::from_secs(2 + 1 + 1));
    }
}
