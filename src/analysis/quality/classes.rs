//! Classes of rows on which an arm is shown to lose much, whatever its mean says.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::columns::Column;
use super::score::ItemPair;
use crate::analysis::stats::confidence::Confidence;
use crate::analysis::stats::differences::ScoreDifferences;
use crate::analysis::stats::fieller::mean;
use crate::analysis::stats::method::Method;

/// Fewer rows could not show a loss, and would only take their share of the risk.
const FEWEST_ROWS: usize = 5;

/// The rows with one value in one column, on which an arm loses more than twice the margin.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct LostClass {
    pub column: String,
    pub class: String,
    pub items: u64,
    pub baseline_score: f64,
    pub score: f64,
    /// Of the difference in score. With 95% confidence it holds for all the classes.
    pub interval: [f64; 2],
}

impl LostClass {
    pub(crate) fn is_lost_at(&self, margin: f64) -> bool {
        self.interval[1] < -2.0 * margin
    }
}

/// The classes of these columns that are lost, with the surest loss first.
pub fn lost_classes(
    columns: &[Column],
    pairs: &[ItemPair],
    method: Method,
    margin: f64,
) -> Vec<LostClass> {
    let mut classes = BTreeMap::<_, Vec<_>>::new();
    for column in columns {
        for pair in pairs {
            let key = (&column.name, column.values[pair.index].to_lowercase());
            classes.entry(key).or_default().push((column, pair));
        }
    }
    classes.retain(|_, members| members.len() >= FEWEST_ROWS);
    // More arms or more looks must not make a loss harder to see, so only the classes count.
    let confidence = Confidence::among(classes.len());
    let measure = |members: Vec<(&Column, &ItemPair)>| {
        let (column, first) = members[0];
        let pairs = || members.iter().map(|(_, pair)| *pair);
        let differences = method.by_group(pairs().map(ItemPair::difference));
        Some(LostClass {
            column: column.name.clone(),
            class: column.values[first.index].clone(),
            items: members.len() as u64,
            baseline_score: mean(pairs().map(|pair| pair.baseline))?,
            score: mean(pairs().map(|pair| pair.arm))?,
            interval: ScoreDifferences::new(&differences, confidence)?.interval(),
        })
    };
    let mut lost: Vec<_> = classes.into_values().filter_map(measure).collect();
    lost.retain(|class| class.is_lost_at(margin));
    lost.sort_by(|one, other| one.interval[1].total_cmp(&other.interval[1]));
    lost
}
