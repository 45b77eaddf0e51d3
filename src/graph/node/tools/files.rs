//! The tools that read, edit and write one file.

use std::fs;
use std::io;
use std::path::Path;

use super::input::{Input, refuse};
use super::paths::file_inside;
use crate::model::{bytes_to_text, text_to_bytes};

/// A file is held in memory whole, by as many agents at once as the cap allows.
const FILE_LIMIT: u64 = 16 << 20;
/// About 16,000 tokens. An answer is paid for again in each later request.
pub const PAGE: usize = 64 << 10;

pub fn bytes_of(path: &Path) -> io::Result<Vec<u8>> {
    if fs::metadata(path)?.len() > FILE_LIMIT {
        return refuse(format!("that file is larger than {} MiB", FILE_LIMIT >> 20));
    }
    fs::read(path)
}

pub fn read_whole(root: &Path, input: Input) -> io::Result<String> {
    let path = file_inside(root, input.text("path")?)?;
    Ok(bytes_to_text(&bytes_of(&path)?))
}

/// At most a page of whole lines, and a note of where the file goes on.
pub fn read_part(root: &Path, input: Input) -> io::Result<String> {
    let first = input.optional_count("first_line")?.unwrap_or(1);
    let count = input.optional_count("line_count")?.unwrap_or(usize::MAX);
    let text = read_whole(root, input)?;
    let lines = || text.split_inclusive('\n');
    let total = lines().count();
    if first > total {
        return Ok(format!("[the file has {total} lines]"));
    }
    let mut page = String::new();
    let mut last = first - 1;
    for line in lines().skip(last).take(count) {
        if !page.is_empty() && page.len() + line.len() > PAGE {
            break;
        }
        last += 1;
        page += &line[..line.floor_char_boundary(PAGE)];
        if line.len() > PAGE {
            page += "\n[the rest of this line is left out]\n";
        }
    }
    if last < total {
        page += &format!("[lines {first} to {last} of {total}]");
    }
    Ok(page)
}

pub fn edit(root: &Path, input: Input) -> io::Result<String> {
    let path = file_inside(root, input.text("path")?)?;
    let old = input.text("old_string")?;
    let content = bytes_to_text(&bytes_of(&path)?);
    match content.matches(old).count() {
        1 => save(&path, &content.replacen(old, input.text("new_string")?, 1)),
        count => refuse(format!("old_string occurs {count} times, not once")),
    }
}

pub fn write(root: &Path, input: Input) -> io::Result<String> {
    let path = file_inside(root, input.text("path")?)?;
    let content = input.text("content")?;
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    save(&path, content)
}

fn save(path: &Path, text: &str) -> io::Result<String> {
    fs::write(path, text_to_bytes(text))?;
    Ok("Done.".into())
}
