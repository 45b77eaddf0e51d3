//! Why a run cannot be simulated.

use crate::graph::schedule;
use crate::store;

/// What a run or a scenario lacks for a simulation.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this run has no checker, so a sweep could not tell which items need work")]
    NoChecker,
    #[error(
        "this run has no finished trial of an arm file, and a program cannot be simulated, since \
         it does its own scheduling. Run an arm file first, such as `--arm unrouted`. A \
         replayed trial needs `latency_s` in all its recordings"
    )]
    NothingToPlay,
    #[error("name at least one cap to simulate, each 1 or more")]
    NoCap,
    #[error("--{0} must be 1 or more")]
    Zero(&'static str),
    #[error(
        "at most {0} items can be simulated. At that size the time grows in step with the items, \
         so simulate a part and multiply"
    )]
    TooManyItems(usize),
    #[error(transparent)]
    Schedule(#[from] schedule::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
}
