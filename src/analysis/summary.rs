//! The one summary from which every report is made.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::cost::bill::Spent;
use super::cost::replayed::ReplaySource;
use super::decision::{GateResult, Objection, PassedOver};
use super::diagnostics::warning::{Caveat, Warning};
use super::quality::classes::LostClass;
use super::quality::disagreement::Disagreements;
use super::quality::score::ScoreGap;
use super::quality::scorecard::Scorecard;
use super::quality::tasks::TaskFindings;
use super::rounds::search::{Search, Sequence};
use super::stats::estimate::Estimate;
use super::stats::means::ArmMeans;
use super::stats::metric::Metric;
use super::trial::Trial;
use crate::model::CorpusCounts;

/// Whether every planned trial has finished.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    Complete,
    Incomplete,
}

/// What the dollars are, if they are not the bill itself.
#[derive(Clone, Debug, PartialEq)]
pub enum CostBasis {
    /// Simulated tokens at the rates of these models, or of the experiment if there are none.
    Estimate(Vec<String>),
    /// A subscription paid, so these are list prices.
    Login,
}

/// Every figure of a run. What is unknown is `None`, or `null` in JSON.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Summary {
    pub format: u32,
    pub status: Status,
    /// The offline model did some of the work, so tokens, dollars and times say nothing of a real
    /// one.
    pub simulated: bool,
    /// Why an incomplete run stopped, if it could say.
    pub stop_reason: Option<String>,
    /// Repeats with a trial that has not finished.
    pub missing_blocks: Vec<u32>,
    /// `K/N`, for one share of a larger run.
    pub shard: Option<String>,
    #[serde(skip)]
    pub(crate) basis: Option<CostBasis>,
    pub corpus: CorpusCounts,
    /// The first is the baseline.
    pub arms: Vec<String>,
    pub caps: Vec<u32>,
    /// The models that answered, each with its number of requests.
    pub models: BTreeMap<String, u64>,
    /// The versions of routebench, the checker and the agent CLIs.
    pub tools: BTreeMap<String, String>,
    /// How the commands of the user or a model were confined, at the least. `None` if none could run.
    pub sandbox: Option<crate::model::Confinement>,
    /// The tapes that answered in place of a model. A trial's tokens and dollars include theirs.
    pub replayed: Vec<ReplaySource>,
    pub spent: Spent,
    /// In the order run, unfinished ones too.
    #[serde(skip)]
    pub(crate) trials: Vec<Trial>,
    #[serde(skip)]
    pub(crate) savings: Vec<Saving>,
    #[serde(skip)]
    pub(crate) cap_savings: Vec<CapSaving>,
    #[serde(skip)]
    pub(crate) pairings: Vec<Pairing>,
    /// Each arm's score against the baseline's, where something judged the results.
    pub quality: Vec<Quality>,
    pub scorecards: Vec<Scorecard>,
    /// The column by which each scorecard's `groups` are made.
    pub by: Option<String>,
    /// The arms that no other beats on both cost and score, cheapest first.
    pub frontier: Vec<String>,
    /// `None` if the results were not judged, or the arms use several models and one has no price.
    pub decision: Option<Decision>,
    /// The arm that the first sentence holds against the baseline. `None` in a run of one arm.
    #[serde(skip)]
    pub(crate) rival: Option<String>,
    /// One for each `--gate`.
    #[serde(skip)]
    pub(crate) gates: Vec<GateResult>,
    /// The column whose rows were taken as one group, if there is one.
    pub group: Option<String>,
    /// For a search. The other figures, but for `spent` and `replayed`, are then the hold-out's.
    pub search: Option<Search>,
    pub until_decided: Option<Sequence>,
    pub tasks: Option<TaskFindings>,
    #[serde(skip)]
    pub(crate) job: crate::job::Job,
    /// The user set a margin, and so accepts that some files stay unsolved.
    #[serde(skip)]
    pub(crate) has_margin: bool,
    #[serde(skip)]
    pub(crate) is_cost_only: bool,
    /// How well the simulator, given one live cap, predicts another.
    pub cap_checks: Vec<CapCheck>,
    /// Each arm's dollars for another number of items, if one was asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub projection: Vec<Projection>,
    /// Only in the answer of `learn`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub router: Option<super::router::LearnedRouter>,
    /// A code for each warning, in the same order. Codes stay when the wording changes.
    #[serde(rename = "warning_codes")]
    #[schemars(with = "Vec<String>")]
    pub(crate) warnings: Vec<Warning>,
    /// What limits the run's figures. Whatever shows figures that come from them shows these too.
    #[serde(skip)]
    pub(crate) caveats: Vec<Caveat>,
}

/// An arm against the baseline, at one cap.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Saving {
    pub baseline: String,
    pub arm: String,
    pub cap: u32,
    pub metric: Metric,
    #[serde(flatten)]
    pub estimate: Estimate,
}

/// An arm's results against the baseline's, at one cap.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Quality {
    pub baseline: String,
    pub arm: String,
    pub cap: u32,
    #[serde(flatten)]
    pub gap: ScoreGap,
    #[serde(flatten)]
    pub differing: Disagreements,
    /// Where a model judged.
    pub judge: Option<super::quality::judge::JudgeRecord>,
    /// The classes of `[judge] classes` in which it loses more than twice the margin. Each is a veto.
    pub lost_classes: Vec<LostClass>,
    /// The same for the column of `--by`, which vetoes nothing.
    pub lost_by: Vec<LostClass>,
}

/// What to do about the arms, and why.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Decision {
    /// The arm to switch to, to measure more, or to stay with.
    pub arm: String,
    pub action: Action,
    /// Why. For `stay`, this is the objection to the arm that came nearest.
    pub reason_code: &'static str,
    #[serde(skip)]
    pub(crate) objection: Option<Objection>,
    #[serde(skip)]
    pub(crate) passed_over: Option<PassedOver>,
    /// By which one arm is cheaper than another.
    #[serde(skip)]
    pub(crate) metric: Metric,
}

/// The advice of a decision.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    /// It is the cheapest arm with a shown saving that is better or as good, and has no veto.
    Switch,
    /// No arm is shown to be that, but the estimates of this one are, or the run is unfinished.
    MeasureMore,
    Stay,
}

/// One arm at a later cap against the same arm at the first.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct CapSaving {
    pub arm: String,
    pub baseline_cap: u32,
    pub cap: u32,
    pub metric: Metric,
    #[serde(flatten)]
    pub estimate: Estimate,
}

/// How the end states of an arm and the baseline compare, at one cap.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Pairing {
    pub baseline: String,
    pub arm: String,
    pub cap: u32,
    /// The same files and the same results, in every block. `None` while no block has both.
    pub same_end_state: Option<bool>,
    /// The files that differ.
    pub differing: Vec<String>,
    /// Those of `differing` that both arms left free of findings.
    pub repaired_differently: Vec<String>,
    /// The items that neither arm changed, and for which they gave different results.
    pub differing_answers: Vec<String>,
    /// What keeps this arm from being one to switch to, if anything does.
    #[schemars(with = "Option<String>")]
    pub(crate) objection: Option<Objection>,
    /// One that its figures at this cap do not show.
    #[serde(skip)]
    pub(crate) veto: Option<Objection>,
}

/// One arm's dollars for `items` items, by its adjusted cost at the first cap.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Projection {
    pub arm: String,
    pub items: u64,
    pub cost_usd: Option<f64>,
    /// At 95%, over the items. `None` for one item, or if the bill cannot be split by item.
    pub interval: Option<[f64; 2]>,
    /// The true cost may be higher, since a request is unmetered or unpriced.
    pub cost_is_lower_bound: bool,
    /// How much less than the baseline it would cost. These three are `None` for the baseline.
    pub saving_usd: Option<f64>,
    pub saving_interval: Option<[f64; 2]>,
    /// As in the run's own saving.
    pub comparable: Option<bool>,
    /// As measured.
    pub score: Option<f64>,
}

/// A prediction from the trials at `from_cap`, beside what was measured at `cap`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct CapCheck {
    pub arm: String,
    pub from_cap: u32,
    pub cap: u32,
    pub predicted_wall_s: f64,
    pub measured_wall_s: f64,
    /// As a share of the measured wall clock.
    pub error: f64,
}

impl Summary {
    /// Whether no finished trial failed verification.
    pub fn all_verified(&self) -> bool {
        self.trials
            .iter()
            .all(|trial| trial.judgment.verified != Some(false))
    }

    pub(crate) fn action(&self) -> Option<Action> {
        self.decision.as_ref().map(|decision| decision.action)
    }

    pub(crate) fn has_failure(&self) -> bool {
        self.trials
            .iter()
            .any(|trial| self.counts_as_failure(trial))
    }

    /// Whether the trial fails the exit code.
    fn counts_as_failure(&self, trial: &Trial) -> bool {
        let judgment = &trial.judgment;
        let did_harm = judgment.crashed
            || !judgment.stray.is_empty()
            || judgment.behaviour_passed == Some(false);
        judgment.verified == Some(false) && (did_harm || !self.has_margin)
    }

    pub(crate) fn quality_of(&self, arm: &str, cap: u32) -> Option<&Quality> {
        let mut all = self.quality.iter();
        all.find(|quality| quality.arm == arm && quality.cap == cap)
    }

    pub(crate) fn gap(&self, arm: &str, cap: u32) -> Option<&ScoreGap> {
        self.quality_of(arm, cap).map(|quality| &quality.gap)
    }

    pub(crate) fn pairing(&self, arm: &str, cap: u32) -> Option<&Pairing> {
        let mut all = self.pairings.iter();
        all.find(|pairing| pairing.arm == arm && pairing.cap == cap)
    }

    /// The arm's trials at any cap that finished with no work failed by the provider.
    pub(crate) fn whole_trials(&self, arm: &str) -> ArmMeans<'_> {
        let is_whole =
            |trial: &&Trial| trial.finished && !trial.was_failed_by_provider() && trial.arm == arm;
        ArmMeans(self.trials.iter().filter(is_whole).collect())
    }

    /// Whether the user named any. A search that pays once for equal requests replays itself.
    pub(crate) fn has_tapes(&self) -> bool {
        self.replayed.iter().any(|source| !source.is_own_run)
    }

    /// The models whose price the user made up.
    pub(crate) fn assumed_prices(&self) -> &[String] {
        let models = self.warnings.iter().find_map(|warning| match warning {
            Warning::AssumedPrices { models } => Some(&models[..]),
            _ => None,
        });
        models.unwrap_or_default()
    }

    pub(crate) fn means(&self, arm: &str, cap: u32) -> ArmMeans<'_> {
        let is_wanted = |trial: &&Trial| trial.finished && trial.arm == arm && trial.cap == cap;
        ArmMeans(self.trials.iter().filter(is_wanted).collect())
    }

    pub(crate) fn saving(&self, arm: &str, cap: u32, metric: Metric) -> Option<&Estimate> {
        let is_wanted =
            |saving: &&Saving| saving.arm == arm && saving.cap == cap && saving.metric == metric;
        self.savings
            .iter()
            .find(is_wanted)
            .map(|saving| &saving.estimate)
    }

    /// Whether the items' results are answers, and not the files that a trial left.
    pub(crate) fn has_answers(&self) -> bool {
        self.trials.iter().any(|trial| trial.has_answers)
    }

    pub(crate) fn has_inherited_cache(&self) -> bool {
        self.trials.iter().any(|trial| trial.inherited_cache)
    }

    /// The adjusted cost, which goes by the name of the billed one while the two are the same.
    pub(crate) fn leading_cost(&self) -> Metric {
        if self.has_inherited_cache() {
            Metric::CostAdjustedUsd
        } else {
            Metric::CostUsd
        }
    }

    /// What "cheaper" means in this run. Tokens stand for dollars only if one model gave them all.
    pub(crate) fn cost_metric(&self) -> Option<Metric> {
        let mut finished = self.trials.iter().filter(|trial| trial.finished);
        if finished.all(|trial| trial.usage.cost_usd.is_some()) {
            Some(self.leading_cost())
        } else {
            (self.models.len() <= 1).then_some(Metric::Tokens)
        }
    }
}
