//! What the scheduler hands out, and what it says of an item.

use std::sync::Arc;

use crate::graph::arm::Node;
use crate::model::{Fields, TaskKey};

/// How an item's walk ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Completed,
    Halted,
    Failed,
}

/// One run of a node that is no subgraph. It holds a slot from `next` until `finish`.
pub struct NodeTask<'a> {
    pub node: &'a Arc<Node>,
    pub key: TaskKey,
    /// How many tasks had finished when this one became ready.
    pub ready_after: usize,
    /// The node's index in its graph.
    pub(super) index: usize,
    /// One, unless the node is corpus-scope.
    pub(super) walks: Vec<usize>,
}

/// A routing table's decision.
pub struct Decision {
    pub key: TaskKey,
    pub rows: Vec<usize>,
    pub read: Fields,
}
