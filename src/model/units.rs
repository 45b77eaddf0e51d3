//! Time, money and hashes as types, so that a wrong mix does not compile.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Names one unit of work: a file's path, or a row's id.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ItemId(pub(super) Arc<str>);

impl ItemId {
    pub fn new(id: &str) -> Self {
        Self(id.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for ItemId {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ItemId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One arm, at one cap, in one block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TrialId {
    pub repeat: u32,
    pub cap: u32,
    pub arm: usize,
    /// From 1, in a run that takes its items in rounds. Otherwise 0, and the trial has every item.
    pub round: u32,
}

impl TrialId {
    /// What a shard takes whole: a part of the items, or else a repeat.
    pub fn block(self) -> u32 {
        if self.round > 0 {
            self.round
        } else {
            self.repeat
        }
    }

    /// `number` counts from 1.
    pub fn of_round(number: usize, arm: usize, cap: u32) -> Self {
        Self {
            repeat: 1,
            cap,
            arm,
            round: number as u32,
        }
    }
}

macro_rules! quantity {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(pub u64);

        impl Add for $name {
            type Output = Self;
            fn add(self, other: Self) -> Self {
                Self(self.0.saturating_add(other.0))
            }
        }
        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }
        impl Sub for $name {
            type Output = Self;
            fn sub(self, other: Self) -> Self {
                Self(self.0.saturating_sub(other.0))
            }
        }
        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
                parts.fold(Self(0), Add::add)
            }
        }
    };
}

quantity! {
    /// Microseconds: a duration, or a time since the start of a trial.
    Micros
}
quantity! {
    /// Picodollars. A rate of six decimals per million tokens is a whole number of them per token.
    Money
}

impl Micros {
    /// How long at least one of these spans lasted. Each is a start and an end.
    pub fn covered(mut spans: Vec<(Self, Self)>) -> Self {
        spans.sort_unstable();
        let mut sum = Self(0);
        let mut until = Self(0);
        for (start, end) in spans {
            sum += end - start.max(until);
            until = until.max(end);
        }
        sum
    }

    pub fn since(origin: Instant) -> Self {
        origin.elapsed().into()
    }

    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e6
    }
}

impl From<Duration> for Micros {
    fn from(duration: Duration) -> Self {
        Self(u64::try_from(duration.as_micros()).unwrap_or(u64::MAX))
    }
}

impl From<Micros> for Duration {
    fn from(micros: Micros) -> Self {
        Duration::from_micros(micros.0)
    }
}

impl Money {
    /// An amount below zero is none.
    pub fn from_usd(usd: f64) -> Self {
        Self((usd * 1e12).round() as u64)
    }

    pub fn usd(self) -> f64 {
        self.0 as f64 / 1e12
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor).round() as u64)
    }

    pub fn times(self, count: u64) -> Self {
        Self(self.0.saturating_mul(count))
    }
}

/// A SHA-256 digest, stored as hex.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Hash(pub [u8; 32]);

impl Hash {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Each part is preceded by its length, so that no two lists share a digest.
    pub fn of_parts<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> Self {
        let mut digest = Sha256::new();
        for part in parts {
            digest.update((part.as_ref().len() as u64).to_be_bytes());
            digest.update(part);
        }
        Self(digest.finalize().into())
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl From<Hash> for String {
    fn from(hash: Hash) -> Self {
        hash.to_string()
    }
}

impl TryFrom<String> for Hash {
    type Error = hex::FromHexError;
    fn try_from(text: String) -> Result<Self, Self::Error> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text, &mut bytes).map(|()| Self(bytes))
    }
}

/// Eighteen random digits. Unlike hex, digits always make the same number of tokens in a prompt.
pub fn random_id() -> String {
    let number = getrandom::u64().expect("the system has a source of randomness");
    format!("{:018}", number % 10u64.pow(18))
}
