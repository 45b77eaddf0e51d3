//! Folders that take the place of those which tools would write in the user's home.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::Policy;

/// The folder beside a workspace that holds them.
pub const PRIVATE: &str = "private";

/// Each variable, with its folder among the private ones.
const FRESH: [(&str, &str); 12] = [
    ("TMPDIR", "tmp"),
    ("XDG_CACHE_HOME", "cache"),
    ("XDG_STATE_HOME", "state"),
    ("CLAUDE_CODE_TMPDIR", "tmp"),
    ("CCACHE_DIR", "cache/ccache"),
    ("DSPY_CACHEDIR", "cache/dspy"),
    ("GOCACHE", "cache/go-build"),
    ("MPLCONFIGDIR", "cache/matplotlib"),
    ("npm_config_cache", "cache/npm"),
    ("PIP_CACHE_DIR", "cache/pip"),
    ("UV_CACHE_DIR", "cache/uv"),
    ("YARN_CACHE_FOLDER", "cache/yarn"),
];
/// These hold downloaded packages. The user's own is used where there is one, and only read.
const STORES: [(&str, &str); 2] = [("CARGO_HOME", ".cargo"), ("GOPATH", "go")];
/// Without these, a tool writes inside the workspace or the folders above.
const UNSET: [&str; 7] = [
    "CARGO_TARGET_DIR",
    "CARGO_BUILD_TARGET_DIR",
    "GOTMPDIR",
    "NPM_CONFIG_CACHE",
    "PYTHONPYCACHEPREFIX",
    "TEMP",
    "TMP",
];
/// Programs that are installed in the user's cache, and must still be found there.
const INSTALLED: [&str; 4] = ["ms-playwright", "node", "puppeteer", "pypoetry/virtualenvs"];

/// Links the new cache to the parts of the user's that the policy allows.
fn fill_cache(cache: &Path, home: &Path, policy: &Policy) -> io::Result<()> {
    let theirs = std::env::var_os("XDG_CACHE_HOME").map_or(home.join(".cache"), PathBuf::from);
    let Ok(theirs) = theirs.canonicalize() else {
        return fs::create_dir(cache);
    };
    if policy.write.iter().any(|path| theirs.starts_with(path)) {
        return symlink(theirs, cache);
    }
    fs::create_dir(cache)?;
    let allowed = policy.write.iter().chain(&policy.read);
    let allowed = allowed.filter_map(|path| path.strip_prefix(&theirs).ok());
    for part in allowed.chain(INSTALLED.map(Path::new)) {
        let link = cache.join(part);
        if theirs.join(part).exists() && !link.exists() {
            fs::create_dir_all(link.parent().unwrap_or(cache))?;
            symlink(theirs.join(part), link)?;
        }
    }
    Ok(())
}

/// Makes the folders under `private` if they are new. A variable without a value is to be unset.
pub fn private_variables(
    private: &Path,
    policy: &Policy,
) -> io::Result<Vec<(&'static str, Option<OsString>)>> {
    let home = std::env::home_dir().unwrap_or_default();
    fs::create_dir_all(private)?;
    // Whichever child comes first makes them, and a child may remove them.
    if fs::create_dir(private.join("tmp")).is_ok() {
        let _ = fill_cache(&private.join("cache"), &home, policy);
    }
    let is_allowed = |name: &str| {
        let theirs = std::env::var_os(name).and_then(|path| Path::new(&path).canonicalize().ok());
        theirs.is_some_and(|theirs| policy.write.iter().any(|path| theirs.starts_with(path)))
    };
    let lacks = |(name, usual): &(&str, &str)| {
        !std::env::var_os(name)
            .map_or(home.join(usual), PathBuf::from)
            .exists()
    };
    let moved = FRESH.into_iter().chain(STORES.into_iter().filter(lacks));
    let moved = moved.map(|(name, folder)| (name, Some(private.join(folder).into())));
    let all = moved.chain(UNSET.map(|name| (name, None)));
    Ok(all
        .filter(|(name, _)| *name == "TMPDIR" || !is_allowed(name))
        .collect())
}
