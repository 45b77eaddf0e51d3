//! The paths that a session's commands cannot read.

use std::collections::{BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use crate::model::{MARKER, SandboxSettings, text_to_os};
use crate::run::error::Error;
use crate::workspace::process::Policy;

/// From the home folder.
const CREDENTIALS: &str = "\
    .ssh .aws .azure .gnupg .kube .oci .password-store .netrc .git-credentials .pypirc .pgpass .my.cnf \
    .s3cfg .boto .vault-token .databrickscfg .kaggle .docker/config.json .gem/credentials \
    .cargo/credentials .cargo/credentials.toml .terraform.d/credentials.tfrc.json \
    .config/gh .config/glab-cli .config/gcloud .config/git/credentials .config/op .config/rclone \
    .config/github-copilot .local/share/keyrings Library/Keychains \
    .cache/huggingface/token .cache/huggingface/stored_tokens .huggingface/token \
    .claude/.credentials.json .claude.json .codex/auth.json .gemini/oauth_creds.json .gemini/.env \
    .mozilla .config/google-chrome .config/chromium .bash_history .zsh_history";
/// Each names a file of credentials that lies elsewhere.
const CREDENTIAL_VARIABLES: [&str; 4] = [
    "AWS_SHARED_CREDENTIALS_FILE",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "KUBECONFIG",
    "NETRC",
];
/// The search for earlier runs looks into no more folders than this, the nearest first.
const MOST_SEARCHED: usize = 2000;

fn children(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

fn credentials(home: &Path) -> impl Iterator<Item = PathBuf> {
    let usual = CREDENTIALS.split_whitespace().map(|name| home.join(name));
    // Without a token it only names registries, which npm needs.
    let npm = Some(home.join(".npmrc")).filter(|path| {
        fs::read_to_string(path)
            .is_ok_and(|text| text.contains("_auth") || text.contains("_password"))
    });
    let named = CREDENTIAL_VARIABLES
        .into_iter()
        .filter_map(std::env::var_os)
        .map(PathBuf::from);
    usual
        .chain(npm)
        .chain(named)
        .filter_map(|path| path.canonicalize().ok())
}

/// Libraries look for these in a project's folder and in each one above.
fn dotenv_files(folders: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    let is_dotenv = |entry: &fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_sample = [".example", ".sample", ".template"]
            .iter()
            .any(|end| name.ends_with(end));
        (name == ".env" || name == ".envrc" || name.starts_with(".env.") && !is_sample)
            && entry.path().is_file()
    };
    let above = BTreeSet::from_iter(folders.iter().flat_map(|folder| folder.ancestors()));
    above
        .into_iter()
        .flat_map(children)
        .filter(is_dotenv)
        .map(|entry| entry.path())
}

/// Each holds its rows, with their answers.
fn run_folders(folders: &[PathBuf]) -> Vec<PathBuf> {
    let is_searched = |entry: &fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_built = ["node_modules", "target", "venv", "__pycache__"].contains(&name.as_str());
        entry.file_type().is_ok_and(|kind| kind.is_dir()) && !name.starts_with('.') && !is_built
    };
    let mut waiting = VecDeque::from(folders.to_vec());
    let mut searched = BTreeSet::new();
    let mut found = Vec::new();
    while let Some(folder) = waiting
        .pop_front()
        .filter(|_| searched.len() < MOST_SEARCHED)
    {
        if searched.insert(folder.clone()) {
            let inside = children(&folder)
                .filter(is_searched)
                .map(|entry| entry.path());
            let (runs, others): (Vec<_>, Vec<_>) =
                inside.partition(|path| path.join(MARKER).exists());
            found.extend(runs);
            waiting.extend(others);
        }
    }
    found
}

/// The repositories above a path, whose history may hold a copy of it.
fn repositories(path: &Path) -> impl Iterator<Item = PathBuf> {
    let found = path.ancestors().map(|folder| folder.join(".git"));
    // In a worktree or a submodule, this is a file that names the real folder.
    let real = |git: PathBuf| match fs::read_to_string(&git) {
        Ok(text) => {
            let named = git.with_file_name(text.trim().strip_prefix("gitdir: ")?);
            let common = fs::read_to_string(named.join("commondir")).unwrap_or_default();
            named.join(common.trim()).canonicalize().ok()
        }
        Err(_) => git.canonicalize().ok(),
    };
    found.filter_map(real)
}

fn real(path: &Path) -> Option<PathBuf> {
    Some(crate::workspace::resolved(&std::path::absolute(path).ok()?))
}

/// `out` is the run folder. Earlier runs are searched for near it, and near the user's `folders`.
/// Without those only ShellCheck will run, which is not worth the search.
pub fn policy(
    settings: &SandboxSettings,
    out: Option<&Path>,
    folders: Option<&[&Path]>,
) -> Result<Policy, Error> {
    let home = std::env::home_dir()
        .and_then(|home| real(&home))
        .unwrap_or("/nonexistent".into());
    let expand = |text: &String| {
        let path = PathBuf::from(text_to_os(text));
        real(
            &path
                .strip_prefix("~")
                .map_or(path.clone(), |rest| home.join(rest)),
        )
    };
    let all = |texts: &[String]| Vec::from_iter(texts.iter().filter_map(expand));
    let write = all(&settings.write);
    // A rule needs something to hold on to.
    for path in write.iter().filter(|path| !path.exists()) {
        let made = match path.parent().filter(|_| path.extension().is_some()) {
            Some(folder) => fs::create_dir_all(folder).and_then(|()| fs::write(path, "")),
            None => fs::create_dir_all(path),
        };
        made.map_err(|why| {
            Error::CannotStart(format!(
                "`[sandbox] write` names {}, which cannot be made: {why}",
                path.display()
            ))
        })?;
    }
    let mut hide = all(&settings.hide);
    let parents: BTreeSet<_> = hide.iter().filter_map(|path| path.parent()).collect();
    let repositories: Vec<_> = parents.into_iter().flat_map(repositories).collect();
    hide.extend(repositories);
    let out = out.and_then(real);
    if let Some(folders) = folders {
        let near = folders
            .iter()
            .copied()
            .chain([Path::new(".")])
            .chain(out.as_deref().and_then(Path::parent));
        let near: Vec<_> = near.filter_map(real).collect();
        hide.extend(run_folders(&near));
        hide.extend(
            dotenv_files(&near)
                .filter_map(|path| real(&path))
                .filter(|path| !write.contains(path)),
        );
    }
    // Whoever opens a tool's folder to it means the tool's token too.
    let is_opened = |path: &PathBuf| {
        write
            .iter()
            .any(|opened| path.starts_with(opened) && !home.starts_with(opened))
    };
    hide.extend(credentials(&home).filter(|path| !is_opened(path)));
    hide.extend(out);
    Ok(Policy {
        read: all(&settings.read),
        hide: Vec::from_iter(BTreeSet::from_iter(hide)),
        write,
    })
}
