//! Where items come from.

pub mod files;
pub mod table;

pub mod logs;
