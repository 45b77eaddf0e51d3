//! Holding requests back, so that a run stays under the limits that the user wrote.
//!
//! A request's tokens are known only once it is over. So it takes an estimate from its model's
//! buckets when it leaves, and the difference is settled at its end. The first requests have only
//! their size to go by, so the model's first answer corrects all that are then in flight.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::llm::throttle::{Limit, Load, Throttle, listed_for};
use crate::model::{Api, Metering, Micros, RateLimits, RequestEnd};

/// Requests take unequal times to arrive, so this much of a bucket's refill is never spent.
const MARGIN: Micros = Micros(250_000);
/// How often a request that is held looks whether others have given tokens back.
const RECHECK: Duration = Duration::from_millis(50);
/// The guess for a model that has not answered yet. It is on the high side for text.
const TOKENS_PER_BYTE: f64 = 1.0 / 3.0;

/// One lane for each entry of `[limits]`.
pub struct Pacer(BTreeMap<String, Arc<Lane>>);

/// The queue of the requests to one model.
pub struct Lane {
    origin: Instant,
    /// Held by the request that is next. The lock is fair, so requests leave in their order.
    head: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

struct State {
    throttle: Throttle,
    answered: Totals,
    sent: u64,
    /// By their number, each with the estimate that it took.
    in_flight: HashMap<u64, (Size, Load)>,
}

/// Of the requests whose usage is known.
#[derive(Default)]
struct Totals {
    requests: u64,
    bytes: usize,
    input: u64,
    output: u64,
}

/// What is known of a request before it is sent.
#[derive(Clone, Copy)]
pub struct Size {
    pub api: Option<Api>,
    pub bytes: usize,
    pub max_output: Option<u64>,
}

/// A request that has had its turn.
pub struct Permit {
    lane: Arc<Lane>,
    number: u64,
}

impl Pacer {
    pub fn new(limits: &BTreeMap<String, RateLimits>) -> Self {
        let lane =
            |(model, limits): (&String, &RateLimits)| (model.clone(), Arc::new(Lane::new(limits)));
        Self(limits.iter().map(lane).collect())
    }

    pub fn lane(&self, model: &str) -> Option<&Arc<Lane>> {
        listed_for(&self.0, model).map(|(_, lane)| lane)
    }

    pub fn time_to_refill(&self) -> Duration {
        let left = |lane: &Arc<Lane>| lane.state.lock().throttle.full_at() - lane.now();
        self.0.values().map(left).max().unwrap_or_default().into()
    }
}

impl Lane {
    fn new(limits: &RateLimits) -> Self {
        let with_margin = |limit: Limit| Limit {
            burst: limit.burst - MARGIN.min(Micros(limit.burst.0 / 4)),
            ..limit
        };
        Self {
            origin: Instant::now(),
            head: tokio::sync::Mutex::default(),
            state: Mutex::new(State {
                throttle: Throttle::new(Limit::all(limits).into_iter().map(with_margin)),
                answered: Totals::default(),
                sent: 0,
                in_flight: HashMap::new(),
            }),
        }
    }

    fn now(&self) -> Micros {
        Micros::since(self.origin)
    }

    /// Ends when the request may go. If it is dropped before that, it has taken nothing.
    pub async fn turn(self: &Arc<Self>, size: Size) -> Permit {
        let _head = self.head.lock().await;
        loop {
            match self.take(size) {
                Ok(permit) => return permit,
                Err(wait) => tokio::time::sleep(wait.min(RECHECK)).await,
            }
        }
    }

    /// Fails with the time until the buckets would hold the request.
    fn take(self: &Arc<Self>, size: Size) -> Result<Permit, Duration> {
        let now = self.now();
        let mut state = self.state.lock();
        let taken = state.answered.estimate(size);
        if let Some((until, _)) = state.throttle.delay(taken, now) {
            return Err((until - now).into());
        }
        state.throttle.take(taken, now);
        state.sent += 1;
        let number = state.sent;
        state.in_flight.insert(number, (size, taken));
        Ok(Permit {
            lane: self.clone(),
            number,
        })
    }
}

impl Totals {
    fn estimate(&self, size: Size) -> Load {
        let tokens_per_byte = match self.bytes {
            0 => TOKENS_PER_BYTE,
            bytes => self.input as f64 / bytes as f64,
        };
        let input = (size.bytes as f64 * tokens_per_byte).ceil() as u64;
        let output = self.output.div_ceil(self.requests.max(1));
        Load::counting(size.api, input, output, size.max_output)
    }
}

impl State {
    fn learn(&mut self, size: Size, actual: Load, now: Micros) {
        self.answered.requests += 1;
        self.answered.bytes += size.bytes;
        self.answered.input += actual.input;
        self.answered.output += actual.output;
        if self.answered.requests > 1 {
            return;
        }
        for (size, taken) in self.in_flight.values_mut() {
            let better = self.answered.estimate(*size);
            self.throttle.correct(*taken, better, now);
            *taken = better;
        }
    }
}

impl Permit {
    pub fn settle(self, end: &RequestEnd) {
        let now = self.lane.now();
        let mut state = self.lane.state.lock();
        let Some((size, taken)) = state.in_flight.remove(&self.number) else {
            return;
        };
        let actual = match end.metering {
            Metering::Complete => {
                let actual = Load::from_usage(size.api, end.buckets(), size.max_output);
                state.learn(size, actual, now);
                actual
            }
            // After a 429 the estimate stays charged, since the provider has less capacity left
            // than we thought.
            _ if end.status == Some(429) => taken,
            // It still counts as a request.
            Metering::Unbilled => Load::default(),
            Metering::Partial | Metering::Missing => taken,
        };
        state.throttle.correct(taken, actual, now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_answer_corrects_the_guesses_that_are_in_flight() {
        let lane = Arc::new(Lane::new(&RateLimits {
            tpm: Some(6000),
            ..RateLimits::default()
        }));
        let size = Size {
            api: Some(Api::Chat),
            bytes: 30,
            max_output: None,
        };
        for _ in 0..5 {
            assert!(lane.take(size).is_ok());
        }
        // The five took 10 tokens each. At 1,000 each, they need 50 s to refill.
        let actual = Load::counting(size.api, 900, 100, None);
        lane.state.lock().learn(size, actual, Micros(0));
        let full_at = lane.state.lock().throttle.full_at();
        assert!((50.0..51.0).contains(&full_at.seconds()), "{full_at:?}");
    }

    #[test]
    fn a_429_keeps_the_tokens_that_it_took_and_any_other_refusal_gives_them_back() {
        let refill_after = |status| {
            let lane = Arc::new(Lane::new(&RateLimits {
                tpm: Some(6000),
                ..RateLimits::default()
            }));
            let size = Size {
                api: Some(Api::Chat),
                bytes: 9000,
                max_output: None,
            };
            lane.take(size).unwrap().settle(&RequestEnd {
                id: 0,
                status: Some(status),
                first_byte: None,
                duration: Micros(0),
                metering: Metering::Unbilled,
                raw_usage: None,
                charges: Vec::new(),
                mismatch: None,
                error: None,
                own_fault: false,
                stop: None,
                allowances: Vec::new(),
                busy: None,
                taped: None,
            });
            let full_at = lane.state.lock().throttle.full_at();
            (full_at - lane.now()).seconds()
        };
        // The guess is 3,000 tokens, which is half a minute's worth.
        assert!((20.0..=30.1).contains(&refill_after(429)));
        assert_eq!(refill_after(400), 0.0);
    }
}
