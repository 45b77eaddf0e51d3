//! What a sweep in front of an arm would save, from the seed's findings and each node's changes.

use std::collections::HashSet;

use serde::Serialize;

use super::error::Error;
use super::limits::Limits;
use super::recorded_trial::RecordedTrial;
use super::scenario::Scenario;
use super::simulated_items::{Items, SimulatedItems};
use super::trial_simulation::TrialSimulation;
use crate::analysis::Record;
use crate::analysis::fieller::{mean, mean_of_known};
use crate::model::{ItemId, Micros, NodeKind};
use crate::results::{Step, Usage};

/// The break-even share is found to one part in this many.
const STEPS: usize = 20;

/// What a sweep would save.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Gain {
    Nothing,
    Time,
    Calls,
    CallsAndTime,
}

/// Means over the repeats of one arm at one cap.
#[derive(Serialize)]
pub struct Advice {
    pub arm: String,
    pub cap: u32,
    pub answer_code: Gain,
    /// The share of the wall clock that a sweep is predicted to save.
    #[serde(skip)]
    pub time_saving: f64,
    pub routing_helps: bool,
    /// Calls on items that were clean in the seed, and that nothing changed.
    pub idle_calls: u64,
    pub idle: Figures,
    /// The first repeat's.
    pub idle_list: Vec<IdleCall>,
    pub measured: Figures,
    /// With a sweep in front, and that sweep's time charged.
    pub predicted: Figures,
    pub sweep_s: f64,
    /// The share of dirty items from which the sweep costs more wall clock than it saves.
    pub break_even_dirty_share: Option<f64>,
}

/// The calls, tokens, dollars and time of one arm.
#[derive(Serialize)]
pub struct Figures {
    pub calls: u64,
    pub tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    pub wall_s: Option<f64>,
}

/// A call on an item that needed no work.
#[derive(Serialize)]
pub struct IdleCall {
    pub node: String,
    pub item: String,
    pub tokens: Option<u64>,
    pub time_s: f64,
}

impl Figures {
    fn new(trials: &[Vec<Step>], is_wanted: fn(&Step) -> bool, wall_s: Option<f64>) -> Self {
        let wanted = || {
            trials
                .iter()
                .map(|steps| steps.iter().filter(|step| is_wanted(step)))
        };
        let usages: Vec<_> = wanted().map(Usage::of_steps).collect();
        let calls = mean(wanted().map(|steps| steps.filter(|step| step.is_call).count() as f64));
        let tokens = mean_of_known(usages.iter().map(|usage| Some(usage.total()? as f64)));
        Self {
            calls: calls.unwrap_or(0.0).round() as u64,
            tokens: tokens.map(|tokens| tokens.round() as u64),
            cost_usd: mean_of_known(usages.iter().map(|usage| usage.cost_usd)),
            wall_s,
        }
    }
}

impl IdleCall {
    fn from_step(step: &Step) -> Self {
        Self {
            node: step.node.to_owned(),
            item: step.item.unwrap_or_default().to_owned(),
            tokens: Usage::of_steps([step].into_iter()).total(),
            time_s: step.duration().seconds(),
        }
    }
}

/// A trial's items, as a sweep would sort them.
struct Split<'a> {
    dirty: Vec<&'a ItemId>,
    clean: Vec<&'a ItemId>,
}

impl<'a> Split<'a> {
    fn new(record: &Record, items: &'a Items, steps: &[Step]) -> Self {
        let busy = steps.iter().filter(|step| !step.is_idle);
        let busy: HashSet<_> = busy.filter_map(|step| step.item).collect();
        let needs_work = |item: &&ItemId| {
            busy.contains(item.as_str()) || record.findings.of(item.as_str()) != Some(0)
        };
        let (dirty, clean) = items.ids.iter().partition(needs_work);
        Self { dirty, clean }
    }
}

pub fn advise(record: &Record) -> Result<Vec<Advice>, Error> {
    let settings = record.settings();
    if settings.judge.checker.is_none() {
        return Err(Error::NoChecker);
    }
    let items = Items::from_record(record)?;
    let limits = Limits::new(record, &Scenario::default());
    let mut all = Vec::new();
    for arm in 0..record.arms.len() {
        let recorded_trials = RecordedTrial::all(record, arm, &limits);
        for &cap in &settings.caps {
            let at_cap: Vec<_> = recorded_trials
                .iter()
                .filter(|recorded_trial| recorded_trial.cap() == cap)
                .collect();
            if !at_cap.is_empty() {
                all.push(advice(record, &items, &at_cap)?);
            }
        }
    }
    if all.is_empty() {
        return Err(Error::NothingToPlay);
    }
    Ok(all)
}

/// At the recorded cap.
fn wall(recorded_trial: &RecordedTrial, simulated_items: &SimulatedItems) -> Result<Micros, Error> {
    Ok(
        TrialSimulation::as_recorded(recorded_trial, simulated_items)?
            .play(recorded_trial.cap())?
            .wall,
    )
}

/// `recorded_trials` are of one arm at one cap.
fn advice(
    record: &Record,
    items: &Items,
    recorded_trials: &[&RecordedTrial],
) -> Result<Advice, Error> {
    let first = recorded_trials[0];
    let trials: Vec<_> = recorded_trials
        .iter()
        .map(|recorded_trial| recorded_trial.trial.steps())
        .collect();
    let mut kinds = trials[0].iter().map(|step| step.run.kind);
    let has_sweep = kinds.find(|kind| *kind != NodeKind::Pass) == Some(NodeKind::Sweep);
    let sweep = if has_sweep {
        Micros(0)
    } else {
        record.header().seed_check
    };

    let mut walls = Vec::new();
    let mut routed_walls = Vec::new();
    for (recorded_trial, steps) in recorded_trials.iter().zip(&trials) {
        let dirty = SimulatedItems::subset(items, Split::new(record, items, steps).dirty);
        walls.push(wall(recorded_trial, &SimulatedItems::whole(items))?.seconds());
        routed_walls.push((sweep + wall(recorded_trial, &dirty)?).seconds());
    }
    let wall = mean(walls).unwrap_or(0.0);
    let routed_wall = mean(routed_walls).unwrap_or(0.0);
    let pays = routed_wall < wall;
    let idle = Figures::new(&trials, |step| step.is_idle, None);
    let gain = match idle.calls {
        0 if routed_wall < 0.95 * wall => Gain::Time,
        0 => Gain::Nothing,
        _ if pays => Gain::CallsAndTime,
        _ => Gain::Calls,
    };
    let split = Split::new(record, items, &trials[0]);
    let can_break_even = !has_sweep && !split.clean.is_empty();
    let idle_calls = trials[0].iter().filter(|step| step.is_idle && step.is_call);
    let measured_wall = mean(
        recorded_trials
            .iter()
            .filter_map(|recorded_trial| recorded_trial.measured_wall_s()),
    );
    Ok(Advice {
        arm: first.arm.name.clone(),
        cap: first.cap(),
        answer_code: gain,
        time_saving: 1.0 - routed_wall / wall,
        routing_helps: gain != Gain::Nothing,
        idle_calls: idle.calls,
        idle,
        idle_list: idle_calls.map(IdleCall::from_step).collect(),
        measured: Figures::new(&trials, |_| true, measured_wall),
        predicted: Figures::new(&trials, |step| !step.is_idle, Some(routed_wall)),
        sweep_s: sweep.seconds(),
        break_even_dirty_share: can_break_even
            .then(|| break_even(first, items, &split, sweep, pays))
            .transpose()?,
    })
}

/// Plays corpora of the same size with ever more dirty items, each as slow as a recorded one of its
/// kind.
/// `pays` is the prediction for the corpus itself, and says on which side of its own share to look.
fn break_even(
    recorded_trial: &RecordedTrial,
    items: &Items,
    split: &Split,
    sweep: Micros,
    pays: bool,
) -> Result<f64, Error> {
    let size = items.ids.len();
    let measured_share = split.dirty.len() as f64 / size as f64;
    let dirty_sources = if split.dirty.is_empty() {
        &split.clean
    } else {
        &split.dirty
    };
    for step in 0..STEPS {
        let mut dirty_sources = dirty_sources.iter().cycle();
        let mut clean_sources = split.clean.iter().cycle();
        let mut all = Vec::new();
        let mut dirty = Vec::new();
        for index in 0..size {
            // This spreads the dirty items evenly over the corpus.
            let is_dirty = (index + 1) * step / STEPS > index * step / STEPS;
            let sources = if is_dirty {
                &mut dirty_sources
            } else {
                &mut clean_sources
            };
            let source = sources.next().copied();
            all.extend(source);
            dirty.extend(source.filter(|_| is_dirty));
        }
        let share = dirty.len() as f64 / size as f64;
        let wall = |sources| wall(recorded_trial, &SimulatedItems::like(items, sources));
        if pays == (share > measured_share) && sweep + wall(dirty)? >= wall(all)? {
            return Ok(share);
        }
    }
    Ok(if pays { 1.0 } else { measured_share })
}
