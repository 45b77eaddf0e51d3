//! Labels for a run: pairs of replies, shown blind on a page or in a spreadsheet, and files of scores.

mod pairs;
mod scores;
mod server;
mod sheet;

pub use pairs::Pairs;
pub use scores::read_scores;
pub use server::serve;
pub use sheet::{export, import};
