//! What a simulation is asked to assume.

use super::error::Error;
use crate::graph::arm::Schedule;

const MOST_ITEMS: usize = 1_000_000;

/// What to predict. Whatever is left unset is as it was in the recorded run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Scenario {
    pub caps: Vec<u32>,
    /// For every arm.
    pub schedule: Option<Schedule>,
    /// Requests a minute, for each model.
    pub rpm: Option<u64>,
    /// Tokens a minute, for each model. It replaces the run's limits on input and output too.
    pub tpm: Option<u64>,
    /// Leaves out the limits that the experiment set and that the provider told.
    pub no_limits: bool,
    /// The recorded items are taken as often as it needs to make this many.
    pub items: Option<usize>,
    pub cores: Option<usize>,
}

impl Scenario {
    pub fn at(caps: &[u32]) -> Self {
        Self {
            caps: caps.to_vec(),
            ..Self::default()
        }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        if self.caps.is_empty() || self.caps.contains(&0) {
            return Err(Error::NoCap);
        }
        let zeros = [
            ("rpm", self.rpm == Some(0)),
            ("tpm", self.tpm == Some(0)),
            ("items", self.items == Some(0)),
            ("cores", self.cores == Some(0)),
        ];
        if let Some((name, _)) = zeros.into_iter().find(|(_, is_zero)| *is_zero) {
            return Err(Error::Zero(name));
        }
        if self.items > Some(MOST_ITEMS) {
            return Err(Error::TooManyItems(MOST_ITEMS));
        }
        Ok(())
    }
}
