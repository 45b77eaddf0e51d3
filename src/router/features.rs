//! A row's text as numbers.
//!
//! Letters, digits and spaces are told apart by their code points alone, so that no version of Unicode
//! makes Rust and Python disagree.

use serde_json::Value;

use crate::model::Fields;

pub const BUCKETS: u32 = 1 << 18;
/// The end of a reply holds its answer.
const LAST_TOKENS: usize = 12;

/// Which text a token stands in.
#[derive(Clone, Copy)]
pub enum Block {
    Prompt = b'p' as isize,
    Reply = b'r' as isize,
    ReplyEnd = b'e' as isize,
}

pub fn text_of(value: &Value) -> String {
    let joined =
        |values: &mut dyn Iterator<Item = &Value>| Vec::from_iter(values.map(text_of)).join("\n");
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim_matches(is_space).to_owned(),
        Value::Bool(truth) => truth.to_string(),
        Value::Number(number) => {
            let number = number.as_f64().unwrap_or_default();
            format!("{number:.*}", if number.fract() == 0.0 { 0 } else { 6 })
        }
        Value::Array(values) => joined(&mut values.iter()),
        Value::Object(fields) => {
            let mut fields = Vec::from_iter(fields);
            fields.sort_by_key(|(name, _)| *name);
            joined(&mut fields.into_iter().map(|(_, value)| value))
        }
    }
}

pub fn text_in(state: &Fields, names: &[String]) -> String {
    Vec::from_iter(
        names
            .iter()
            .map(|name| text_of(state.get(name).unwrap_or_default())),
    )
    .join("\n")
}

/// A number, or a text of digits with an optional sign and point.
pub fn number_in(state: &Fields, name: &str) -> Option<f64> {
    let value = state.get(name)?;
    value.as_f64().or_else(|| {
        let text = value.as_str()?.trim_matches(is_space);
        let is_digits =
            |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        let is_plain = text.len() < 100
            && text
                .strip_prefix('-')
                .unwrap_or(text)
                .splitn(2, '.')
                .all(is_digits);
        text.parse().ok().filter(|_| is_plain)
    })
}

fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '\n')
}

fn is_letter(c: char) -> bool {
    c.is_ascii_lowercase() || ('\u{c0}'..='\u{1fff}').contains(&c)
}

/// Runs of letters, runs of digits as `0`, and single marks. `lowered` has no capital from A to Z.
pub fn tokens(lowered: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let mut rest = lowered;
    while let Some(first) = rest.chars().next() {
        let run = |belongs: fn(char) -> bool| rest.find(|c| !belongs(c)).unwrap_or(rest.len());
        let length = match first {
            _ if is_letter(first) => run(is_letter),
            '0'..='9' => run(|c| c.is_ascii_digit()),
            _ => first.len_utf8(),
        };
        if !is_space(first) {
            tokens.push(if first.is_ascii_digit() {
                "0"
            } else {
                &rest[..length]
            });
        }
        rest = &rest[length..];
    }
    tokens
}

pub fn bucket(block: Block, words: &[&str]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(&[block as u8]);
    for word in words {
        hasher.update(b" ");
        hasher.update(word.as_bytes());
    }
    hasher.finalize() % BUCKETS
}

/// The words and the measures of a row's texts.
#[derive(Default)]
pub struct Features {
    /// Buckets with their weights. Each block has a length of 1.
    pub words: Vec<(u32, f64)>,
    /// Not yet standardised.
    pub measures: Vec<f64>,
}

impl Features {
    pub fn new(prompt: &str, reply: Option<&str>, confidence: Option<f64>) -> Self {
        let mut features = Self::default();
        features.add_text(Block::Prompt, prompt);
        if let Some(reply) = reply {
            features.add_text(Block::Reply, reply);
        }
        features.measures.extend(confidence);
        features
    }

    fn add_text(&mut self, block: Block, text: &str) {
        let lowered = text.to_ascii_lowercase();
        let tokens = tokens(&lowered);
        self.add_words(block, &tokens);
        if let Block::Reply = block {
            self.add_words(
                Block::ReplyEnd,
                &tokens[tokens.len().saturating_sub(LAST_TOKENS)..],
            );
        }
        let counts = [
            text.chars().count(),
            tokens.len(),
            std::collections::HashSet::<&&str>::from_iter(&tokens).len(),
            tokens.iter().filter(|token| **token == "0").count(),
            text.matches('\n').count(),
        ];
        self.measures
            .extend(counts.map(|count| (1.0 + count as f64).ln()));
    }

    fn add_words(&mut self, block: Block, tokens: &[&str]) {
        let mut buckets: Vec<_> = tokens
            .windows(1)
            .chain(tokens.windows(2))
            .map(|words| bucket(block, words))
            .collect();
        buckets.sort_unstable();
        let counted = buckets.chunk_by(|one, other| one == other);
        let weights: Vec<_> = counted
            .map(|same| (same[0], 1.0 + (same.len() as f64).ln()))
            .collect();
        let length = weights
            .iter()
            .map(|(_, weight)| weight * weight)
            .sum::<f64>()
            .sqrt();
        self.words.extend(
            weights
                .into_iter()
                .map(|(bucket, weight)| (bucket, weight / length)),
        );
    }

    /// The words, and after their buckets the measures. `scales` has each one's mean and spread.
    pub fn standardised<'a>(
        &'a self,
        scales: &'a [[f64; 2]],
    ) -> impl Iterator<Item = (u32, f64)> + 'a {
        let measures = self
            .measures
            .iter()
            .zip(scales)
            .map(|(measure, [mean, spread])| 0.2 * ((measure - mean) / spread).clamp(-3.0, 3.0));
        self.words.iter().copied().chain((BUCKETS..).zip(measures))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_words_numbers_and_single_marks() {
        assert_eq!(
            tokens("café 12.5\tis 好好!"),
            ["café", "0", ".", "0", "is", "好", "好", "!"]
        );
    }
}
