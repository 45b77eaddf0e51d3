//! One trial: its workspace, its node runs and its clock. Start reading at `pass`.

pub(super) mod clock;
pub(super) mod dispatch;
pub(super) mod leftovers;
pub(super) mod node;
pub(super) mod notes;
pub(super) mod pass;
pub(super) mod task_workspaces;
pub(super) mod trial_context;

mod launch;
mod snapshot;
mod worker;
