//! Paths and file contents as text, with no byte lost.

use std::ffi::{OsStr, OsString};
use std::fmt::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ItemId;

/// A folder with this file in it is routebench's own, and never part of a corpus.
pub const MARKER: &str = ".routebench";

const ESCAPE: char = char::REPLACEMENT_CHARACTER;

/// UTF-8 stays as it is; any other byte becomes U+FFFD and two hex digits.
pub fn bytes_to_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(
            &chunk
                .valid()
                .replace(ESCAPE, "\u{fffd}ef\u{fffd}bf\u{fffd}bd"),
        );
        for byte in chunk.invalid() {
            let _ = write!(text, "{ESCAPE}{byte:02x}");
        }
    }
    text
}

/// The inverse of [`bytes_to_text`].
/// Only bytes above ASCII are decoded, so an escape cannot hide a `/`.
pub fn text_to_bytes(text: &str) -> Vec<u8> {
    let mut parts = text.split(ESCAPE);
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part
            .get(..2)
            .and_then(|digits| u8::from_str_radix(digits, 16).ok())
        {
            Some(byte @ 0x80..) => {
                bytes.push(byte);
                bytes.extend(&part.as_bytes()[2..]);
            }
            _ => bytes.extend(format!("{ESCAPE}{part}").bytes()),
        }
    }
    bytes
}

pub fn text_to_os(text: &str) -> OsString {
    OsString::from_vec(text_to_bytes(text))
}

/// A path below a root, which cannot climb out of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RelPath(Arc<str>);

impl RelPath {
    /// For a path that a walk of the root produced.
    pub fn walked(path: impl AsRef<OsStr>) -> Self {
        Self(bytes_to_text(path.as_ref().as_bytes()).into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The file of an item. `None` if its id is no path inside a tree, as a row's need not be.
    pub fn from_id(item: &ItemId) -> Option<Self> {
        is_inside(item.as_str()).then(|| Self(item.0.clone()))
    }

    pub fn id(&self) -> ItemId {
        ItemId(self.0.clone())
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub fn under(&self, root: &Path) -> PathBuf {
        root.join(text_to_os(&self.0))
    }

    /// The path as a command's argument, where a leading dash would make it an option.
    pub fn argument(&self) -> String {
        if self.0.starts_with(['-', '+', '@']) {
            format!("./{self}")
        } else {
            self.to_string()
        }
    }
}

fn is_inside(path: &str) -> bool {
    !path.split('/').any(|part| matches!(part, "" | "." | ".."))
}

impl AsRef<str> for RelPath {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for RelPath {
    type Error = String;
    fn try_from(text: String) -> Result<Self, String> {
        if !is_inside(&text) {
            return Err(format!("{text:?} is not a path inside the tree"));
        }
        Ok(Self(text.into()))
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_the_trip_through_text() {
        let samples: [&[u8]; 4] = [
            b"caf\xe9.sh",
            "\u{fffd}e9".as_bytes(),
            b"\xff\xfe\xef\xbf",
            "é\\x\n".as_bytes(),
        ];
        for bytes in samples {
            assert_eq!(text_to_bytes(&bytes_to_text(bytes)), bytes);
        }
    }

    #[test]
    fn a_stored_path_cannot_leave_the_tree() {
        for path in ["../a", "/etc/a", "a/../../b", ""] {
            assert!(RelPath::try_from(path.to_owned()).is_err(), "{path}");
        }
        assert_eq!(text_to_os("..\u{fffd}2fa"), "..\u{fffd}2fa");
    }
}
