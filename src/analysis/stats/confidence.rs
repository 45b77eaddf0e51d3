//! How wide an interval must be, given how many chances it has to be wrong.
//!
//! The best of several arms is also the luckiest, so the risk of 5% is split evenly over all the
//! comparisons (Bonferroni). An interval that is read after every batch, until it says something,
//! has still more chances. A confidence sequence holds at all sizes at once. This is the asymptotic
//! one of Waudby-Smith and others (2024), which only replaces the normal quantile.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// The chance that any of a run's intervals of one figure misses the truth.
const RISK: f64 = 0.05;
/// A sequence is narrowest, for its size, near this many items.
const TUNED_FOR: f64 = 400.0;

/// What a run's intervals have to allow for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Confidence {
    /// How many comparisons share the risk.
    pub comparisons: usize,
    /// The intervals are read after every batch.
    pub is_sequential: bool,
}

impl Confidence {
    /// An ordinary 95% interval.
    pub const SINGLE: Self = Self::among(1);

    /// For so many comparisons that are each read once.
    pub const fn among(comparisons: usize) -> Self {
        Self {
            comparisons,
            is_sequential: false,
        }
    }

    fn risk(self) -> f64 {
        RISK / self.comparisons.max(1) as f64
    }

    fn fixed_z(self) -> f64 {
        Normal::standard().inverse_cdf(1.0 - self.risk() / 2.0)
    }

    /// How many standard errors an interval over so many items reaches.
    pub fn z(self, items: f64) -> f64 {
        if !self.is_sequential {
            return self.fixed_z();
        }
        // The score and the saving can each stop the run, so each gets half of the risk.
        let evidence = -2.0 * (self.risk() / 2.0).ln();
        let scale = items * (evidence + (evidence + 1.0).ln()) / TUNED_FOR;
        ((scale + 1.0) / scale * ((scale + 1.0).ln() + evidence)).sqrt()
    }

    /// The same by Student's t, where the spread is estimated from a sample of this size.
    pub fn t(self, size: usize) -> f64 {
        let Ok(students) = StudentsT::new(0.0, 1.0, size as f64 - 1.0) else {
            return f64::INFINITY;
        };
        let widening = self.z(size as f64) / self.fixed_z();
        students.inverse_cdf(1.0 - self.risk() / 2.0) * widening
    }
}
