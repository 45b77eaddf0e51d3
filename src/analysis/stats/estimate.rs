//! A saving with its interval, and what that allows one to say.

use schemars::JsonSchema;
use serde::Serialize;

use super::confidence::Confidence;
use super::fieller::{NoInterval, Pairs, hull};
use super::method::Method;
use crate::analysis::diagnostics::shortfall::Reason;

/// With one repeat there is no spread to go by, and this many give a usable interval.
const USUAL_REPEATS: usize = 3;

/// What an interval allows one to say.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reading {
    Saving,
    Loss,
    /// Equal in every block.
    Same,
    CannotTellYet,
    NotComparable,
    Unknown,
}

/// Why there is no saving or no interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    NoBlock,
    AllResumed,
    AllDelayed,
    Replayed,
    Unlabelled,
    NoUsage,
    NoPrice,
    ZeroBaseline,
    OneRepeat,
    OneItem,
    BaselineVaries,
    NothingSolved,
}

/// What each group of items costs the baseline and the arm.
pub struct ItemCosts {
    pub pairs: Pairs,
    /// The items are a sample of those that the user cares about, as rows are.
    is_sample: bool,
    allows_for_tail: bool,
}

impl ItemCosts {
    /// From each item's mean cost under the baseline and under the arm.
    pub fn new(method: Method, baseline: &[f64], arm: &[f64], is_sample: bool) -> Self {
        let by_group = |costs: &[f64]| method.by_group(costs.iter().copied().enumerate());
        let pairs = Pairs(by_group(baseline).into_iter().zip(by_group(arm)).collect());
        Self {
            // Arms that cost the same on every item have the same tail.
            allows_for_tail: method.allows_for_tail && !pairs.is_always_equal(),
            pairs,
            is_sample,
        }
    }

    /// The interval that `of_pairs` gives, widened for the tail.
    pub fn interval(&self, of_pairs: impl Fn(&Pairs) -> Interval) -> Interval {
        let plain = of_pairs(&self.pairs)?;
        if !self.allows_for_tail {
            return Ok(plain);
        }
        Ok(hull(plain, of_pairs(&self.pairs.with_tail())?))
    }
}

type Interval = Result<[f64; 2], NoInterval>;

/// Both the next repeat and the next items must lie within it.
fn covering(over_blocks: Interval, over_items: Interval) -> Interval {
    match (over_blocks, over_items) {
        (Err(NoInterval::OnePair), _) | (Ok(_), Err(_)) => over_items,
        (Ok(blocks), Ok(items)) => Ok(hull(blocks, items)),
        (Err(_), _) => over_blocks,
    }
}

/// One minus the ratio of two means over paired blocks.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Estimate {
    /// False if the arm did less than the baseline, nothing shows that it did as much, or its bill
    /// is not whole.
    pub comparable: bool,
    /// Why it is not comparable, as a code, which stays when the wording changes.
    #[serde(rename = "reason_code")]
    #[schemars(with = "Option<String>")]
    pub(crate) shortfall: Option<Reason>,
    pub saving: Option<f64>,
    /// Fieller's at 95%, over the blocks: what these same items would give if run again.
    pub interval: Option<[f64; 2]>,
    /// The same over the groups of items: what other items like these would give.
    /// It allows for an item that costs the arm twice as much as any that was seen.
    pub item_interval: Option<[f64; 2]>,
    /// The one that gives the reading and decides a gate. For rows it covers both.
    #[serde(skip)]
    pub(crate) leading_interval: Option<[f64; 2]>,
    pub reading: Reading,
    /// The reading as it would be if the arms were comparable.
    #[serde(skip)]
    pub(crate) reading_of_cost: Reading,
    /// Why there is no saving or no interval.
    pub(crate) note_code: Option<Note>,
    /// An estimate of how many repeats would tell, where it cannot tell yet.
    pub repeats_needed: Option<u64>,
    /// The baseline's mean over the arm's.
    pub factor: Option<f64>,
    pub baseline_mean: Option<f64>,
    pub mean: Option<f64>,
    pub blocks: u64,
    /// Blocks that were begun but gave no pair.
    pub blocks_left_out: u64,
}

impl Estimate {
    /// `lack` says why there are no pairs, if there are none.
    pub(crate) fn new(pairs: &Pairs, begun: usize, shortfall: Option<Reason>, lack: Note) -> Self {
        Self::with_items(pairs, None, Confidence::SINGLE, begun, shortfall, lack)
    }

    pub(crate) fn with_items(
        pairs: &Pairs,
        items: Option<&ItemCosts>,
        confidence: Confidence,
        begun: usize,
        shortfall: Option<Reason>,
        lack: Note,
    ) -> Self {
        let saving = pairs.saving();
        let over_blocks = pairs.interval(confidence);
        let over_items = items.map(|items| items.interval(|costs| costs.interval(confidence)));
        let of_sample = over_items.filter(|_| items.is_some_and(|items| items.is_sample));
        let interval = of_sample.map_or(over_blocks, |of_sample| covering(over_blocks, of_sample));
        let (baseline_mean, mean) = pairs.means().unzip();
        let reading_of_cost = match interval {
            _ if saving.is_none() => Reading::Unknown,
            Ok([0.0, 0.0]) => Reading::Same,
            Ok(_) if interval == over_blocks && pairs.is_always_equal() => Reading::Same,
            Ok([low, _]) if low > 0.0 => Reading::Saving,
            Ok([_, high]) if high < 0.0 => Reading::Loss,
            _ => Reading::CannotTellYet,
        };
        let reading = match shortfall {
            Some(_) => Reading::NotComparable,
            None => reading_of_cost,
        };
        let repeats_needed = match (reading, pairs.0.len()) {
            // More repeats would not narrow an interval over the items.
            _ if interval != over_blocks => None,
            (Reading::CannotTellYet, 1) => Some(USUAL_REPEATS),
            (Reading::CannotTellYet, _) => pairs.repeats_to_tell(confidence),
            _ => None,
        };
        Self {
            comparable: shortfall.is_none(),
            shortfall,
            saving,
            interval: over_blocks.ok(),
            item_interval: over_items.and_then(Result::ok),
            leading_interval: interval.ok(),
            reading,
            reading_of_cost,
            note_code: interval.err().map(|why| match why {
                _ if mean.is_none() => lack,
                NoInterval::NoRatio => Note::ZeroBaseline,
                NoInterval::OnePair if of_sample.is_some() => Note::OneItem,
                NoInterval::OnePair => Note::OneRepeat,
                NoInterval::Unbounded => Note::BaselineVaries,
            }),
            repeats_needed: repeats_needed.map(|repeats| repeats as u64),
            factor: (pairs.means())
                .filter(|(baseline, arm)| *baseline > 0.0 && *arm > 0.0)
                .map(|(baseline, arm)| baseline / arm),
            baseline_mean,
            mean,
            blocks: pairs.0.len() as u64,
            blocks_left_out: begun.saturating_sub(pairs.0.len()) as u64,
        }
    }
}
