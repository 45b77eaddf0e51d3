//! An estimate between its two ends.

/// The low end, the estimate and the high end.
pub type Range = [f64; 3];

/// The dollars and the seconds of some requests, one after another.
#[derive(Clone, Copy, Default)]
pub struct Amount {
    pub usd: Range,
    pub seconds: Range,
}

impl Amount {
    pub fn zip(self, other: Self, join: impl Fn(Range, Range) -> Range) -> Self {
        Self {
            usd: join(self.usd, other.usd),
            seconds: join(self.seconds, other.seconds),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        self.zip(other, |one, other| {
            [0, 1, 2].map(|end| one[end] + other[end])
        })
    }

    pub fn times(self, factors: Range) -> Self {
        self.zip(self, |range, _| {
            [0, 1, 2].map(|end| range[end] * factors[end])
        })
    }
}
