//! Making the workspaces of one seed.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::copy::{TempTree, Workspace};
use super::error::Error;
use super::links::Links;
use super::search_paths::SearchPaths;
use super::template::{COARSEST_TICK, PathRewrites, Stamp, TreeTemplate};
use crate::config::render;
use crate::job::files::{Contents, Globs, Ignored, Manifest, Seed, apply, git};
use crate::model::{Change, Fields, FileKind, RelPath};
use crate::workspace::process::{Cancel, Process, Scratch, last_words};

const SETUP_TIMEOUT: Duration = Duration::from_secs(3600);

/// What each workspace has beside the seed.
#[derive(Default)]
pub struct WorkspaceSetup<'a> {
    /// Where the user's own tree lies, if that is known.
    pub origin: Option<&'a Path>,
    /// Patterns for new files that are no part of the work.
    pub ignore: &'a [String],
    pub share: &'a [RelPath],
    pub setup: Option<&'a [String]>,
    pub wrap: &'a [String],
    pub has_repository: bool,
}

/// Makes fresh copies of one seed.
pub struct WorkspaceFactory {
    /// A private copy, which nothing that a user or an agent does can change.
    pub seed: Seed,
    links: Links,
    pub search_paths: SearchPaths,
    seeded: Arc<Manifest>,
    /// What each workspace is a copy of: the seed, or a copy of that with its set-up.
    template: Arc<TreeTemplate>,
    patterns: Vec<String>,
    ignored: Arc<Ignored>,
    wrap: Vec<String>,
    _temp_trees: Vec<TempTree>,
    scratch: Arc<Scratch>,
}

fn scan(root: &Path, may_rewrite: impl Fn(&RelPath) -> bool) -> Result<Arc<TreeTemplate>, Error> {
    let rewrites = PathRewrites::new([(root.to_owned(), PathBuf::new())]);
    Ok(Arc::new(TreeTemplate::scan(root, rewrites, may_rewrite)?))
}

/// Makes any later write change a file's time, however coarsely that is read.
fn backdate(seed: &Seed) -> std::io::Result<()> {
    let then = SystemTime::now() - COARSEST_TICK;
    let files = seed.manifest.files.iter();
    let mut files = files.filter(|(_, entry)| entry.kind != FileKind::Link);
    files.try_for_each(|(path, _)| File::open(path.under(&seed.root))?.set_modified(then))
}

impl WorkspaceFactory {
    /// `temp_tree` holds the files of `manifest`, and belongs to the factory from now on.
    pub fn new(
        temp_tree: TempTree,
        manifest: Manifest,
        workspace_setup: &WorkspaceSetup,
        scratch: &Arc<Scratch>,
        cancel: &Cancel,
    ) -> Result<Self, Error> {
        let seed = Seed {
            root: temp_tree.0.clone(),
            manifest,
        };
        backdate(&seed)?;
        let mut workspaces = Self {
            links: Links::new(&seed, workspace_setup.origin)?,
            search_paths: SearchPaths::new(&seed, workspace_setup.origin, workspace_setup.share),
            seeded: Arc::new(seed.manifest.clone()),
            template: scan(&seed.root, |_| false)?,
            patterns: Vec::new(),
            ignored: Arc::default(),
            wrap: Vec::new(),
            _temp_trees: vec![temp_tree],
            scratch: scratch.clone(),
            seed,
        };
        workspaces.ignore(workspace_setup.ignore)?;
        if workspace_setup.has_repository
            || workspace_setup.setup.is_some()
            || !workspace_setup.share.is_empty()
        {
            workspaces.set_up(workspace_setup, cancel)?;
        }
        workspaces.wrap = workspace_setup.wrap.to_vec();
        Ok(workspaces)
    }

    fn set_up(&mut self, workspace_setup: &WorkspaceSetup, cancel: &Cancel) -> Result<(), Error> {
        let prepared = self.fresh()?;
        if workspace_setup.has_repository {
            git::init(&prepared.root, workspace_setup.share).map_err(Error::Git)?;
        }
        if let Some(origin) = workspace_setup.origin {
            let mut folders = workspace_setup.share.iter();
            folders.try_for_each(|folder| share(origin, folder, &prepared.root))?;
        }
        if let Some(setup) = workspace_setup.setup {
            tracing::info!("running the set-up");
            let mut process = Process::new(setup, &prepared.root, cancel);
            process.command.envs(prepared.environment.iter().cloned());
            self.must_succeed(process, "setup")?;
        }
        self.template = scan(&prepared.root, |_| true)?;
        self._temp_trees.push(prepared.temp_tree);
        Ok(())
    }

    /// `key` is the one of `[corpus]` that the command comes from.
    fn must_succeed(&self, mut process: Process, key: &'static str) -> Result<(), Error> {
        let cancel = process.cancel.clone();
        process.timeout = Some(SETUP_TIMEOUT);
        let why = match process.run(&self.scratch) {
            _ if cancel.is_cancelled() => return Err(Error::Interrupted),
            Ok(output) if output.code() == Some(0) => return Ok(()),
            Ok(output) => format!("it {} {}", output.describe(), last_words(&output.stdout)),
            Err(error) => format!("it cannot run: {error}"),
        };
        Err(Error::Command(key, why.trim().to_owned()))
    }

    /// A wrapper that cannot start would fail every node and check, and every item would score 0.
    pub fn try_wrap(&self, columns: &Fields, cancel: &Cancel) -> Result<(), Error> {
        if self.wrap.is_empty() {
            return Ok(());
        }
        let workspace = self.fresh_for(columns)?;
        self.must_succeed(workspace.process(&["true"], cancel), "wrap")
    }

    /// Takes new files that match these patterns for no part of the work.
    pub fn ignore(&mut self, patterns: &[String]) -> Result<(), Error> {
        self.patterns.extend_from_slice(patterns);
        let files = self.seed.manifest.files.keys();
        let patterns = Globs::new(&self.patterns)?;
        self.ignored = Arc::new(Ignored::new(&self.seed.root, files, patterns));
        Ok(())
    }

    pub fn fresh(&self) -> Result<Workspace, Error> {
        self.fresh_for(&Fields::new())
    }

    /// `columns` are what the wrapper's templates see of a task's row.
    pub fn fresh_for(&self, columns: &Fields) -> Result<Workspace, Error> {
        let temp_tree = TempTree::new(&self.scratch)?;
        let root = temp_tree.0.clone();
        let mut stamps = self.template.copy_to(&root, &root)?;
        for link in self.links.retarget(&root)? {
            if let Some(index) = self.template.index_of(link) {
                stamps[index] = Stamp::from_metadata(&fs::symlink_metadata(link.under(&root))?);
            }
        }
        let mut view = columns.clone();
        for (name, path) in [("workspace", &*root), ("scratch", self.scratch.root())] {
            view.insert(name.into(), path.to_string_lossy().into());
        }
        let wrap: Result<_, _> = self.wrap.iter().map(|word| render(word, &view)).collect();
        Ok(Workspace {
            environment: self.search_paths.under(&root),
            wrap: wrap.map_err(|why| Error::Command("wrap", why))?,
            seeded: self.seeded.clone(),
            ignored: self.ignored.clone(),
            template: self.template.clone(),
            stamps,
            root,
            temp_tree,
        })
    }

    /// A copy of the seed with these changes made.
    pub fn with<'a>(
        &self,
        changes: impl IntoIterator<Item = &'a Change>,
        contents: &Contents,
    ) -> Result<Workspace, Error> {
        let workspace = self.fresh()?;
        apply(&workspace.root, changes, contents)?;
        Ok(workspace)
    }

    /// The manifest of a tree that was made elsewhere.
    pub fn manifest_of(&self, root: &Path) -> Manifest {
        Manifest::of_workspace(root, &self.ignored)
    }

    /// Whether its workspaces cannot be made again without knowing where the user's tree lay.
    pub fn leads_to_origin(&self) -> bool {
        self.links.any_retargeted() || self.search_paths.any_retargeted()
    }
}

/// Where a virtual environment's scripts say that it lies. One that was copied with its project
/// still names the original, and its `pip` would install there.
fn former_places(environment: &Path) -> Vec<PathBuf> {
    let named_by = |script: fs::DirEntry| {
        let mut head = String::new();
        BufReader::new(File::open(script.path()).ok()?)
            .read_line(&mut head)
            .ok()?;
        let (place, _) = head.strip_prefix("#!")?.rsplit_once("/bin/python")?;
        let place = PathBuf::from(place);
        (place.is_absolute() && place.file_name() == environment.file_name()).then_some(place)
    };
    let scripts = fs::read_dir(environment.join("bin")).into_iter().flatten();
    scripts.flatten().filter_map(named_by).collect()
}

/// Copies one of the user's folders into the tree at `root`, if they have it.
fn share(origin: &Path, folder: &RelPath, root: &Path) -> Result<(), Error> {
    let Ok(real) = folder.under(origin).canonicalize() else {
        return Ok(());
    };
    let mut rewrites = vec![(origin.to_owned(), PathBuf::new())];
    for place in former_places(&real).into_iter().chain([real.clone()]) {
        let inside = folder.under(Path::new(""));
        let project = place.ancestors().nth(inside.components().count());
        let project =
            project.filter(|folder| place.ends_with(&inside) && folder.parent().is_some());
        rewrites.extend(project.map(|folder| (folder.to_owned(), PathBuf::new())));
        rewrites.push((place, inside));
    }
    let rewrites = PathRewrites::new(rewrites);
    let unreadable = |why| Error::Share(folder.clone(), why);
    let template = TreeTemplate::scan(&real, rewrites, |_| true).map_err(unreadable)?;
    template.copy_to(&folder.under(root), root)?;
    Ok(())
}
