//! Numbers as a person reads them, the same in every format.

use crate::analysis::Metric;

pub const UNKNOWN: &str = "unknown";
/// Stands in place of an interval of no width.
pub const NO_SPREAD: &str = "no spread";

/// With thousands apart. A mean that is not whole keeps a decimal while it is small.
pub fn count(number: f64) -> String {
    if number.abs() < 100.0 && number.fract() != 0.0 {
        return format!("{number:.1}");
    }
    let digits = format!("{number:.0}");
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}

/// A share short of the whole never reads as 100%, nor a loss as no change.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if (99.95..100.0).contains(&percent) => "99.9%".into(),
        percent if percent.abs() < 0.05 => "0.0%".into(),
        percent => format!("{percent:.1}%"),
    }
}

/// A difference of two shares.
pub fn points(share: f64) -> String {
    let points = (share * 1e4).round() / 100.0;
    format!("{points} point{}", if points == 1.0 { "" } else { "s" })
}

/// A difference of two shares in percentage points, with its sign and no unit.
pub fn change(share: f64) -> String {
    match share * 100.0 {
        points if points.abs() < 0.05 => "0.0".into(),
        points => format!("{points:+.1}"),
    }
}

/// The start of a text that may be long.
pub fn start_of(text: &str, most_chars: usize) -> String {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// The end of a text that may be long.
pub fn end_of(text: &str, most_chars: usize) -> String {
    match text.char_indices().rev().nth(most_chars) {
        Some((start, dropped)) => format!("…{}", &text[start + dropped.len_utf8()..]),
        None => text.into(),
    }
}

/// A text that may be long, without its middle. A reply's answer is often at its end.
pub fn both_ends(text: &str, most_chars: usize) -> String {
    if text.chars().nth(most_chars).is_none() {
        return text.into();
    }
    let start: String = text.chars().take(most_chars / 2).collect();
    start + &end_of(text, most_chars / 2)
}

pub fn seconds(seconds: f64) -> String {
    match seconds {
        ..0.01 => format!("{:.2} ms", seconds * 1e3),
        ..1.0 => format!("{:.0} ms", seconds * 1e3),
        ..100.0 => format!("{seconds:.2} s"),
        ..600.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.1} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

/// An amount above zero never reads as nothing.
pub fn dollars(usd: f64) -> String {
    if usd >= 1000.0 {
        return format!("${}", count(usd));
    }
    let decimals = if usd >= 1.0 || usd == 0.0 {
        2
    } else {
        (2.0 - usd.log10().floor()).max(4.0) as usize
    };
    format!("${usd:.decimals$}")
}

pub fn plural(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!(
        "{} {noun}{}",
        count(number as f64),
        if number == 1 { "" } else { "s" }
    )
}

/// The first few of a list that may be long.
pub fn some_of(names: impl IntoIterator<Item = impl ToString>, most: usize) -> String {
    let mut names = names.into_iter();
    let shown = names
        .by_ref()
        .take(most)
        .map(|name| name.to_string())
        .collect::<Vec<_>>()
        .join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {} more", count(more as f64)),
    }
}

/// The same within a sentence, as in "a, b and c" or "a, b and 7 more".
pub fn few_of(names: impl IntoIterator<Item = impl ToString>, most: usize) -> String {
    let names: Vec<_> = names.into_iter().map(|name| name.to_string()).collect();
    if names.len() > most {
        some_of(names, most)
    } else {
        listed(&names)
    }
}

/// As in "a, b and c".
pub fn listed(parts: &[String]) -> String {
    match parts {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => parts.concat(),
    }
}

impl Metric {
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Calls => "calls",
            Self::Requests => "requests",
            Self::Tokens => "tokens",
            Self::CostUsd => "cost",
            Self::CostUncachedUsd => "uncached cost",
            Self::CostAdjustedUsd => "adjusted cost",
            Self::WallS => "wall clock",
            Self::CostPerSolvedUsd => "cost per solved item",
        }
    }

    pub(crate) fn show(self, value: Option<f64>) -> String {
        match value {
            None => UNKNOWN.into(),
            Some(value) if self == Self::WallS => seconds(value),
            Some(value) if self.is_money() => dollars(value),
            Some(value) => count(value),
        }
    }
}

/// A figure, marked if the true one may be higher.
pub fn at_least(is_lower_bound: bool, metric: Metric, value: Option<f64>) -> String {
    let mark = if is_lower_bound && value.is_some() {
        "≥"
    } else {
        ""
    };
    format!("{mark}{}", metric.show(value))
}
