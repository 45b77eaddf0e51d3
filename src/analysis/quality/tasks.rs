//! What casts doubt on the scores of tasks.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Evidence, RelPath};
use crate::results::{Table, TrialResults};

/// The tasks with ignored or suspect changes, or a flaky check.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct TaskFindings {
    /// Changes that `may_change` does not allow. The check ran without them.
    pub ignored: Vec<TaskChanges>,
    /// Changes to tests, or to what runs them, that the check ran with.
    pub suspect: Vec<TaskChanges>,
    /// The items whose check gave two scores for one end state.
    pub flaky: Vec<String>,
}

/// Over all the trials of the arm.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct TaskChanges {
    pub arm: String,
    pub item: String,
    pub paths: Vec<String>,
}

impl TaskFindings {
    /// `None` if no score has the evidence of a check.
    pub(crate) fn new(results: &Table) -> Option<Self> {
        let mut scores = results.trials.iter().flat_map(TrialResults::scores);
        scores
            .any(|(_, score)| score.evidence.is_some())
            .then(|| Self {
                ignored: listed(results, |evidence| &evidence.ignored),
                suspect: listed(results, |evidence| &evidence.suspect),
                flaky: flaky(results),
            })
    }
}

fn listed(results: &Table, paths: fn(&Evidence) -> &[RelPath]) -> Vec<TaskChanges> {
    let mut all = BTreeMap::<_, BTreeSet<_>>::new();
    for trial in &results.trials {
        for (item, score) in trial.scores() {
            for path in score.evidence.as_deref().into_iter().flat_map(paths) {
                all.entry((trial.id.arm, item))
                    .or_default()
                    .insert(path.to_string());
            }
        }
    }
    let arms = &results.header.settings.arms;
    let all = all.into_iter().map(|((arm, item), paths)| TaskChanges {
        arm: arms[arm].name.clone(),
        item: item.to_string(),
        paths: paths.into_iter().collect(),
    });
    all.collect()
}

fn flaky(results: &Table) -> Vec<String> {
    let mut flaky = BTreeSet::new();
    let mut first_scores = HashMap::new();
    for trial in &results.trials {
        let changes = trial.workspace_changes();
        for (item, score) in trial.scores() {
            let Some(evidence) = &score.evidence else {
                continue;
            };
            let of_task = changes.get(item).into_iter().flatten();
            let took_part = of_task.filter(|change| !evidence.ignored.contains(&change.path));
            let end_state: Vec<_> = took_part
                .map(|change| (change.path.clone(), change.after.map(|entry| entry.hash)))
                .collect();
            // The check can read the arm's answer too.
            let first = first_scores
                .entry((item, end_state, &score.remark))
                .or_insert(score.value);
            if evidence.flaky || *first != score.value {
                flaky.insert(item.to_string());
            }
        }
    }
    flaky.into_iter().collect()
}
