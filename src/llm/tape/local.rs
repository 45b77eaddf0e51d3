//! What differs from trial to trial without changing a reply: the nonce and the scratch paths.

use std::sync::LazyLock;

use regex::Regex;

const WORKSPACE: &str = "<routebench:workspace>";
const NONCE: &str = "<routebench:nonce>";
const SCRATCH: &str = "<routebench:scratch>";

/// An empty text stands for nothing.
#[derive(Clone, Default)]
pub struct Placeholders {
    pub workspace: String,
    pub nonce: String,
    /// The folder that holds the session's numbered folders.
    pub scratch: String,
}

impl Placeholders {
    /// Puts a mark in the place of each.
    pub fn hide(&self, text: &str) -> String {
        static NUMBERED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(&format!(r"{SCRATCH}/\d+(/private/\d+)?")).expect("a valid pattern")
        });
        let mut text = text.to_owned();
        for (local, mark) in [
            (&self.workspace, WORKSPACE),
            (&self.nonce, NONCE),
            (&self.scratch, SCRATCH),
        ] {
            if !local.is_empty() && text.contains(local) {
                text = text.replace(local, mark);
            }
        }
        // Every request waits for this, and most have no such path.
        if text.contains(SCRATCH) {
            text = NUMBERED.replace_all(&text, SCRATCH).into_owned();
        }
        text
    }

    /// Makes a recorded reply speak of this trial, as when a tool call names a file.
    pub fn restore(&self, text: &str) -> String {
        text.replace(WORKSPACE, &self.workspace)
            .replace(NONCE, &self.nonce)
    }
}

/// A text without the tag that keeps trials out of each other's cache.
pub fn untagged(text: &str) -> String {
    static TAG: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"\[trial {NONCE}\]\s*")).expect("a valid pattern"));
    if text.contains(NONCE) {
        TAG.replace_all(text, "").into_owned()
    } else {
        text.to_owned()
    }
}
