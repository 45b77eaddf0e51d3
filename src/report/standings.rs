//! Each arm's cost and score, in the order in which a report lists them.

use super::focus::Focus;
use crate::analysis::{Estimate, Reason, ScoreGap};

/// One letter names an arm in the chart and in the table.
const KEYS: &str = "ABCDEFGH";
/// With more arms than letters, so many are picked from along the frontier.
const KEYED_ON_FRONTIER: usize = 3;

/// One arm's line in the ranking.
pub struct Standing<'a> {
    pub arm: &'a str,
    /// Among the run's arms. The baseline's is 0.
    pub index: usize,
    pub key: Option<char>,
    pub is_on_frontier: bool,
    pub cost: Option<f64>,
    pub cost_is_lower_bound: bool,
    pub score: Option<f64>,
    pub saving: Option<&'a Estimate>,
    pub gap: Option<&'a ScoreGap>,
}

impl<'a> Standing<'a> {
    /// Paired figures come before an arm's own means, so that they agree with the first sentence.
    fn new(focus: &Focus<'a>, index: usize) -> Self {
        let arm = focus.summary.arms[index].as_str();
        let means = focus.summary.means(arm, focus.cap);
        let saving = focus.saving(arm);
        let gap = focus.gap(arm);
        let rival = focus.rival.filter(|_| index == 0);
        let cost_as_baseline = rival.and_then(|rival| focus.saving(rival)?.baseline_mean);
        let score_as_baseline = rival.and_then(|rival| focus.gap(rival)?.baseline_score);
        Self {
            arm,
            index,
            key: None,
            is_on_frontier: focus.summary.frontier.iter().any(|name| name == arm),
            cost: (saving.and_then(|saving| saving.mean))
                .or(cost_as_baseline)
                .or(means.metric(focus.metric)),
            cost_is_lower_bound: means.any(|trial| focus.metric.is_lower_bound(trial)),
            score: (gap.and_then(|gap| gap.score))
                .or(score_as_baseline)
                .or(means.of(|trial| trial.score)),
            saving,
            gap,
        }
    }

    /// Its saving, if that may stand beside its score: a worse score is a trade, and no fault.
    pub fn shown_saving(&self) -> Option<&'a Estimate> {
        self.saving
            .filter(|saving| matches!(saving.shortfall, None | Some(Reason::Worse(_))))
    }

    /// Whether it is shown however many arms there are.
    pub fn matters(&self, focus: &Focus) -> bool {
        self.index == 0 || focus.rival == Some(self.arm)
    }
}

/// The frontier, cheapest first, and then the rest by score.
pub fn standings<'a>(focus: &Focus<'a>) -> Vec<Standing<'a>> {
    let arms = focus.summary.arms.len();
    let mut all: Vec<_> = (0..arms).map(|index| Standing::new(focus, index)).collect();
    let rank = |standing: &Standing| {
        let cost = standing.cost.unwrap_or(f64::INFINITY);
        match standing.is_on_frontier {
            true => [0.0, cost, 0.0],
            false => [1.0, -standing.score.unwrap_or(-1.0), cost],
        }
    };
    all.sort_by(|a, b| rank(a).partial_cmp(&rank(b)).expect("figures are numbers"));
    let last = focus.summary.frontier.len().saturating_sub(1);
    let picks = (0..KEYED_ON_FRONTIER).map(|pick| pick * last / (KEYED_ON_FRONTIER - 1));
    let picks: Vec<_> = picks.collect();
    let mut keys = KEYS.chars();
    for (rank, standing) in all.iter_mut().enumerate() {
        if arms <= KEYS.len() || picks.contains(&rank) || standing.matters(focus) {
            standing.key = keys.next();
        }
    }
    all
}
