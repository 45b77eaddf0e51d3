//! `number`: a number is read whole and exactly, or not at all.

use std::sync::LazyLock;

use num_bigint::BigInt;
use num_rational::BigRational;
use regex::{Captures, Regex, regex};

use super::text::pattern;
use super::text::plain_characters;

/// Beyond this, a number is a model's endless loop, and would take long to work with.
const MOST_DIGITS: usize = 400;
/// With so many words, a right answer is a sentence, whose last number is its result.
const WORDS_OF_A_SENTENCE: usize = 6;
/// Stands for a root or a multiple of π. It is found as a number, and cannot be read as one.
const IRRATIONAL: &str = " 0:0 ";

/// Each pattern with what takes its place, so that one form of number is left to find.
static REWRITES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
    let braces = r"\{(?:[^{}]|\{[^{}]*\})*\}";
    [
        (r"\\!|\*\*|\\left|\\right", ""),
        (r"\{([,.])\}", "$1"),
        (r"\\([$%])", "$1"),
        (r"\\[dt]?frac\{(-?)([0-9.,]+)\}\{([0-9.,]+)\}", " $1$2/$3"),
        (r"\\[dt]?frac([0-9])([0-9])", " $1/$2"),
        (r"(^|[^\w\s])(\s*)- ([0-9.,]+/)", "$1$2-$3"),
        (r"([0-9]) +([0-9]+/)", "$1 $2"),
        (
            &format!(r"\\[dt]?frac{braces}{braces}|\\sqrt(?:\[\d\])?{braces}"),
            IRRATIONAL,
        ),
        (
            r"(?:√|\\sqrt)\(?[0-9.]+|[0-9]\s*(?:π|\\pi)(?:/[0-9]+)?",
            IRRATIONAL,
        ),
        // The power of a unit, or the index of a variable.
        (r"([\p{L})}])[\^_][{(]?-?[0-9]+", "$1"),
    ]
    .map(|(text, replacement)| (pattern(text), replacement))
    .into()
});

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    // A dash is a sign only where it joins no words, so that 3-4 is two numbers.
    let sign = r"(?P<minus>\B-)?[$€£¥₹]?";
    let mixed = r"(?P<whole>[0-9]+) (?P<part>[0-9]+/[0-9]+)\b";
    let digits = r"(?P<digits>(?:[0-9]|\B\.[0-9])(?:[,.:/']?[0-9])*)";
    let times_ten = r"(?:[eE]|\s*(?:[x×*·]|\\times|\\cdot)\s*10\^[{(]?)(?P<exponent>[-+]?[0-9]+)";
    let power = r"\^[{(]?(?P<power>-?[0-9]+)";
    let scale = r"(?: (?P<scale>(?i:thousand|million|billion|trillion))\b)?";
    pattern(&format!(
        "{sign}(?:{mixed}|{digits}(?:{times_ten}|{power})?){scale}"
    ))
});

fn rewritten(text: &str) -> String {
    // These spaces set off thousands, and must be seen before they become plain ones.
    let thin_space = regex!(r"(?:\\[,; ]|[\u{a0}\u{2009}\u{202f}])([0-9]{3})\b");
    let with_commas = thin_space.replace_all(text, |found: &Captures| {
        let follows_digit =
            text[..found.get_match().start()].ends_with(|last: char| last.is_ascii_digit());
        format!("{}{}", if follows_digit { ',' } else { ' ' }, &found[1])
    });
    let rewrite =
        |text: String, (old, new): &(Regex, &str)| old.replace_all(&text, *new).into_owned();
    REWRITES
        .iter()
        .fold(plain_characters(&with_commas), rewrite)
}

/// The numbers of a rewritten text. The digits in a name, as in CO2, are none.
fn numbers(text: &str) -> impl Iterator<Item = Captures<'_>> {
    let ends_a_name = regex!("(?i)^(?:[a-z]|[a-z][a-z0-9])$");
    NUMBER.captures_iter(text).filter(|found| {
        let before = &text[..found.get_match().start()];
        let word = &before[before
            .trim_end_matches(|last: char| last.is_ascii_alphabetic())
            .len()..];
        let is_bare = found[0].starts_with(|first: char| first.is_ascii_digit());
        !is_bare || ["x", "Rs"].contains(&word) || !ends_a_name.is_match(word)
    })
}

fn decimal(text: &str) -> Option<BigRational> {
    let decimal_pattern = regex!(
        r"^(?:[0-9]*|[1-9][0-9]{0,2}(?:[,'][0-9]{2,3})*[,'][0-9]{3})(?:\.(?P<places>[0-9]+))?$"
    );
    let parts = decimal_pattern
        .captures(text)
        .filter(|_| text.len() <= MOST_DIGITS)?;
    let digits: BigInt = text.replace([',', '\'', '.'], "").parse().ok()?;
    let places = parts.name("places").map_or(0, |places| places.len());
    Some(BigRational::new(
        digits,
        BigInt::from(10).pow(places as u32),
    ))
}

fn fraction(text: &str) -> Option<BigRational> {
    let Some((top, bottom)) = text.split_once('/') else {
        return decimal(text);
    };
    let bottom = decimal(bottom).filter(|bottom| *bottom != whole(0))?;
    Some(decimal(top)? / bottom)
}

fn whole(number: i64) -> BigRational {
    BigRational::from_integer(number.into())
}

fn raised(base: BigRational, exponent: &str) -> Option<BigRational> {
    let exponent: i32 = exponent.parse().ok()?;
    let is_defined = exponent >= 0 || base != whole(0);
    (is_defined && exponent.unsigned_abs() as usize <= MOST_DIGITS).then(|| base.pow(exponent))
}

/// `None` for a time, a date, a decimal comma or anything else that is no one number.
fn value(found: &Captures) -> Option<BigRational> {
    let group = |name| found.name(name).map(|group| group.as_str());
    let mut size = match group("digits") {
        Some(digits) => fraction(digits)?,
        None => decimal(group("whole")?)? + fraction(group("part")?)?,
    };
    if let Some(exponent) = group("exponent") {
        size *= raised(whole(10), exponent)?;
    }
    if let Some(power) = group("power") {
        size = raised(size, power)?;
    }
    Some(if group("minus").is_some() {
        -size
    } else {
        size
    })
}

/// What the reply's last number may mean: "3 million" answers "how many millions" with 3 too.
pub fn last_number(reply: &str) -> Option<Vec<BigRational>> {
    let text = rewritten(reply);
    let last = numbers(&text).last()?;
    let plain = value(&last)?;
    let scale = last
        .name("scale")
        .map(|word| match word.as_str().to_lowercase().as_str() {
            "thousand" => 1_000,
            "million" => 1_000_000,
            "billion" => 1_000_000_000,
            _ => 1_000_000_000_000,
        });
    let scaled = scale.map(|scale| plain.clone() * whole(scale));
    Some([plain].into_iter().chain(scaled).collect())
}

/// The error ends a sentence that starts "its answer is X, which".
pub fn right_number(answer: &str) -> Result<BigRational, &'static str> {
    let decimal_comma = regex!(r"^\D*[0-9.]+,[0-9]+\D*$");
    let accountants_minus = regex!(r"^\(\W?[0-9][0-9,.]*\)$|[0-9]-$");
    const MISREAD: &str = "`number` would misread. Write it as in -1234.5, or use another `match`";
    let text = rewritten(answer);
    let all: Vec<_> = numbers(&text).collect();
    let last = all
        .last()
        .ok_or("holds no number. Correct it, or use another `match`")?;
    let words = text
        .split_whitespace()
        .filter(|word| word.contains(char::is_alphabetic));
    let is_clear = all.len() == 1 || words.count() >= WORDS_OF_A_SENTENCE;
    match value(last) {
        None if decimal_comma.is_match(&text) => {
            Err("seems to have a decimal comma. Write a point")
        }
        Some(_) if last.name("scale").is_some() || accountants_minus.is_match(&text) => {
            Err(MISREAD)
        }
        number => number.filter(|_| is_clear).ok_or(MISREAD),
    }
}
