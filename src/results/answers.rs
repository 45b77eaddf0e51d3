//! What an arm made of each row. That follows from its node runs, by walking the arm again, so a live
//! trial, a resumed one and every later reader see the same.

use std::collections::{HashMap, HashSet};

use crate::graph::arm::Arm;
use crate::graph::schedule::{Ending, Error, Scheduler};
use crate::model::{Fields, ItemId, NodeRun, Outcome, Row, RowSettings};
use crate::score::answer_text;

/// So many rows are walked at a time, where they do not wait for each other.
const BATCH: usize = 256;

/// How a row's walk ended.
pub enum Final {
    Unfinished,
    /// With the message of the last failure.
    Failed(String),
    State(Fields),
}

impl Final {
    /// The answer as a judge or a labeller reads it. `None` if the walk has not ended.
    pub fn answer(&self, field: &str) -> Option<FinalAnswer> {
        match self {
            Self::Unfinished => None,
            Self::Failed(_) => Some(FinalAnswer::Failed),
            Self::State(state) => Some(FinalAnswer::Text(answer_text(state, field))),
        }
    }
}

pub use crate::score::FinalAnswer;

/// One trial's node runs, by their item.
pub struct Walks<'a> {
    arm: &'a Arm,
    settings: &'a RowSettings,
    /// Those of corpus-scope nodes are under `None`.
    runs: HashMap<Option<&'a ItemId>, Vec<&'a NodeRun>>,
}

impl<'a> Walks<'a> {
    pub fn new(
        arm: &'a Arm,
        settings: &'a RowSettings,
        nodes: impl IntoIterator<Item = &'a NodeRun>,
    ) -> Self {
        let mut runs = HashMap::<_, Vec<_>>::new();
        for run in nodes {
            runs.entry(run.key.item.as_ref()).or_default().push(run);
        }
        Self {
            arm,
            settings,
            runs,
        }
    }

    /// Each batch of the trial's rows, which are sorted by id, with how each ended.
    pub fn batches<'r>(
        &self,
        rows: &[&'r Row],
    ) -> impl Iterator<Item = Result<Vec<(&'r Row, Final)>, Error>> {
        let has_gates = self.arm.graph.nodes.iter().any(|node| node.gates() != 0);
        let size = if has_gates { usize::MAX } else { BATCH };
        rows.chunks(size).map(|batch| self.walk(batch))
    }

    /// Something of each row's end, in the rows' order.
    pub fn map<T>(
        &self,
        rows: &[&Row],
        mut of_end: impl FnMut(&Row, Final) -> T,
    ) -> Result<Vec<T>, Error> {
        let mut all = Vec::with_capacity(rows.len());
        for batch in self.batches(rows) {
            all.extend(batch?.into_iter().map(|(row, end)| of_end(row, end)));
        }
        Ok(all)
    }

    fn walk<'r>(&self, rows: &[&'r Row]) -> Result<Vec<(&'r Row, Final)>, Error> {
        let items: Vec<_> = rows.iter().map(|row| row.id.clone()).collect();
        let keys = [None]
            .into_iter()
            .chain(rows.iter().map(|row| Some(&row.id)));
        let runs: Vec<&NodeRun> = keys
            .filter_map(|key| self.runs.get(&key))
            .flatten()
            .copied()
            .collect();
        let first_state = |place: usize| self.settings.visible(rows[place]);
        let mut scheduler =
            Scheduler::with_states(&self.arm.graph, &items, self.arm.schedule, 1, first_state)?;
        let unfinished: HashSet<_> = scheduler
            .replay(runs.iter().copied())?
            .into_iter()
            .collect();

        let mut failures = HashMap::new();
        for run in runs {
            if let Outcome::Failed(failure) = &run.outcome {
                failures.extend(run.items().iter().map(|item| (item, &failure.message)));
            }
        }
        let end = |place: usize| match scheduler.outcome_of(place) {
            Some((Ending::Failed, _)) => Final::Failed(
                failures
                    .get(&items[place])
                    .copied()
                    .cloned()
                    .unwrap_or_default(),
            ),
            Some((_, state)) if !unfinished.contains(&items[place]) => Final::State(state),
            _ => Final::Unfinished,
        };
        Ok(rows
            .iter()
            .enumerate()
            .map(|(place, row)| (*row, end(place)))
            .collect())
    }
}
