//! The images of a row, as URLs that any provider takes.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::config::portable_path;
use crate::model::texts_in;

/// The most that any provider takes inline.
const MAX_BYTES: u64 = 20 << 20;

/// A file's content is put into the row, so that the run folder and the fingerprint have it.
/// `folder` is that of the rows' file.
pub fn urls(cell: &Value, folder: &Path) -> Result<Vec<String>, String> {
    match cell {
        Value::Null => Ok(Vec::new()),
        Value::Array(images) => {
            let all: Result<Vec<_>, _> = images.iter().map(|image| urls(image, folder)).collect();
            Ok(all?.concat())
        }
        // As Hugging Face stores an image.
        Value::Object(_) => match (cell["bytes"].as_str(), cell.get("url").or(cell.get("path"))) {
            (Some(bytes), _) => Ok(vec![inline(&STANDARD.decode(bytes).unwrap_or_default())?]),
            (None, Some(position)) => urls(position, folder),
            (None, None) => Err("it has no `bytes`, `url` or `path`".into()),
        },
        Value::String(text) => match (text.trim(), texts_in(text)) {
            (_, Some(list)) => urls(&list.into(), folder),
            ("", _) => Ok(Vec::new()),
            (url, _)
                if ["http://", "https://", "data:"]
                    .iter()
                    .any(|start| url.starts_with(start)) =>
            {
                Ok(vec![url.to_owned()])
            }
            (path, _) => Ok(vec![of_file(&folder.join(portable_path(path)))?]),
        },
        other => Err(format!("{other} is no path or URL")),
    }
}

fn of_file(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    let url = read
        .map_err(|error| error.to_string())
        .and_then(|_| inline(&bytes));
    url.map_err(|why| format!("{:.200}: {why}", path.to_string_lossy()))
}

/// Only an image is ever sent, whatever file a cell names.
fn inline(bytes: &[u8]) -> Result<String, String> {
    let kind = match bytes {
        _ if bytes.len() as u64 > MAX_BYTES => {
            return Err(format!("it is larger than {} MiB", MAX_BYTES >> 20));
        }
        [0x89, b'P', b'N', b'G', ..] => "png",
        [0xff, 0xd8, 0xff, ..] => "jpeg",
        [b'G', b'I', b'F', b'8', ..] => "gif",
        _ if bytes.get(8..12) == Some(b"WEBP") => "webp",
        _ => return Err("it is no PNG, JPEG, GIF or WebP".into()),
    };
    Ok(format!(
        "data:image/{kind};base64,{}",
        STANDARD.encode(bytes)
    ))
}
