//! A race as far as it has come.

use crate::model::Goal;

/// An arm that goes on takes this many times the items that it has had.
const GROWTH: f64 = 1.3;
/// A smaller step would spend more time between rounds than in them.
pub const LEAST_STEP: usize = 4;

/// What one arm made of one item.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub score: f64,
    pub cost: f64,
}

/// The results and budgets from which a policy chooses its next move.
pub struct Race<'a> {
    pub goal: Goal,
    pub margin: f64,
    /// How many items the race may use, and how many are held out.
    pub items: usize,
    pub holdout: usize,
    /// For each arm, the baseline first.
    pub marks: &'a [Vec<Mark>],
    pub budgets: &'a [SearchBudget],
}

/// Takes an arm on, until it has had so many items.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Advance {
    pub arm: usize,
    pub until: usize,
}

/// One budget: of evaluations, dollars or tokens.
pub struct SearchBudget {
    pub limit: f64,
    pub spent: f64,
    /// What one item takes from it, for each arm. Empty until that has been measured.
    pub prices: Vec<f64>,
}

/// What a goal makes of the marks so far.
pub struct Outlook {
    /// The arm to choose if the race ended now.
    pub choice: Option<usize>,
    /// What is still worth finding out.
    pub steps: Vec<Advance>,
}

impl SearchBudget {
    pub fn price(&self, arm: usize) -> f64 {
        self.prices.get(arm).copied().unwrap_or(0.0)
    }
}

impl Race<'_> {
    pub fn arms(&self) -> std::ops::Range<usize> {
        0..self.marks.len()
    }

    pub fn seen(&self, arm: usize) -> usize {
        self.marks[arm].len()
    }

    pub fn has_items_left(&self, arm: usize) -> bool {
        self.seen(arm) < self.items
    }

    pub fn step(&self, arm: usize) -> Advance {
        let seen = self.seen(arm);
        let grown = (seen as f64 * GROWTH) as usize;
        Advance {
            arm,
            until: grown.max(seen + LEAST_STEP).min(self.items),
        }
    }

    /// The marks of two arms on the items that both have had.
    pub fn pairs(&self, one: usize, other: usize) -> impl Iterator<Item = (&Mark, &Mark)> + Clone {
        self.marks[one].iter().zip(&self.marks[other])
    }

    pub fn mean_cost(&self, arm: usize) -> f64 {
        let sum: f64 = self.marks[arm].iter().map(|mark| mark.cost).sum();
        sum / self.seen(arm) as f64
    }

    /// Makes `reference` keep up with the other steps, since they are held against it.
    pub fn paired_with(&self, reference: usize, mut steps: Vec<Advance>) -> Vec<Advance> {
        let furthest = steps.iter().map(|step| step.until).max().unwrap_or(0);
        steps.retain(|step| step.arm != reference);
        if furthest > self.seen(reference) {
            let step = Advance {
                arm: reference,
                until: furthest,
            };
            steps.insert(0, step);
        }
        steps
    }
}
