//! Arms as graphs: how one is read, what may run next, and the work of each kind of node.

pub mod arm;
pub mod node;
pub mod schedule;
