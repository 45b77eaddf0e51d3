//! Recording each request with its reply, and answering from such recordings.
//!
//! A `question` is what a request must match. The `recorder` keeps a run's own tape, `portable`
//! reads and writes the form that is exchanged, and `replay_index` finds the recording for a request.

mod fit;
mod local;
mod portable;
mod question;
mod recorder;
mod recording;
mod replay_index;
mod shown;
mod source;

pub use local::Placeholders;
pub use portable::line;
pub use question::Question;
pub use recorder::Recorder;
pub use recording::{Error, RecordedReply, Recording, RequestOrigin, Wanted};
pub use replay_index::ReplayIndex;
pub use source::{each_recording, edited_tapes};

#[cfg(test)]
mod tests;
