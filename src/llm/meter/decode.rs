//! Undoing a content encoding chunk by chunk, on a copy of what the meter forwards.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, Sender};

use axum::http::HeaderMap;
use axum::http::header::CONTENT_ENCODING;

/// The most that the meter holds of one body.
pub const MAX_BODY: usize = 256 << 20;

/// Decompresses one body as it arrives.
pub struct Decoder {
    input: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
}

struct Sink(Sender<Vec<u8>>, usize);

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1 += bytes.len();
        if self.1 > MAX_BODY {
            return Err(io::Error::other("the body is too large to read"));
        }
        self.0
            .send(bytes.to_vec())
            .map(|()| bytes.len())
            .map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Decoder {
    /// An encoding that is not known is passed through, and then shows as missing usage.
    pub fn new(headers: &HeaderMap) -> Self {
        let (sender, output) = mpsc::channel();
        let sink = Sink(sender, 0);
        let encoding = headers
            .get(CONTENT_ENCODING)
            .map(|name| name.as_bytes().to_ascii_lowercase());
        let input: Box<dyn Write + Send> = match encoding.as_deref() {
            Some(b"gzip" | b"x-gzip") => Box::new(flate2::write::MultiGzDecoder::new(sink)),
            Some(b"deflate") => Box::new(flate2::write::ZlibDecoder::new(sink)),
            Some(b"br") => Box::new(brotli_decompressor::DecompressorWriter::new(sink, 4096)),
            Some(b"zstd") => {
                Box::new(zstd::stream::write::Decoder::new(sink).expect("memory for a decoder"))
            }
            _ => Box::new(sink),
        };
        Self { input, output }
    }

    /// All that can be decoded so far. Damaged input gives what came before the damage.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let _ = self
            .input
            .write_all(bytes)
            .and_then(|()| self.input.flush());
        self.output.try_iter().collect::<Vec<_>>().concat()
    }
}
