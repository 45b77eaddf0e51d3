//! Loading an experiment's arms, and naming them.

use std::path::Path;

use super::error::{Error, invalid};
use super::file::ArmEntry;
use super::options::ArmSpec;
use crate::graph::arm::{self, Arm};
use crate::model::{ArmSource, Fields, StoredArm, Variant};

const DEFAULT: [&str; 2] = ["unrouted", "routed"];

/// The arms as the user names them, before any is read.
pub struct Listing<'a> {
    pub entries: Vec<ArmEntry>,
    /// Where their paths start.
    pub base: &'a Path,
    has_rows: bool,
}

impl<'a> Listing<'a> {
    /// `listed` are the file's, with paths from `base`. Any `flags` replace them.
    pub fn new(
        listed: Option<Vec<ArmEntry>>,
        base: &'a Path,
        flags: &[ArmSpec],
        has_rows: bool,
    ) -> Result<Self, Error> {
        let (entries, base) = match listed {
            _ if !flags.is_empty() => (flags.iter().map(entry_of).collect(), Path::new("")),
            Some(listed) if listed.is_empty() => {
                return invalid("`arms` is empty. Name at least one, or leave the key out");
            }
            Some(listed) => (listed, base),
            None if has_rows => {
                return invalid(
                    "rows need arms of your own. `routebench init --rows FILE` writes some",
                );
            }
            None => (DEFAULT.map(|name| ArmEntry::Arm(name.into())).into(), base),
        };
        let is_empty = |entry: &ArmEntry| matches!(entry, ArmEntry::Program { program, .. } | ArmEntry::Worker { worker: program, .. } if program.trim().is_empty());
        if entries.iter().any(is_empty) {
            return invalid("a program's command is empty");
        }
        Ok(Self {
            entries,
            base,
            has_rows,
        })
    }

    /// Each as it is written, under a name of its own.
    pub fn load_all(&self) -> Result<Vec<Arm>, Error> {
        let mut arms: Vec<Arm> = Vec::new();
        for index in 0..self.entries.len() {
            let mut arm = self.load(index, &Fields::new())?;
            let stem = arm.name.clone();
            let mut suffix = 1;
            while arms.iter().any(|other| other.name == arm.name) {
                suffix += 1;
                arm.name = format!("{stem}-{suffix}");
            }
            arms.push(arm);
        }
        Ok(arms)
    }

    pub fn load(&self, index: usize, params: &Fields) -> Result<Arm, arm::Error> {
        match &self.entries[index] {
            ArmEntry::Arm(spec) if self.has_rows => Arm::load_for_rows(spec, self.base, params),
            ArmEntry::Arm(spec) => Arm::load_for_files(spec, self.base, params),
            entry @ (ArmEntry::Program { program, name }
            | ArmEntry::Worker {
                worker: program,
                name,
            }) => {
                let program = with_here(program, self.base);
                Arm::restore(&StoredArm {
                    name: name.clone().unwrap_or_else(|| program_name(&program)),
                    source: if matches!(entry, ArmEntry::Worker { .. }) {
                        ArmSource::Worker(program)
                    } else if self.has_rows {
                        ArmSource::RowProgram(program)
                    } else {
                        ArmSource::Program(program)
                    },
                    variant: Variant::default(),
                    is_for_tasks: false,
                })
            }
        }
    }
}

fn entry_of(spec: &ArmSpec) -> ArmEntry {
    match spec.clone() {
        ArmSpec::Graph(name) => ArmEntry::Arm(name),
        ArmSpec::Worker(worker) => ArmEntry::Worker { worker, name: None },
        ArmSpec::Program(program) => ArmEntry::Program {
            program,
            name: None,
        },
    }
}

/// A program's command is no template, since braces mean something to a shell. Only `here` is
/// filled in, as one word.
pub fn with_here(command: &str, base: &Path) -> String {
    let folder = base.join(".").canonicalize().unwrap_or_default();
    let word = String::from_utf8_lossy(&crate::workspace::process::quote(folder)).into_owned();
    command
        .replace("{{ here }}", &word)
        .replace("{{here}}", &word)
}

/// The stem of the script that a command names: `python old.py` is `old`.
fn program_name(command: &str) -> String {
    let mut words = shlex::split(command).unwrap_or_default();
    words.retain(|word| {
        !word.starts_with('-')
            && !word
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .contains(['=', ' ', '\n', ';'])
    });
    let is_script = |word: &&String| {
        let extension = Path::new(word)
            .extension()
            .and_then(|ending| ending.to_str());
        extension.is_some_and(|text| text.chars().all(char::is_alphabetic))
    };
    let word = words.iter().find(is_script).or(words.first());
    let stem = word.and_then(|word| Path::new(word).file_stem()?.to_str());
    stem.unwrap_or("program").to_owned()
}
