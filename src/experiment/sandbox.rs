//! `[sandbox]`, and what else an experiment keeps from its commands.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::error::{Error, invalid};
use crate::config::portable_path;
use crate::model::{SandboxSettings, bytes_to_text};

/// What the commands of arms, checks, checkers and set-ups may use.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SandboxFile {
    /// `false` lets them use all that you can.
    enabled: Option<bool>,
    /// Paths that they may write, beside the workspace and their private folders.
    #[serde(default)]
    write: Vec<String>,
    /// Paths that they may read, although they would be hidden.
    #[serde(default)]
    read: Vec<String>,
    /// Paths that they may not read, beside the rows, overlays, run folders and credential files.
    #[serde(default)]
    hide: Vec<String>,
    /// Variables that they all get, although they look like secrets.
    #[serde(default)]
    pass_env: Vec<String>,
}

fn text(path: PathBuf) -> String {
    bytes_to_text(path.as_os_str().as_encoded_bytes())
}

/// A path of the table as it means the same from anywhere. `base` is the experiment's folder.
pub fn anchored(path: &str, base: &Path) -> String {
    let path = match path.strip_prefix("$HOME").or(path.strip_prefix("${HOME}")) {
        Some(rest) => format!("~{rest}"),
        None => path.to_owned(),
    };
    let path = portable_path(&path);
    match path.starts_with("~") {
        true => text(path),
        false => text(base.join(".").canonicalize().unwrap_or_default().join(path)),
    }
}

/// `answers` are the files and folders from which an arm could copy.
pub fn resolve(
    file: SandboxFile,
    is_off: bool,
    base: &Path,
    answers: impl Iterator<Item = PathBuf>,
) -> Result<SandboxSettings, Error> {
    let all = |paths: &[String]| Vec::from_iter(paths.iter().map(|path| anchored(path, base)));
    // A slip here would leave the real path open.
    let is_missing = |path: &&String| {
        Some(anchored(path, base))
            .is_some_and(|path| !path.starts_with('~') && !Path::new(&path).exists())
    };
    if let Some(path) = file.hide.iter().find(is_missing) {
        return invalid(format!(
            "[sandbox] `hide` names {path:?}, which does not exist. Name a file or a folder, from the experiment's folder"
        ));
    }
    let answers = answers
        .filter_map(|path| path.canonicalize().ok())
        .map(text);
    Ok(SandboxSettings {
        is_off: is_off || file.enabled == Some(false),
        write: all(&file.write),
        read: all(&file.read),
        hide: Vec::from_iter(BTreeSet::from_iter(answers.chain(all(&file.hide)))),
        pass_env: file.pass_env,
    })
}
