//! `exact` and `contains`: texts that differ only in how they are written.

use std::sync::LazyLock;

use regex::{Regex, regex};
use unicode_normalization::UnicodeNormalization;

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// A reply with so many words beside the right answer is a sentence around it, and no other answer.
const WORDS_AROUND: usize = 3;

const MOST_LAYERS: usize = 16;

/// What a reply may put around its answer.
const WRAPPERS: [(&str, &str); 16] = [
    ("**", ""),
    ("", "**"),
    ("__", "__"),
    ("*", "*"),
    ("_", "_"),
    ("`", "`"),
    ("\"", "\""),
    ("'", "'"),
    ("«", "»"),
    ("「", "」"),
    ("$", "$"),
    ("\\(", "\\)"),
    ("\\[", "\\]"),
    ("", "."),
    ("", "!"),
    ("", "。"),
];

/// One form for each character that Unicode has several for. A power stays one: 10² is not 102.
pub fn plain_characters(text: &str) -> String {
    let raised = regex!("[⁻⁰¹²³⁴-⁹]+");
    let fraction = regex!("([0-9])([¼-¾⅐-⅞])");
    if text.is_ascii() {
        return text.to_owned();
    }
    let text = raised.replace_all(text, "^$0");
    let text = fraction.replace_all(&text, "$1 $2");
    let plain = |character| match character {
        '‘' | '’' => Some('\''),
        '“' | '”' | '„' => Some('"'),
        '‐' | '‑' | '‒' | '–' | '−' => Some('-'),
        '⁄' => Some('/'),
        '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}' => None,
        other => Some(other),
    };
    text.nfkc().filter_map(plain).collect()
}

fn folded(text: &str) -> String {
    // By way of the capitals, so that ß is ss.
    let text = plain_characters(text).to_uppercase().to_lowercase();
    Vec::from_iter(text.nfc().collect::<String>().split_whitespace()).join(" ")
}

/// Without emphasis, quotes, LaTeX's boxes or a full stop around it.
pub fn undecorated(text: &str) -> &str {
    let layers = std::iter::successors(Some(text.trim()), |text| unwrapped(text));
    layers.take(MOST_LAYERS).last().unwrap_or(text)
}

/// What is inside the outermost decoration, if there is one with something in it.
fn unwrapped(text: &str) -> Option<&str> {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        let latex = r"\\(?:boxed|text|textbf|mathrm|mathbf)\{(.+)\}";
        pattern(&format!(r"(?s)^(?:{latex}|```\w*\n(.+)```|\((\p{{L}})\))$"))
    });
    let in_wrapper = |(open, close): &(&str, &str)| text.strip_prefix(open)?.strip_suffix(close);
    let in_command = || {
        Some(
            COMMAND
                .captures(text)?
                .iter()
                .skip(1)
                .flatten()
                .next()?
                .as_str(),
        )
    };
    let inner = WRAPPERS.iter().find_map(in_wrapper).or_else(in_command)?;
    Some(inner.trim()).filter(|inner| !inner.is_empty())
}
pub fn equals(reply: &str, right: &str) -> bool {
    let bare = |text: &str| folded(undecorated(&plain_characters(text)));
    // Marks that the right answer has are part of it, as in `__init__` and `5!`.
    let keeps = |mark| !right.contains(mark) || reply.contains(mark);
    let is_factorial =
        right.trim_end().ends_with(char::is_numeric) && reply.trim_end().ends_with('!');
    let has_marks =
        keeps("__") && (keeps("!") || right.contains(char::is_alphabetic)) && !is_factorial;
    has_marks && bare(reply) == bare(right)
}

pub fn contains(reply: &str, right: &str) -> bool {
    let right = plain_characters(right);
    let right = undecorated(&right);
    // The option A is not the word "a".
    let is_capital =
        right.len() == 1 && right.starts_with(|letter: char| letter.is_ascii_uppercase());
    let reply = reply.replace("**", "");
    let (reply, right) = match is_capital && reply.trim().len() > 1 {
        true => (reply, right.to_owned()),
        false => (folded(&reply), folded(right)),
    };
    let mut places = reply.match_indices(&right).map(|(start, _)| start);
    places.any(|start| {
        let end = start + right.len();
        !is_changed(&reply[..start], &right, &reply[end..])
            && is_border(right.chars(), reply[..start].chars().rev())
            && is_border(right.chars().rev(), reply[end..].chars())
    })
}

/// Whether marks join a word to something that changes it, as in `non-toxic`, `not_spam`, `-5` and `C++`.
fn is_changed(before: &str, word: &str, after: &str) -> bool {
    let follows_a_word = |mark| {
        before
            .strip_suffix(mark)
            .is_some_and(|rest: &str| rest.ends_with(char::is_alphanumeric))
    };
    let is_negated = ["non-", "not-", "un-", "anti-", "no-"]
        .iter()
        .any(|prefix| before.ends_with(prefix));
    let is_negative =
        before.ends_with('-') && !follows_a_word('-') && word.starts_with(char::is_numeric);
    let goes_on = after
        .strip_prefix('_')
        .is_some_and(|rest| rest.starts_with(char::is_alphanumeric));
    is_negated
        || is_negative
        || follows_a_word('_')
        || goes_on
        || after.starts_with("++")
        || after.starts_with('#')
}

/// Whether a word ends between these characters, each from the border outwards.
fn is_border(
    mut inside: impl Iterator<Item = char>,
    mut outside: impl Iterator<Item = char>,
) -> bool {
    // Chinese, Japanese, Korean and Thai set no space after a word.
    let is_spaced = |character: char| {
        character.is_alphanumeric()
            && !matches!(character, '\u{e00}'..='\u{e7f}' | '\u{2e80}'..='\u{d7af}')
    };
    match (inside.next(), outside.next(), outside.next()) {
        (Some(digit), Some('.' | ','), Some(next)) if digit.is_numeric() && next.is_numeric() => {
            false
        }
        (Some(inner), Some(outer), _) => !(is_spaced(inner) && is_spaced(outer)),
        _ => true,
    }
}

/// Whether the right answer is there, but inside a sentence.
pub fn is_buried(reply: &str, right: &str) -> bool {
    let words = |text: &str| text.split_whitespace().count();
    words(reply) >= words(right) + WORDS_AROUND && contains(reply, right)
}

/// The result of a worked solution: after `####` as in GSM8K, or boxed as in MATH.
pub fn result_of(solution: &str) -> Option<&str> {
    if let Some((_, result)) = solution.trim_end().rsplit_once("#### ") {
        return Some(result).filter(|result| !result.contains('\n'));
    }
    let (_, boxed) = solution.rsplit_once("\\boxed{")?;
    let mut depth = 1;
    let end = boxed.find(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        depth == 0
    });
    Some(&boxed[..end?])
}
