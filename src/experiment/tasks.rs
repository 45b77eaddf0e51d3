//! An experiment's tasks, and what sets up any workspace: `setup`, `share` and `wrap`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::error::{Error, invalid};
use super::file::{CorpusFile, JudgeFile};
use super::values::Argv;
use crate::config::{nearest, portable_path, render, variables};
use crate::graph::arm::{Arm, Node, Work};
use crate::model::{CorpusSettings, RelPath, Row, RowSettings, TaskSettings};

/// What the templates of `wrap` see beside a task's row.
const WRAP_VARIABLES: [&str; 2] = ["workspace", "scratch"];

/// Where a task's files lie on this machine.
#[derive(Clone, Debug)]
pub struct TaskSource {
    pub folder: PathBuf,
    pub revision: Option<String>,
    pub setup: Option<Vec<String>>,
    pub overlay: Option<PathBuf>,
}

/// The folders of all of an experiment's tasks.
#[derive(Clone, Debug, Default)]
pub struct TaskSources {
    /// One for each row.
    pub all: Vec<TaskSource>,
    /// Files and folders that hold answers, and that are left out if they lie in a workspace.
    pub secrets: Vec<PathBuf>,
}

pub fn settings(corpus: &CorpusFile, judge: &JudgeFile) -> Result<Option<TaskSettings>, Error> {
    let Some(workspace) = corpus.workspace.clone() else {
        let given = [
            ("revision", corpus.revision.is_some()),
            ("overlay", judge.overlay.is_some()),
            ("recheck", judge.recheck.is_some()),
        ];
        return match given.iter().find(|(_, is_given)| *is_given) {
            Some((key, _)) => invalid(format!(
                "`{key}` is for tasks. Name each one's folder with `[corpus] workspace`"
            )),
            None => Ok(None),
        };
    };
    if corpus.root.is_some() {
        return invalid("[corpus] has both `root` and `workspace`. For tasks, keep `workspace`");
    }
    if judge.overlay.is_some() && judge.check.is_none() {
        return invalid("`overlay` is there for a check to run. Add `[judge] check`");
    }
    if judge.check.is_some() && corpus.may_change.is_none() {
        return invalid(
            "tasks need `may_change`, or an arm could earn its score by editing a test. Add a line \
             such as `may_change = [\"src/**\"]` under [corpus], or `may_change = [\"**\"]` to \
             allow everything",
        );
    }
    Ok(Some(TaskSettings {
        workspace,
        revision: corpus.revision.clone(),
        overlay: judge.overlay.clone(),
        may_change: corpus.may_change.clone().map(|globs| globs.0),
        recheck: judge.recheck != Some(false),
    }))
}

/// Fills in `setup`, `share` and `wrap`. `base` is the experiment's folder.
pub fn set_up(settings: &mut CorpusSettings, file: &CorpusFile, base: &Path) -> Result<(), Error> {
    let here = base.join(".").canonicalize().unwrap_or_default();
    let here = here.to_string_lossy();
    let fill = |word: &String| word.replace("{{ here }}", &here).replace("{{here}}", &here);
    let filled = |argv: &Option<Argv>| {
        argv.as_ref()
            .map(|words| words.0.iter().map(fill).collect())
    };
    settings.setup = filled(&file.setup);
    settings.wrap = filled(&file.wrap).unwrap_or_default();
    for folder in file.share.iter().flatten() {
        let path = folder.replace('\\', "/");
        let path = path.trim_start_matches("./").trim_end_matches('/');
        let path = RelPath::try_from(path.to_owned()).map_err(|_| {
            Error::Invalid(format!(
                "`share` lists folders inside the workspace, such as \".venv\", and not {folder:?}"
            ))
        })?;
        settings
            .ignore
            .push(format!("/{}", globset::escape(path.as_str())));
        settings.share.push(path);
    }
    Ok(())
}

fn variables_of<'a>(
    key: &str,
    templates: impl IntoIterator<Item = &'a String>,
) -> Result<Vec<String>, Error> {
    let mut names = Vec::new();
    for template in templates {
        let refuse = |(why, _)| Error::Invalid(format!("`{key}` is not a valid template: {why}"));
        names.extend(variables(template).map_err(refuse)?);
    }
    Ok(names)
}

/// The columns that the templates of tasks read. Without tasks, they may read none.
pub fn columns(corpus: &CorpusSettings, rows: Option<&RowSettings>) -> Result<Vec<String>, Error> {
    let mut names = variables_of("wrap", &corpus.wrap)?;
    names.retain(|name| !WRAP_VARIABLES.contains(&name.as_str()));
    if let Some(name) = names
        .iter()
        .find(|name| rows.is_some_and(|settings| settings.is_hidden(name)))
    {
        return invalid(format!(
            "`wrap` reads `{name}`, a hidden column that only the judge may see"
        ));
    }
    names.extend(variables_of("setup", corpus.setup.iter().flatten())?);
    let Some(task) = rows.and_then(|rows| rows.task.as_ref()) else {
        return match names.first() {
            Some(name) => invalid(format!(
                "`setup` or `wrap` has the unknown variable `{name}`; {}",
                nearest(name, WRAP_VARIABLES.into_iter().chain(["here"]))
            )),
            None => Ok(names),
        };
    };
    names.extend(variables_of("workspace", [&task.workspace])?);
    names.extend(variables_of("revision", &task.revision)?);
    names.extend(variables_of("overlay", &task.overlay)?);
    names.retain(|name| name != "item");
    Ok(names)
}

/// A corpus-scope node has no task's workspace, so an agent there would be paid to edit nothing.
pub fn check_arms(arms: &[&Arm]) -> Result<(), Error> {
    for arm in arms {
        let edits_all = |node: &&Arc<Node>| {
            node.corpus_bit.is_some() && !node.read_only && matches!(node.work, Work::Agent { .. })
        };
        if let Some(node) = arm.graph.all_nodes().into_iter().find(edits_all) {
            return invalid(format!(
                "the node `{}` of the arm {} has `scope = \"corpus\"`, so it cannot reach any task's \
                 files. Remove that, or add `read_only = true`",
                node.name, arm.name
            ));
        }
    }
    Ok(())
}

impl TaskSources {
    /// `base` is the experiment's folder, and `file` holds the rows.
    /// A sample has `left_out` the others, whose hidden tests must stay hidden too.
    pub fn new(
        task: &TaskSettings,
        corpus: &CorpusSettings,
        [rows, left_out]: [&[Row]; 2],
        base: &Path,
        file: &Path,
    ) -> Result<Self, Error> {
        let of_row = |row: &Row| {
            let source = TaskSource::new(task, corpus, row, base);
            source.map_err(|why| Error::Invalid(format!("the task `{}`: {why}", row.id)))
        };
        let all: Vec<_> = rows.iter().map(of_row).collect::<Result<_, _>>()?;
        let others = left_out.iter().filter_map(|row| of_row(row).ok());
        let overlays = all
            .iter()
            .cloned()
            .chain(others)
            .filter_map(|source| source.overlay);
        let secrets = overlays.chain(file.canonicalize().ok()).collect();
        Ok(Self { all, secrets })
    }

    /// What no arm may read. A folder that tasks take an old revision of holds their solutions.
    pub fn answers(&self) -> impl Iterator<Item = PathBuf> {
        let revised = self.all.iter().filter(|source| source.revision.is_some());
        let repositories = revised.map(|source| source.folder.join(".git"));
        self.secrets.iter().cloned().chain(repositories)
    }
}

/// Whether the cells in a path add a step upwards, or make it absolute.
fn is_led_out(template: &str, filled: &str) -> bool {
    let steps_up = |path: &str| path.split(['/', '\\']).filter(|part| *part == "..").count();
    let is_absolute = |path: &str| path.starts_with(['/', '\\']);
    steps_up(filled) > steps_up(template) || is_absolute(filled) && !is_absolute(template)
}

impl TaskSource {
    fn new(
        task: &TaskSettings,
        corpus: &CorpusSettings,
        row: &Row,
        base: &Path,
    ) -> Result<Self, String> {
        let mut view = row.columns.clone();
        view.entry("item").or_insert(row.id.as_str().into());
        // An empty cell would turn `repos/{{ repo }}` into the folder of all the repositories.
        view.retain(|_, cell| {
            !cell.is_null() && cell.as_str().is_none_or(|text| !text.trim().is_empty())
        });
        for text in view.values_mut().filter(|cell| cell.is_string()) {
            *text = text.as_str().map(str::trim).into();
        }
        let text = |key, template: &String| {
            let empty =
                |why| format!("its `{key}` cannot be filled in, as when a cell is empty: {why}");
            render(template, &view).map_err(empty)
        };
        let folder = |key, template| {
            let filled = text(key, template)?;
            if is_led_out(template, &filled) {
                return Err(format!(
                    "a cell leads its {key} out of its folder, to {filled}. Put only names in that cell, and the rest of the path in `{key}`"
                ));
            }
            let path = base.join(".").join(portable_path(&filled));
            let real = path.canonicalize().ok().filter(|real| real.is_dir());
            real.ok_or(format!(
                "its {key} {} is not a folder",
                path.components().collect::<PathBuf>().display()
            ))
        };
        let words = |words: &Vec<String>| words.iter().map(|word| text("setup", word)).collect();
        let source = Self {
            folder: folder("workspace", &task.workspace)?,
            revision: task
                .revision
                .as_ref()
                .map(|template| text("revision", template))
                .transpose()?,
            setup: corpus.setup.as_ref().map(words).transpose()?,
            overlay: task
                .overlay
                .as_ref()
                .map(|template| folder("overlay", template))
                .transpose()?,
        };
        match &source.overlay {
            Some(overlay) if source.folder.starts_with(overlay) => {
                Err("its overlay holds its workspace, so the arm would see it".into())
            }
            _ => Ok(source),
        }
    }
}
