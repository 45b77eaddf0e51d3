//! How the provider served one trial: its failures, its limits and its cache.

use crate::model::{Micros, NodeRun, Outcome, Request, Stop};
use crate::results::Step;

/// Counts of one trial's failed, limited and delayed requests.
#[derive(Default)]
pub struct Service {
    /// Failed by the provider, 429s included.
    pub failed_requests: u64,
    pub rate_limited_requests: u64,
    /// From each failure to its caller's next request.
    pub rate_limited: Micros,
    pub outage: Micros,
    /// Held back by the meter, to stay under `[limits]`.
    pub paced_requests: u64,
    pub paced: Micros,
    pub lost_requests: u64,
    pub refused_replies: u64,
    pub cut_off_replies: u64,
}

impl Service {
    pub fn new<'a>(steps: &[Step], runs: impl Iterator<Item = &'a NodeRun>) -> Self {
        let mut service = Self::default();
        for step in steps {
            for (index, request) in step.requests.iter().enumerate() {
                service.add(request, step.setback(index));
            }
            // Format 1 has such node runs, which are now run again.
            let has_failed = matches!(step.run.outcome, Outcome::Failed(_));
            let ended_badly = step
                .requests
                .last()
                .is_some_and(|last| last.is_providers_fault());
            service.lost_requests += u64::from(has_failed && ended_badly);
        }
        let noted = runs.filter_map(|run| run.detail.as_ref()?.lost_requests);
        service.lost_requests += noted.map(u64::from).sum::<u64>();
        service
    }

    fn add(&mut self, request: &Request, setback: Option<(Micros, Micros)>) {
        self.paced_requests += u64::from(request.start.held > Micros(0));
        self.paced += request.start.held;
        let Some(end) = &request.end else { return };
        self.refused_replies += u64::from(end.stop == Some(Stop::Refused));
        self.cut_off_replies += u64::from(end.stop == Some(Stop::CutOff));
        let Some((from, to)) = setback else { return };
        self.failed_requests += 1;
        if end.status == Some(429) {
            self.rate_limited_requests += 1;
            self.rate_limited += to - from;
        } else {
            self.outage += to - from;
        }
    }
}
