//! What git knows of a corpus, and what it must not be told.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::model::RelPath;

/// Git sets these for a hook. A child that inherited them would work on the user's own repository.
pub const REPOSITORY_VARIABLES: [&str; 14] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Git in `dir`, on the repository that holds that folder.
pub fn command(dir: &Path) -> Command {
    let mut git = Command::new("git");
    for name in REPOSITORY_VARIABLES {
        git.env_remove(name);
    }
    // The repository's own settings could name a program to run.
    git.args(["-c", "core.fsmonitor=false", "-c", "safe.directory=*"]);
    git.current_dir(dir).stdin(Stdio::null());
    git
}

/// The files below `root` that git tracks. Outside a repository there are none.
pub fn tracked(root: &Path) -> io::Result<Vec<RelPath>> {
    let real = root.canonicalize()?;
    if !real.ancestors().any(|dir| dir.join(".git").exists()) {
        return Ok(Vec::new());
    }
    list(command(root).args(["ls-files", "-z", "--recurse-submodules"]))
}

fn output(git: &mut Command) -> io::Result<Vec<u8>> {
    let output = git.output()?;
    if !output.status.success() {
        let why = String::from_utf8_lossy(output.stderr.trim_ascii());
        return Err(io::Error::other(why));
    }
    Ok(output.stdout)
}

fn line(git: &mut Command) -> io::Result<OsString> {
    let text = output(git)?;
    Ok(OsStr::from_bytes(text.strip_suffix(b"\n").unwrap_or(&text)).to_owned())
}

fn list(git: &mut Command) -> io::Result<Vec<RelPath>> {
    let listed = output(git)?;
    let names = listed.split(|byte| *byte == 0);
    Ok(names
        .filter(|name| !name.is_empty())
        .map(|name| RelPath::walked(OsStr::from_bytes(name)))
        .collect())
}

/// Writes `folder` as it was at `revision` into `to`, and lists its files.
/// The index that this needs lies beside `to`, so the user's repository is only read.
pub fn export(folder: &Path, revision: &str, to: &Path) -> io::Result<Vec<RelPath>> {
    let ask = |question: &[&str]| line(command(folder).arg("rev-parse").args(question));
    let repository = ask(&["--absolute-git-dir"])?;
    let commit = format!("{revision}^{{commit}}");
    let mut tree = ask(&["--verify", "--end-of-options", &commit])?;
    tree.extend([":".into(), ask(&["--show-prefix"])?]);
    std::fs::create_dir_all(to)?;
    let git = || {
        let mut git = command(to);
        for setting in [
            "sparseCheckout=false",
            "splitIndex=false",
            "hooksPath=/dev/null",
        ] {
            git.args(["-c", &format!("core.{setting}")]);
        }
        git.env("GIT_DIR", &repository)
            .env("GIT_WORK_TREE", to)
            .env("GIT_INDEX_FILE", to.with_file_name("index"));
        git
    };
    output(git().arg("read-tree").arg(tree))?;
    output(git().args(["checkout-index", "--all"]))?;
    list(git().args(["ls-files", "-z"]))
}

/// Makes `root` a repository with one commit, which is the same on any day and any machine.
/// `excluded` are folders that will be put there later, and that git is to pass over.
pub fn init(root: &Path, excluded: &[RelPath]) -> io::Result<()> {
    let steps: [&[&str]; 7] = [
        &["init", "--quiet", "--template=", "--initial-branch=main"],
        &["config", "user.name", "routebench"],
        &["config", "user.email", "routebench@invalid"],
        // A copy's files have other inodes, and would all be read again by the first `git status`.
        &["config", "core.checkStat", "minimal"],
        &["config", "core.trustctime", "false"],
        // Files above this size go straight into one pack, which is quick to copy.
        &["-c", "core.bigFileThreshold=0", "add", "--all", "--force"],
        &[
            "-c",
            "gc.auto=0",
            "-c",
            "maintenance.auto=false",
            "commit",
            "--quiet",
            "--allow-empty",
            "--message=Start",
        ],
    ];
    for step in steps {
        let mut git = command(root);
        git.env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{role}_DATE"), "2000-01-01T00:00:00Z");
            git.env_remove(format!("GIT_{role}_NAME"))
                .env_remove(format!("GIT_{role}_EMAIL"));
        }
        output(git.args(step))?;
    }
    let lines: String = excluded
        .iter()
        .map(|folder| format!("/{folder}\n"))
        .collect();
    std::fs::create_dir_all(root.join(".git/info"))?;
    std::fs::write(root.join(".git/info/exclude"), lines)
}
