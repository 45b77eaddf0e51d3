//! Server-sent events.
//! Frames keep their bytes, so that the meter can pass on all but one unchanged.

use serde_json::Value;

/// Cuts a stream into frames, wherever its chunks happen to end.
#[derive(Default)]
pub struct Splitter {
    pending: Vec<u8>,
    /// Where the line that is not yet whole begins, and how far it has been searched for its end.
    line: usize,
    searched: usize,
}

impl Splitter {
    /// The frames that `bytes` complete, each with its closing blank line.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<Vec<u8>> {
        self.pending.extend_from_slice(bytes);
        let mut frames = Vec::new();
        let mut start = 0;
        while let Some(length) = self.pending[self.searched..]
            .iter()
            .position(|byte| *byte == b'\n')
        {
            let end = self.searched + length + 1;
            if matches!(self.pending[self.line..end], [b'\n'] | [b'\r', b'\n']) {
                frames.push(self.pending[start..end].to_vec());
                start = end;
            }
            self.line = end;
            self.searched = end;
        }
        self.pending.drain(..start);
        self.line -= start;
        self.searched = self.pending.len();
        frames
    }

    /// What a stream left unfinished.
    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(self).pending
    }
}

/// A frame's data, without its comments and other fields.
pub fn data(frame: &[u8]) -> Vec<u8> {
    let lines = frame
        .split(|byte| *byte == b'\n')
        .filter_map(|line| line.strip_prefix(b"data:"));
    lines
        .map(<[u8]>::trim_ascii)
        .collect::<Vec<_>>()
        .join(&b'\n')
}

/// An event with a `type` is named by it.
pub fn frame(event: &Value) -> String {
    let name = event["type"]
        .as_str()
        .map(|name| format!("event: {name}\n"));
    format!("{}data: {event}\n\n", name.unwrap_or_default())
}
