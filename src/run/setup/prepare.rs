//! All that is set up and checked before anything is spent: the seed, its items and the judges.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::panel::Judges;
use super::sandbox::Commands;
use crate::run::error::Error;

use super::snapshots::{TaskSnapshots, require_shared};
use super::tools;
use crate::experiment::Experiment;
use crate::graph::arm::Arm;
use crate::graph::schedule::Scheduler;
use crate::job::files::{Findings, Globs, Seed, git, select_items, unpack_builtin};
use crate::llm::meter::Keys;
use crate::model::{
    Confinement, CorpusCounts, Fields, Hash, Header, ItemId, Micros, RelPath, Row, RowSettings,
    Settings, StoredTasks, TrialId, text_to_os,
};
use crate::score::lint::{Checker, Survey};
use crate::score::{BehaviourCheck, ChangePolicy, Lint, Panel, Scorer, TaskCheck};
use crate::workspace::process::{Cancel, Scratch, reserve_files};

use crate::store::RunFolder;
use crate::workspace::{self, Tasks, TempTree, WorkspaceFactory, WorkspaceSetup};

/// A child's pipes and exit notice, and both ends of its requests' connections, with room to spare.
const FILES_PER_SLOT: u64 = 10;
const FILES_BESIDE: u64 = 48;

/// The items, workspaces and judges of a session, ready for use.
pub struct Prepared {
    /// Each with its findings in the seed.
    pub items: Findings<ItemId>,
    /// In the same order. Empty where the items are files.
    pub(in crate::run) rows: Arc<[Row]>,
    pub(in crate::run) row_settings: Option<RowSettings>,
    pub workspaces: Arc<WorkspaceFactory>,
    pub panel: Panel,
    pub(in crate::run) scorer: Option<Arc<dyn Scorer>>,
    pub(in crate::run) lint: Option<Arc<Lint>>,
    pub(in crate::run) arms: Vec<Arm>,
    pub(in crate::run) keys: Keys,
    pub(in crate::run) scratch: Arc<Scratch>,
    pub(in crate::run) cancel: Cancel,
    pub(in crate::run) tasks: Option<Arc<Tasks>>,
    pub(in crate::run) behaviour: Option<Arc<BehaviourCheck>>,
    pub(in crate::run) task_check: Option<Arc<TaskCheck>>,
    /// How long the checker took over the seed.
    pub(in crate::run) seed_check: Micros,
    /// The user's own tree.
    pub(in crate::run) origin: Option<PathBuf>,
    /// Why git could not say which files it tracks.
    pub(in crate::run) git_failure: Option<String>,
    /// `None` if no command of the user's or a model's can start.
    pub(in crate::run) confinement: Option<Confinement>,
}

/// Where the items come from.
enum Items {
    Files(Vec<RelPath>),
    Rows(Arc<[Row]>),
    /// With the folder whose objects hold their trees.
    Tasks(Arc<[Row]>, StoredTasks, RunFolder),
}

/// What a session is prepared for.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// No arm will run.
    Judge,
    /// With the run folder, unless the run is only planned.
    Run(Option<&'a Path>),
}

impl Prepared {
    /// Takes the seed and checks it. This spends nothing and needs no agent.
    pub fn from_corpus(
        experiment: &Experiment,
        purpose: Purpose,
        cancel: &Cancel,
    ) -> Result<Self, Error> {
        let settings = &experiment.settings;
        let (arms, out) = match purpose {
            Purpose::Judge => (Vec::new(), None),
            Purpose::Run(out) => (restore_arms(settings)?, out),
        };
        let folders = experiment.corpus.iter().chain([&experiment.base]);
        let commands = Commands {
            settings,
            sandbox: &experiment.sandbox,
            arms: &arms,
            out,
            folders: folders.map(PathBuf::as_path).collect(),
        };
        let (scratch, confinement) = commands.scratch()?;
        let scratch = Arc::new(scratch);
        let (root, tracked) = match &experiment.corpus {
            Some(root) => (root.clone(), git::tracked(root)),
            None => {
                let root = scratch.new_dir()?;
                if settings.rows.is_none() {
                    unpack_builtin(&root)?;
                }
                (root, Ok(Vec::new()))
            }
        };
        tracing::info!(root = %root.display(), "taking the seed");
        let known = tracked.as_deref().unwrap_or_default();
        let seed = Seed::scan(&root, &settings.corpus.ignore, known)?;
        let sources = experiment.tasks.iter().flat_map(|tasks| &tasks.all);
        let origins: Vec<_> = sources
            .map(|source| &source.folder)
            .chain(&experiment.corpus)
            .collect();
        require_shared(&settings.corpus, &origins)?;
        let items = match (&experiment.tasks, &settings.rows) {
            (Some(sources), _) => {
                let tree_store = RunFolder::at(scratch.new_dir()?);
                let snapshots = TaskSnapshots {
                    sources,
                    corpus: &settings.corpus,
                    tree_store: &tree_store,
                    keys: &Keys::from_settings(settings),
                    scratch: &scratch,
                    cancel,
                };
                Items::Tasks(
                    experiment.rows.clone(),
                    snapshots.all(&experiment.rows)?,
                    tree_store,
                )
            }
            (None, Some(_)) => Items::Rows(experiment.rows.clone()),
            (None, None) => Items::Files(select_items(&seed.manifest, &root, &settings.corpus)?),
        };
        tools::require_checker(settings)?;
        let origin = experiment.corpus.as_ref().map(|root| root.canonicalize());
        Ok(Self {
            git_failure: tracked.err().map(|error| error.to_string()),
            confinement,
            ..Self::new(settings, &seed, items, origin.transpose()?, scratch, cancel)?
        })
    }

    /// The same for a stored run, whose tools must not have changed.
    pub(in crate::run) fn from_run(
        header: &Header,
        folder: &RunFolder,
        with_agents: bool,
        cancel: &Cancel,
    ) -> Result<Self, Error> {
        let settings = &header.settings;
        let arms = with_agents
            .then(|| restore_arms(settings))
            .transpose()?
            .unwrap_or_default();
        let cwd = header.cwd.as_deref().map(text_to_os);
        let commands = Commands {
            settings,
            sandbox: &header.sandbox,
            arms: &arms,
            out: Some(folder.path()),
            folders: cwd.iter().map(Path::new).collect(),
        };
        let (scratch, confinement) = commands.scratch()?;
        let scratch = Arc::new(scratch);
        tools::require_checker(settings)?;
        if with_agents {
            tools::require_workers(settings, &arms)?;
        }
        let versions = tools::versions(settings, with_agents, &scratch, cancel)?;
        tools::require_same(&header.tools, &versions)?;
        let seed = &folder.open_seed(header.fingerprint)?;
        let files = header
            .items
            .iter()
            .filter_map(|(item, _)| RelPath::from_id(item));
        let rows = folder.rows(header)?.into();
        let items = match (&header.tasks, &settings.rows) {
            (Some(tasks), _) => Items::Tasks(rows, tasks.clone(), folder.clone()),
            (None, Some(_)) => Items::Rows(rows),
            (None, None) => Items::Files(files.collect()),
        };
        let bases = header.tasks.iter().flat_map(|tasks| &tasks.bases);
        let origins = bases.flat_map(|base| &base.origin).chain(&header.origin);
        let origins: Vec<PathBuf> = origins.map(|text| text_to_os(text).into()).collect();
        require_shared(&settings.corpus, &Vec::from_iter(&origins))?;
        let origin = header.origin.as_deref().map(|text| text_to_os(text).into());
        Ok(Self {
            confinement,
            ..Self::new(settings, seed, items, origin, scratch, cancel)?
        })
    }

    fn new(
        settings: &Settings,
        seed: &Seed,
        items: Items,
        origin: Option<PathBuf>,
        scratch: Arc<Scratch>,
        cancel: &Cancel,
    ) -> Result<Self, Error> {
        let judging = &settings.judge;
        let mut corpus = settings.corpus.clone();
        let litter = settings
            .presets()
            .flat_map(|(preset, _)| preset.litter.clone());
        corpus.ignore.extend(litter);
        let (items, rows, tasks) = match items {
            Items::Files(files) => (files, Arc::default(), None),
            Items::Rows(rows) => (Vec::new(), rows, None),
            Items::Tasks(rows, stored, tree_store) => {
                let tasks = Tasks::new(
                    stored,
                    tree_store,
                    std::mem::take(&mut corpus),
                    &scratch,
                    cancel,
                );
                (Vec::new(), rows, Some(Arc::new(tasks)))
            }
        };
        let workspace_setup = WorkspaceSetup {
            origin: origin.as_deref(),
            ignore: &corpus.ignore,
            share: &corpus.share,
            setup: corpus.setup.as_deref(),
            wrap: &corpus.wrap,
            has_repository: false,
        };
        let temp_tree = TempTree::new(&scratch).map_err(workspace::Error::Scratch)?;
        let manifest = seed.copy_to(&temp_tree.0)?.manifest;
        let mut workspaces =
            WorkspaceFactory::new(temp_tree, manifest, &workspace_setup, &scratch, cancel)?;
        workspaces.try_wrap(&Fields::new(), cancel)?;

        let mut checker = judging
            .checker
            .as_ref()
            .map(|checker| Checker::new(checker, &scratch, cancel));
        let survey = match &mut checker {
            Some(checker) => Survey::take(checker, &workspaces, &items)?,
            None => Survey::without_checker(items),
        };
        workspaces.ignore(&survey.litter)?;
        let workspaces = Arc::new(workspaces);

        let lint = checker.map(|checker| {
            Arc::new(Lint::new(
                checker,
                &survey.findings,
                judging.allow_suppressions,
                &workspaces,
            ))
        });
        let judges = Judges::new(
            settings,
            lint.as_ref(),
            &workspaces,
            tasks.as_ref(),
            &scratch,
            cancel,
        )?;
        let files = survey
            .findings
            .iter()
            .map(|(file, count)| (file.id(), count));
        let all_items = files
            .chain(rows.iter().map(|row: &Row| (row.id.clone(), None)))
            .collect();
        let change_policy = ChangePolicy {
            findings: survey.findings.clone(),
            may_change: Globs::new(&judging.may_change)?,
            workspaces: workspaces.clone(),
        };
        Ok(Self {
            items: all_items,
            rows,
            row_settings: settings.rows.clone(),
            workspaces,
            panel: Panel {
                change_policy,
                judges: judges.all,
            },
            tasks,
            task_check: judges.of_tasks,
            scorer: judges.scorer,
            lint,
            arms: restore_arms(settings)?,
            keys: Keys::from_settings(settings),
            scratch,
            cancel: cancel.clone(),
            behaviour: judges.behaviour,
            seed_check: survey.took,
            origin,
            git_failure: None,
            confinement: None,
        })
    }

    pub(in crate::run) fn model_judge(&self) -> Option<&crate::model::ModelJudge> {
        match self.row_settings.as_ref()?.scoring.as_ref()? {
            crate::model::Scoring::Model(judge) => Some(judge),
            _ => None,
        }
    }

    /// Shows the scorer those of a stored run's marks that are not to be paid for again.
    pub(in crate::run) fn remember(
        &self,
        journal: &crate::model::Journal,
        is_kept: fn(&crate::model::Score) -> bool,
    ) {
        let scores = journal
            .trials
            .iter()
            .flat_map(|trial| trial.scores.values());
        for (scorer, score) in self
            .scorer
            .iter()
            .cycle()
            .zip(scores.filter(|score| is_kept(score)))
        {
            scorer.remember(score);
        }
    }

    pub(in crate::run) fn row(&self, item: &ItemId) -> &Row {
        let index = self.rows.binary_search_by(|row| row.id.cmp(item));
        &self.rows[index.expect("a run's items are its rows")]
    }

    pub fn has_rows(&self) -> bool {
        self.row_settings.is_some()
    }

    /// For tasks, it covers their workspaces and overlays too.
    pub(in crate::run) fn rows_fingerprint(&self) -> Hash {
        let of_rows = crate::job::table::fingerprint(&self.rows);
        let with = |tasks: &Arc<Tasks>| Hash::of_parts([of_rows.0, tasks.stored.fingerprint().0]);
        self.tasks.as_ref().map_or(of_rows, with)
    }

    pub fn corpus(&self) -> CorpusCounts {
        let rows = self.has_rows().then(|| self.rows_fingerprint());
        CorpusCounts::new(
            self.workspaces.seed.manifest.fingerprint(),
            rows,
            &self.items.0,
        )
    }

    /// A trial's scheduler, in which each row starts with its visible columns.
    pub(in crate::run) fn scheduler<'a>(
        &'a self,
        items: &'a [ItemId],
        trial: TrialId,
    ) -> Result<Scheduler<'a>, Error> {
        let arm = &self.arms[trial.arm];
        let first_state = |index: usize| match &self.row_settings {
            Some(settings) => settings.visible(self.row(&items[index])),
            None => Fields::new(),
        };
        Ok(Scheduler::with_states(
            &arm.graph,
            items,
            arm.schedule,
            trial.cap as usize,
            first_state,
        )?)
    }

    pub(in crate::run) fn reserve_files(&self, settings: &Settings) -> Result<(), Error> {
        let cap = settings.caps.iter().max().map_or(1, |cap| u64::from(*cap));
        let mut nodes = self.arms.iter().flat_map(|arm| arm.graph.all_nodes());
        let slots = if nodes.any(|node| node.fans_out()) {
            cap
        } else {
            cap.min(self.items.0.len() as u64)
        };
        reserve_files(FILES_BESIDE + slots * FILES_PER_SLOT).map_err(|limit| {
            let most = limit.saturating_sub(FILES_BESIDE) / FILES_PER_SLOT;
            Error::CannotStart(format!(
                "cap {cap} needs more open files than the limit of {limit} allows. \
                 Raise it with `ulimit -n`, or use a cap of at most {most}"
            ))
        })
    }
}

fn restore_arms(settings: &Settings) -> Result<Vec<Arm>, Error> {
    Ok(settings
        .arms
        .iter()
        .map(Arm::restore)
        .collect::<Result<_, _>>()?)
}
