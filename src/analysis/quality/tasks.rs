//! What casts doubt on the scores of tasks.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Evidence, Journal, RelPath, changes_by_item};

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
    pub(crate) fn of(journal: &Journal) -> Option<Self> {
        journal.header.settings.task()?;
        Some(Self {
            ignored: listed(journal, |evidence| &evidence.ignored),
            suspect: listed(journal, |evidence| &evidence.suspect),
            flaky: flaky(journal),
        })
    }
}

fn listed(journal: &Journal, paths: fn(&Evidence) -> &[RelPath]) -> Vec<TaskChanges> {
    let mut all = BTreeMap::<_, BTreeSet<_>>::new();
    for trial in &journal.trials {
        for (item, score) in &trial.scores {
            for path in score.evidence.as_deref().into_iter().flat_map(paths) {
                all.entry((trial.id.arm, item))
                    .or_default()
                    .insert(path.to_string());
            }
        }
    }
    let arms = &journal.header.settings.arms;
    let all = all.into_iter().map(|((arm, item), paths)| TaskChanges {
        arm: arms[arm].name.clone(),
        item: item.to_string(),
        paths: paths.into_iter().collect(),
    });
    all.collect()
}

fn flaky(journal: &Journal) -> Vec<String> {
    let mut flaky = BTreeSet::new();
    let mut first_scores = HashMap::new();
    for trial in &journal.trials {
        let changes = changes_by_item(&trial.nodes);
        for (item, score) in &trial.scores {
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
