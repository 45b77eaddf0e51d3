//! Figures as JSON that is safe to print.

use std::fmt::Write;

use super::document::is_hidden;

pub fn json(value: &impl serde::Serialize) -> String {
    let text = serde_json::to_string_pretty(value).expect("figures are JSON");
    let mut safe = String::with_capacity(text.len() + 1);
    for c in text.chars() {
        // JSON lets some control characters stand, and this may go to a terminal.
        if c > '~' && is_hidden(c) {
            let _ = write!(safe, "\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    safe + "\n"
}
