//! A folder to run the binary in, and what it said.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");
pub const CLEAN: &str = "#!/bin/bash\nname=$1\necho \"hello $name\"\nmkdir -p \"$name/logs\"\n";
/// Two findings, both SC2086.
pub const DIRTY: &str = "#!/bin/bash\nname=$1\necho hello $name\nmkdir -p $name/logs\n";
/// One repeat, with no wait for the offline model.
pub const QUICK: &str = "--repeat 1 --offline-latency 0ms --offline-tokens-per-second 0";

pub struct Bench {
    root: TempDir,
    env: Vec<(String, String)>,
}

impl Bench {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        for folder in ["cwd", "home", "tmp"] {
            fs::create_dir(root.path().join(folder)).unwrap();
        }
        Self {
            root,
            env: Vec::new(),
        }
    }

    /// With `corpus/clean0.sh` and on, and `corpus/dirty0.sh` and on.
    pub fn with_corpus(clean: usize, dirty: usize) -> Self {
        let bench = Self::new();
        (0..clean).for_each(|n| bench.write(format!("corpus/clean{n}.sh"), CLEAN));
        (0..dirty).for_each(|n| bench.write(format!("corpus/dirty{n}.sh"), DIRTY));
        bench
    }

    /// With `items` text files, no checker, and an `e.toml` that runs `arm` against itself once.
    pub fn with_arm(items: usize, arm: &str) -> Self {
        let bench = Self::new();
        (0..items).for_each(|n| bench.write(format!("corpus/{n}.txt"), "text\n"));
        bench.write("arm.toml", arm);
        bench.write("prompt.md", "Work on {{ item }}.\n");
        bench.write(
            "e.toml",
            "arms = ['arm.toml', 'arm.toml']\nrepeat = 1\n\
             [corpus]\nroot = 'corpus'\nitems = ['*.txt']\n[checker]\nenabled = false\n",
        );
        bench
    }

    /// Adds a top-level key to `e.toml`.
    pub fn set(self, line: &str) -> Self {
        self.write("e.toml", format!("{line}\n{}", self.read("e.toml")));
        self
    }

    /// Adds tables to `e.toml`.
    pub fn and(self, tables: &str) -> Self {
        self.append("e.toml", &format!("{tables}\n"));
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// A path in the working folder. `../home` and `../tmp` are HOME and TMPDIR.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.path().join("cwd").join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn write_script(&self, name: &str, body: &str) {
        self.write(name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn append(&self, name: &str, text: &str) {
        self.write(name, self.read(name) + text);
    }

    pub fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Every file under a folder, by its relative path.
    pub fn tree(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let root = self.path(folder);
        let mut files = BTreeMap::new();
        let mut folders = vec![root.clone()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
                if entry.file_type().unwrap().is_dir() {
                    folders.push(entry.path());
                } else {
                    let name = entry.path().strip_prefix(&root).unwrap().to_owned();
                    files.insert(name, fs::read(entry.path()).unwrap_or_default());
                }
            }
        }
        files
    }

    /// The lines of a run's journal that hold one kind of event. A torn line is left out.
    pub fn events(&self, run: &str, kind: &str) -> Vec<Value> {
        let journal = fs::read_to_string(self.path(run).join("journal.jsonl")).unwrap_or_default();
        let events = journal
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok());
        events
            .filter_map(|event| event.get(kind).cloned())
            .collect()
    }

    /// `bin/` comes first on PATH, so that a test can stand in for a tool.
    fn command(&self, program: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_routebench"))
            .parent()
            .unwrap();
        let path = format!(
            "{}:{}:{}",
            self.path("bin").display(),
            binaries.display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = Command::new(program);
        command
            .current_dir(self.path(""))
            .env_clear()
            .env("PATH", path)
            // Most tests' stand-ins leave notes outside their workspace. See `sandbox::confined`.
            .env("ROUTEBENCH_SANDBOX", "off")
            .env("REPOSITORY", REPOSITORY);
        command
            .env("HOME", self.root.path().join("home"))
            .env("TMPDIR", self.root.path().join("tmp"));
        command
            .envs(self.env.clone())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// Starts routebench.
    /// The arguments are split as a shell would, and nothing in them is expanded.
    pub fn spawn(&self, arguments: &str) -> Child {
        self.command(env!("CARGO_BIN_EXE_routebench"))
            .args(shlex::split(arguments).unwrap())
            .spawn()
            .unwrap()
    }

    pub fn run(&self, arguments: &str) -> Ran {
        Ran::of(self.spawn(arguments))
    }

    pub fn sh(&self, script: &str) -> Ran {
        self.command("sh")
            .args(["-ec", script])
            .output()
            .unwrap()
            .into()
    }

    /// The JSON answer of a command that must end with `code`.
    #[track_caller]
    pub fn json(&self, code: i32, arguments: &str) -> Value {
        self.run(&format!("{arguments} --format json"))
            .exits(code)
            .json()
    }

    /// The rows of `report RUN --format csv`, each by its column's name.
    #[track_caller]
    pub fn rows(&self, run: &str, per: &str) -> Vec<BTreeMap<String, String>> {
        let text = self
            .run(&format!("report {run} --format csv --per {per}"))
            .exits(0)
            .stdout;
        csv::Reader::from_reader(text.as_bytes())
            .deserialize()
            .map(Result::unwrap)
            .collect()
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    pub fn of(child: Child) -> Self {
        child.wait_with_output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// The words stand in stdout or stderr, however the lines were wrapped.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.words().contains(words),
            "{words:?} is not in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Self {
        assert!(!self.words().contains(words), "{words:?} is in {self:?}");
        self
    }

    fn words(&self) -> String {
        let all = format!("{} {}", self.stdout, self.stderr);
        all.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// One field of each element of a list. `a/b` goes deeper.
pub fn column(list: &Value, field: &str) -> Value {
    list.as_array()
        .unwrap()
        .iter()
        .map(|row| row.pointer(&format!("/{field}")).unwrap().clone())
        .collect()
}

/// The first saving in a metric.
pub fn saving<'a>(summary: &'a Value, metric: &str) -> &'a Value {
    summary["savings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|saving| saving["metric"] == metric)
        .unwrap()
}

/// The words of the warning with this code, if there is one.
pub fn warning<'a>(summary: &'a Value, code: &str) -> Option<&'a str> {
    let codes = summary["warning_codes"].as_array().unwrap();
    summary["warnings"][codes.iter().position(|listed| listed == code)?].as_str()
}

/// The limit is there to end a test that hangs; no test measures speed.
#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "it never happened"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The same numbers for the same seed, on any machine.
pub fn seeded(seed: u64) -> impl FnMut(u64) -> u64 {
    let mut state = seed;
    move |below| {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        (state ^ (state >> 29))
            .wrapping_mul(0xbf58_476d_1ce4_e5b9)
            .rotate_right(32)
            % below
    }
}
