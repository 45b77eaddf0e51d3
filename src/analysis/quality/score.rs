//! Whether an arm's results are as good as the baseline's.

use schemars::JsonSchema;
use serde::Serialize;

use crate::analysis::stats::differences::ScoreDifferences;
use crate::analysis::stats::fieller::mean;
use crate::analysis::stats::method::{Method, margin};
use crate::analysis::trial::Trial;
use crate::model::{Groups, Header, Settings};

/// A plan assumes that equally good arms disagree on this share of the items.
const USUAL_DISAGREEMENT: f64 = 0.1;

/// What the interval of a difference in score allows one to say.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum QualityReading {
    Better,
    /// Less than the margin is lost.
    AsGood,
    /// More than the margin is lost.
    Worse,
    CannotTellYet,
}

impl QualityReading {
    pub(crate) fn from_interval([low, high]: [f64; 2], margin: f64) -> Self {
        if low > 0.0 {
            Self::Better
        } else if low > -margin {
            Self::AsGood
        } else if high < -margin {
            Self::Worse
        } else {
            Self::CannotTellYet
        }
    }

    pub(crate) fn is_good_enough(self) -> bool {
        matches!(self, Self::Better | Self::AsGood)
    }
}

/// An arm's score less the baseline's, over the items that both have a score for.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ScoreGap {
    /// For files, this and the next are over the items that needed work.
    pub baseline_score: Option<f64>,
    pub score: Option<f64>,
    pub difference: Option<f64>,
    /// Bonett and Price's, over the groups. With 95% confidence it holds for all the comparisons.
    pub interval: Option<[f64; 2]>,
    pub margin: f64,
    pub reading: QualityReading,
    /// The baseline verified in every trial, so verification decides and not the interval.
    pub strict: bool,
    pub items: u64,
    /// How many groups those items make. Rows that are no independent draws are one group.
    pub groups: u64,
    /// How many comparisons were made on these items, here and in the runs that were replayed.
    pub comparisons: u64,
    /// An estimate of how many items would tell, where it cannot tell yet.
    pub items_needed: Option<u64>,
    /// A model judged, and no finished batch of labels corrects it yet. It then cannot advise a switch.
    pub needs_labels: bool,
    /// An estimate of how many more labels would decide.
    pub labels_needed: Option<u64>,
    /// With these, the difference, its interval and the reading are the corrected ones.
    pub labels: Option<LabelEffect>,
    #[serde(skip)]
    pub(crate) differences: Option<ScoreDifferences>,
}

/// What labels did to a scorer's own figures.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct LabelEffect {
    /// The labelled items whose two replies differ.
    pub items: u64,
    /// The share of those on which the scorer and the label give the same win, tie or loss.
    pub agreement: f64,
    /// How many labels with no judge would give as narrow an interval, for each one that was made.
    pub worth: f64,
    /// The scorer's own figures.
    pub judge_difference: Option<f64>,
    pub judge_interval: Option<[f64; 2]>,
    pub judge_baseline_score: Option<f64>,
    pub judge_score: Option<f64>,
}

/// An item's mean score under the baseline and under the arm.
pub struct ItemPair {
    /// Among the run's items.
    pub index: usize,
    pub baseline: f64,
    pub arm: f64,
    /// See [`Settings::score_scale`].
    pub scale: f64,
}

/// Each item averaged over the blocks in which both trials scored it.
pub fn pair_blocks(header: &Header, blocks: &[(&Trial, &Trial)]) -> Vec<ItemPair> {
    pair_items(header, |index| {
        let both = || {
            blocks.iter().filter_map(|(baseline, arm)| {
                baseline.by_item[index].score.zip(arm.by_item[index].score)
            })
        };
        mean(both().map(|pair| pair.0)).zip(mean(both().map(|pair| pair.1)))
    })
}

/// The same for trials of two runs, which share no block.
pub fn pair_runs(header: &Header, baseline: &[&Trial], arm: &[&Trial]) -> Vec<ItemPair> {
    pair_items(header, |index| {
        let of = |side: &[&Trial]| mean(side.iter().filter_map(|trial| trial.by_item[index].score));
        of(baseline).zip(of(arm))
    })
}

fn pair_items(header: &Header, scores: impl Fn(usize) -> Option<(f64, f64)>) -> Vec<ItemPair> {
    let pair = |(index, (_, findings)): (usize, &(_, Option<u32>))| {
        let (baseline, arm) = scores(index)?;
        // Clean files that stayed clean would narrow the interval without testing either arm.
        let needed_work = *findings != Some(0) || baseline.min(arm) < 1.0;
        needed_work.then_some(ItemPair {
            index,
            baseline,
            arm,
            scale: header.settings.score_scale(),
        })
    };
    header.items.iter().enumerate().filter_map(pair).collect()
}

/// Whether the arm verified in every trial, if the baseline did.
pub fn verification(baseline: &[&Trial], arm: &[&Trial]) -> Option<bool> {
    let verifies = |side: &[&Trial]| {
        side.iter()
            .all(|trial| trial.judgment.verified == Some(true))
    };
    (!baseline.is_empty() && !arm.is_empty() && verifies(baseline)).then(|| verifies(arm))
}

impl ItemPair {
    pub fn difference(&self) -> (usize, f64) {
        (self.index, self.scale * (self.arm - self.baseline))
    }
}

impl ScoreGap {
    /// `verifies` is what [`verification`] says. `None` if nothing judged the results.
    pub(crate) fn new(method: Method, pairs: &[ItemPair], verifies: Option<bool>) -> Option<Self> {
        let baseline_score = mean(pairs.iter().map(|pair| pair.baseline));
        let margin = margin(method.margin, baseline_score);
        let by_group = method.by_group(pairs.iter().map(ItemPair::difference));
        let differences = ScoreDifferences::new(&by_group, method.confidence);
        let interval = differences.map(ScoreDifferences::interval);
        let reading = match verifies {
            Some(true) => QualityReading::AsGood,
            Some(false) => QualityReading::Worse,
            None => QualityReading::from_interval(interval?, margin),
        };
        let mut gap = Self {
            baseline_score,
            score: mean(pairs.iter().map(|pair| pair.arm)),
            difference: differences.map(|differences| differences.mean),
            interval,
            margin,
            reading,
            strict: verifies.is_some(),
            items: pairs.len() as u64,
            groups: by_group.len() as u64,
            comparisons: method.confidence.comparisons as u64,
            items_needed: None,
            needs_labels: method.needs_labels,
            labels_needed: None,
            labels: None,
            differences,
        };
        if reading == QualityReading::CannotTellYet {
            gap.items_needed = gap
                .items_until(|interval| QualityReading::from_interval(interval, margin) != reading);
        }
        Some(gap)
    }

    /// About how many items like these would give such an interval.
    pub(crate) fn items_until(&self, holds: impl Fn([f64; 2]) -> bool) -> Option<u64> {
        let groups = self.differences?.groups_until(holds)?;
        Some((groups * self.items).div_ceil(self.groups))
    }
}

/// The smallest margins within which a number of items can show an equally good arm to be so.
#[derive(Serialize)]
pub struct Reach {
    /// The experiment's margin. A default one is less if the baseline scores below 50%.
    pub wanted: f64,
    /// If the arms agree on every item.
    pub at_best: f64,
    /// An estimate, if they disagree on a tenth of the items.
    pub usual: f64,
    /// How many items the wanted margin would then take.
    pub items_needed: Option<u64>,
}

impl Reach {
    /// For so many items, which make so many groups.
    pub fn new(items: usize, groups: usize, settings: &Settings) -> Self {
        let wanted = margin(settings.judge.margin, None);
        let confidence = Method::new(settings, &Groups::default(), 0).confidence;
        let equal_arms = |groups: usize, mean_square| ScoreDifferences {
            groups: groups as f64,
            mean: 0.0,
            confidence,
            mean_square,
        };
        let needed = equal_arms(1, USUAL_DISAGREEMENT).groups_until(|[low, _]| low > -wanted);
        Self {
            wanted,
            at_best: equal_arms(groups, 0.0).interval()[1],
            usual: equal_arms(groups, USUAL_DISAGREEMENT).interval()[1],
            items_needed: needed.map(|needed| (needed * items as u64).div_ceil(groups as u64)),
        }
    }
}
