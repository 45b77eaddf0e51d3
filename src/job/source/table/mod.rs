//! The rows of a dataset, from files as people really save them.
//!
//! Each format is a file that hands over one [`Line`] at a time. `select` keeps those that an
//! experiment asks for, so a sample of a large file takes little memory.

mod delimited;
mod grid;
mod images;
mod json;
mod line;
mod parquet;
mod select;
mod workbook;

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use line::Use;
pub use line::{Cell, Problem};
pub use select::{Request, Selection, fingerprint, sample, select};

use line::Take;

/// Hands each row to `take`. `wanted` are the columns that tell a header from a title above it.
pub fn read(path: &Path, wanted: &[&str], take: Take) -> Result<(), Problem> {
    let mut start = Vec::new();
    // A pipe could not be read a second time.
    if path.metadata()?.is_file() {
        File::open(path)?.take(4).read_to_end(&mut start)?;
    } else {
        return Err(Problem::whole("it is no file. Save the rows in one"));
    }
    match &start[..] {
        b"PAR1" => parquet::read(path, take),
        b"PK\x03\x04" | b"\xd0\xcf\x11\xe0" => workbook::read(path, wanted, take),
        _ if json::is_json(path)? => json::read(path, take),
        _ => delimited::read(path, wanted, take),
    }
}
