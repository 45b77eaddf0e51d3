//! Choosing the judges of an experiment.

use std::sync::Arc;

use crate::model::{Scoring, Settings};
use crate::run::error::Error;
use crate::score::{
    BehaviourCheck, CheckCommand, Expectation, Judge, Lint, Permission, RowCheck, Scorer, TaskCheck,
};
use crate::workspace::process::{Cancel, Scratch};
use crate::workspace::{Tasks, WorkspaceFactory};

/// The judges and the scorer that an experiment's settings call for.
pub struct Judges {
    pub all: Vec<Arc<dyn Judge>>,
    /// `None` if nothing scores the rows.
    pub scorer: Option<Arc<dyn Scorer>>,
    /// Those that are tried on the untouched files before a run.
    pub behaviour: Option<Arc<BehaviourCheck>>,
    pub of_tasks: Option<Arc<TaskCheck>>,
}

impl Judges {
    pub fn new(
        settings: &Settings,
        lint: Option<&Arc<Lint>>,
        workspaces: &Arc<WorkspaceFactory>,
        tasks: Option<&Arc<Tasks>>,
        scratch: &Arc<Scratch>,
        cancel: &Cancel,
    ) -> Result<Self, Error> {
        let timeout = settings.judge.behaviour_timeout.into();
        let behaviour = settings.judge.behaviour.clone().map(|command| {
            Arc::new(BehaviourCheck {
                command,
                timeout,
                workspaces: workspaces.clone(),
                scratch: scratch.clone(),
                cancel: cancel.clone(),
            })
        });
        let mut all: Vec<Arc<dyn Judge>> = Vec::new();
        let mut scorer: Option<Arc<dyn Scorer>> = None;
        let mut of_tasks = None;
        all.extend(lint.cloned().map(|judge| judge as _));
        all.extend(behaviour.clone().map(|judge| judge as _));
        match settings.scoring().cloned() {
            None => {}
            Some(expect @ Scoring::Expect { .. }) => {
                scorer = Expectation::from_scoring(&expect)
                    .map(|expectation| Arc::new(expectation) as _);
            }
            Some(Scoring::Agreement(column)) => {
                scorer = Some(Arc::new(crate::score::Agreement { column }))
            }
            Some(Scoring::Model(judge)) => {
                let is_rehearsal = settings
                    .judge
                    .agent
                    .as_ref()
                    .is_some_and(|agent| agent.model == crate::model::Model::Offline);
                scorer = Some(Arc::new(crate::score::ModelScorer::new(
                    judge,
                    is_rehearsal,
                )?));
            }
            Some(Scoring::Check { run, here }) => {
                let command = CheckCommand {
                    run,
                    here,
                    pass_env: settings
                        .judge
                        .agent
                        .iter()
                        .flat_map(|agent| agent.pass_env.clone())
                        .collect(),
                    timeout,
                    scratch: scratch.clone(),
                    cancel: cancel.clone(),
                };
                match tasks.zip(settings.task()) {
                    None => {
                        scorer = Some(Arc::new(RowCheck {
                            command,
                            workspaces: workspaces.clone(),
                        }))
                    }
                    Some((tasks, task)) => {
                        of_tasks = Some(Arc::new(TaskCheck {
                            command,
                            tasks: tasks.clone(),
                            permission: Permission::new(task.may_change.as_deref())?,
                            recheck: task.recheck,
                            tried: Default::default(),
                        }))
                    }
                }
            }
        }
        Ok(Self {
            scorer: scorer.or(of_tasks.clone().map(|check| check as _)),
            all,
            behaviour,
            of_tasks,
        })
    }
}
