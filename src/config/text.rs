//! The one place where a user's file becomes text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

/// A line is held in memory whole.
pub const MAX_LINE: usize = 256 << 20;
const BUFFER: usize = 64 << 10;

/// Reads UTF-8, or UTF-16 by its byte-order mark. A file that is named `.gz` is unpacked.
pub fn open_text(path: &Path) -> io::Result<impl BufRead + use<>> {
    let file = File::open(path)?;
    let is_packed = path
        .extension()
        .is_some_and(|end| end.eq_ignore_ascii_case("gz"));
    let bytes: Box<dyn Read> = match is_packed {
        true => Box::new(MultiGzDecoder::new(file)),
        false => Box::new(file),
    };
    let text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes);
    Ok(BufReader::with_capacity(
        BUFFER,
        ShortLines { text, length: 0 },
    ))
}

/// Why a text could not be read, and what to do about it.
pub fn why_unreadable(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::InvalidData => NOT_TEXT.into(),
        io::ErrorKind::UnexpectedEof => "the compressed file is cut short here".into(),
        _ => error.to_string(),
    }
}

pub const NOT_TEXT: &str =
    "it is not UTF-8 text. Save the file as UTF-8 or, if it is compressed, end its name with .gz";

/// Fails on a line that is too long, before anything has tried to hold it.
struct ShortLines<R> {
    text: R,
    length: usize,
}

impl<R: Read> Read for ShortLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.text.read(buffer)?;
        let chunk = &buffer[..count];
        let has_line_end = chunk.contains(&b'\n') || chunk.contains(&b'\r');
        self.length = if has_line_end { 0 } else { self.length + count };
        if self.length > MAX_LINE {
            let why = format!("a line is longer than the limit of {} MiB", MAX_LINE >> 20);
            return Err(io::Error::other(why));
        }
        Ok(count)
    }
}
