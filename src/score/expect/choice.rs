//! `choice`: the option that a reply settles on.

use std::sync::LazyLock;

use regex::{Captures, Regex, regex};

use super::text::pattern;
use super::text::{plain_characters, undecorated};

/// An option's letter. A small one counts only in brackets or at the end of its line.
const LETTER: &str =
    r"(?:[(\[](?P<bracketed>[A-Za-z])[)\]]|\(?(?P<bare>[A-Z])\b|(?P<small>[a-z])[.)]?\s*$)";

/// The letter of a right answer. The error ends a sentence that starts "its answer is X, which".
pub fn right_letter(answer: &str, first_option: Option<u32>) -> Result<char, &'static str> {
    let answer = undecorated(answer).trim_end_matches(')');
    let Ok(number) = answer.parse::<f64>() else {
        let letter = answer
            .parse::<char>()
            .ok()
            .filter(char::is_ascii_alphabetic);
        return Ok(letter
            .ok_or("is no option's letter. Correct it, or use another `match`")?
            .to_ascii_uppercase());
    };
    let first = first_option.ok_or(
        "is no letter. Say which number stands for A, as in `first_option = 0` under [judge]",
    )?;
    let place = number - f64::from(first);
    let mut letters = ('A'..='Z').zip(0_u8..);
    let found = letters.find(|(_, index)| f64::from(*index) == place);
    found
        .map(|(letter, _)| letter)
        .ok_or("is no option's number. Correct it, or `first_option`")
}

/// A reply's last verdict counts. Failing one, it may open with its option, or close with it.
pub fn settled_on(reply: &str) -> Option<char> {
    let markup = regex!(r#"[*_`$"{}]|\\(?:text|textbf|mathrm|mathbf|[()\[\]])"#);
    let text = plain_characters(reply);
    let text = markup.replace_all(&text, "");
    let text = text.trim();
    match last_verdict(text) {
        Some(verdict) => verdict,
        None => only_option(text),
    }
}

fn letter(found: &Captures) -> Option<char> {
    let group = ["bracketed", "bare", "small"]
        .into_iter()
        .find_map(|name| found.name(name))?;
    group.as_str().to_ascii_uppercase().chars().next()
}

/// The inner `None` is a verdict for several options, which is not then narrowed to one.
fn last_verdict(text: &str) -> Option<Option<char>> {
    static VERDICTS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        let filler = r"(?:[\s:,]|(?i:therefore|thus|likely|most|probably|indeed|actually|option|choice|letter|the)\b)*";
        let nouns =
            r"(?:answer|closest(?: \w+)?|(?:correct|best|right) (?:option|choice|statement))";
        let verbs = r"(?:(?: to (?:this|the) question)? (?:is|would be|should be|must be|seems to be)\b|\s*[:=])";
        let others = r"\b(?:choose|select|pick|go with|corresponds to|matches)\b|\\boxed|<answer>|答案[是为:]";
        let is_right = r" is (?:the )?(?:correct|right|best|closest)\b";
        [
            pattern(&format!(
                r"(?m)(?i:\b{nouns}{verbs}|{others}){filler}{LETTER}"
            )),
            pattern(&format!(
                r"(?m)(?i:\b(?:option|choice|answer) |^|[,.] ){LETTER}{is_right}"
            )),
            pattern(&format!(r"(?i:\bit(?: is|'s| must be) ){LETTER}\.?$")),
        ]
    });
    // After "A" or "I", another word shows that it was no letter.
    let goes_on = regex!(r"^(?: [a-z]+|'\w)");
    let link = regex!(r"^ (?:because|since|as|which|and|or|is)\b");
    let another = regex!(r"^(?:,? (?:or|and)|,|/) ?(?:\([A-Z]\)|[B-HJ]\b[^'-]|[A-Z]\.?$)");
    let rest = |found: &Captures| &text[found.get_match().end()..];
    let is_word = |found: &Captures| {
        let bare = found
            .name("bare")
            .filter(|bare| ["A", "I"].contains(&bare.as_str()));
        bare.is_some_and(|bare| {
            goes_on.is_match(&text[bare.end()..]) && !link.is_match(&text[bare.end()..])
        })
    };
    let verdicts = |verdict: &Regex| {
        verdict
            .captures_iter(text)
            .filter(|found| !is_word(found))
            .last()
    };
    // "B is correct" may only be a step on the way, so it counts where nothing plainer does.
    let last = VERDICTS.iter().find_map(verdicts)?;
    if !another.is_match(rest(&last)) {
        return Some(letter(&last));
    }
    static NARROWED: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r"\b[Oo]nly (?:option |choice )?{LETTER}")));
    Some(NARROWED.captures(rest(&last)).as_ref().and_then(letter))
}

fn only_option(text: &str) -> Option<char> {
    static OPENS_A_LINE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?m)^\s*(?i:option )?(?:\((?P<bracketed>[A-Za-z])\)|(?P<bare>[A-Z])(?:[.):](?:\s|$)| - |\s*$))",
        )
    });
    static BRACKETED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:^|\s)\((?P<bracketed>[A-Z])\)"));
    let only = |pattern: &Regex, text: &str| {
        let mut letters: Vec<_> = pattern
            .captures_iter(text)
            .filter_map(|found| letter(&found))
            .collect();
        letters.dedup();
        (letters.len() == 1).then(|| letters[0])
    };
    let alone = undecorated(text).trim_end_matches(')').parse::<char>().ok();
    let last_line = text.lines().last()?;
    (alone
        .filter(char::is_ascii_alphabetic)
        .map(|letter| letter.to_ascii_uppercase()))
    // A reply that goes through the options opens several lines with one.
    .or_else(|| only(&OPENS_A_LINE, text))
    .or_else(|| only(&BRACKETED, last_line).filter(|_| !OPENS_A_LINE.is_match(last_line)))
}
