//! Recording each request with its reply, and answering from such recordings.
//!
//! A `question` is what a request must match. The `recorder` keeps a run's own tape, `portable`
//! reads and writes the form that is exchanged, and the `deck` deals recordings to a replay.

mod deck;
mod fit;
mod local;
mod nearest;
mod portable;
mod question;
mod recorder;
mod recording;
mod shown;
mod source;

pub use deck::Deck;
pub use local::Local;
pub use portable::line;
pub use question::Question;
pub use recorder::Recorder;
pub use recording::{Answer, Error, Place, Recording, Wanted};
pub use source::{each_recording, edited_tapes};
