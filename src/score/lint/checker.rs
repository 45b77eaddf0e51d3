//! The one oracle: the sweep, the agents' tool and the judge all run the checker through this.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use rayon::iter::{ParallelBridge, ParallelIterator};
use serde_json::json;

use super::findings;
use crate::config::{ItemKind, render_arguments};
use crate::model::{CheckerFormat, CheckerSettings, Fields, Micros, RelPath};
use crate::workspace::process::{Cancel, Output, Process, Scratch, cores, last_words};

/// Keeps a command line short, and bounds what one crash makes us run again.
const MAX_BATCH: usize = 64;
const OUTPUT_LIMIT: usize = 256 << 20;
/// Under the C locale ShellCheck cannot print text that is not ASCII.
pub const LOCALE: &str = if cfg!(target_os = "macos") {
    "en_US.UTF-8"
} else {
    "C.UTF-8"
};
pub const AMBIENT: [&str; 2] = ["SHELLCHECK_OPTS", "BASH_ENV"];

/// A count of findings, or why there is none.
pub type Count = Result<u32, String>;

/// Runs the linter on files, and counts their findings.
#[derive(Clone)]
pub struct Checker {
    pub settings: CheckerSettings,
    pub(super) batches: bool,
    pub(super) scratch: Arc<Scratch>,
    pub(super) cancel: Cancel,
}

pub fn arguments(templates: &[String], items: &[RelPath]) -> Result<Vec<String>, String> {
    render_arguments(
        templates,
        &Fields::from_iter([
            ("item".into(), json!(items[0])),
            ("items".into(), json!(items)),
        ]),
        ItemKind::File,
    )
}

impl Checker {
    pub fn new(settings: &CheckerSettings, scratch: &Arc<Scratch>, cancel: &Cancel) -> Self {
        let has = |words: &[&str]| {
            settings
                .run
                .iter()
                .any(|word| words.contains(&word.replace(' ', "").as_str()))
        };
        let batches = has(&["{{items}}"])
            && match settings.format {
                CheckerFormat::Shellcheck => {
                    has(&["-x", "--external-sources"]) && !has(&["-a", "--check-sourced"])
                }
                CheckerFormat::Sarif | CheckerFormat::Eslint | CheckerFormat::Bandit => true,
                CheckerFormat::ExitCode => false,
            };
        Self {
            settings: settings.clone(),
            batches,
            scratch: scratch.clone(),
            cancel: cancel.clone(),
        }
    }

    /// Whether a file of this name configures the checker.
    pub fn is_config(&self, path: &RelPath) -> bool {
        let mut names = self.settings.config_files.iter();
        names.any(|name| name == path.name())
    }

    /// The same checker for a node run, which has its own limits.
    pub fn under(&self, cancel: &Cancel) -> Self {
        Self {
            cancel: cancel.clone(),
            ..self.clone()
        }
    }

    fn run(&self, templates: &[String], root: &Path, items: &[RelPath]) -> Result<Output, String> {
        let argv = arguments(templates, items)?;
        let mut process = Process::new(&argv, root, &self.cancel);
        for name in AMBIENT {
            process.command.env_remove(name);
        }
        process.command.env("LC_ALL", LOCALE);
        process.timeout = Some(self.settings.timeout.into());
        process.output_limit = OUTPUT_LIMIT;
        process
            .run(&self.scratch)
            .map_err(|error| format!("cannot run {}: {error}", argv[0]))
    }

    /// Each item's findings, the same however the files are batched, and the processor time taken.
    pub fn check(&self, root: &Path, items: &[RelPath]) -> (Vec<Count>, Micros) {
        let check = |indices: Vec<usize>| {
            let batch: Vec<_> = indices.iter().map(|index| items[*index].clone()).collect();
            (indices, self.check_batch(root, &batch))
        };
        // `par_bridge` starts the batches in order, so the largest go first. `par_iter` would not.
        let batches = self.batches(root, items).into_iter().par_bridge();
        let mut counts = vec![Err(String::new()); items.len()];
        let mut cpu = Micros(0);
        for (indices, (found, used)) in batches.map(check).collect::<Vec<_>>() {
            for (index, count) in indices.into_iter().zip(found) {
                counts[index] = count;
            }
            cpu += used;
        }
        (counts, cpu)
    }

    /// Largest files first, in batches that shrink toward the end, so that all cores finish
    /// together.
    fn batches(&self, root: &Path, items: &[RelPath]) -> Vec<Vec<usize>> {
        let size = |item: &RelPath| {
            fs::symlink_metadata(item.under(root)).map_or(0, |found| found.len()) + 256
        };
        let mut sized: Vec<_> = items.iter().map(size).zip(0..).collect();
        sized.sort_by(|a, b| b.cmp(a));
        let mut left = sized.iter().map(|(size, _)| size).sum::<u64>();
        let shares = cores() as u64 * 4;
        let mut batches = Vec::new();
        let mut open = Vec::new();
        let mut bytes = 0;
        for (size, at) in sized {
            // Reports mangle other names, so their findings could not be told apart.
            if !self.batches || !items[at].as_str().is_ascii() {
                batches.push(vec![at]);
            } else {
                open.push(at);
                bytes += size;
            }
            left -= size;
            if !open.is_empty()
                && (open.len() == MAX_BATCH || bytes >= (left / shares).max(2048) || left == 0)
            {
                batches.push(std::mem::take(&mut open));
                bytes = 0;
            }
        }
        batches
    }

    fn check_batch(&self, root: &Path, items: &[RelPath]) -> (Vec<Count>, Micros) {
        if self.cancel.is_cancelled() {
            return (
                vec![Err("the checker was interrupted".into()); items.len()],
                Micros(0),
            );
        }
        let output = self.run(&self.settings.run, root, items);
        let cpu = output.as_ref().map_or(Micros(0), |output| output.cpu);
        match output.and_then(|output| findings::count(self.settings.format, &output, root, items))
        {
            Ok(counts) => (counts.into_iter().map(Ok).collect(), cpu),
            Err(why) if items.len() == 1 => (vec![Err(why)], cpu),
            // One bad file must not cost its neighbours their verdicts.
            Err(_) => {
                let alone: Vec<_> = items
                    .chunks(1)
                    .map(|item| self.check_batch(root, item))
                    .collect();
                (
                    alone.iter().map(|(counts, _)| counts[0].clone()).collect(),
                    cpu + alone.iter().map(|(_, cpu)| *cpu).sum(),
                )
            }
        }
    }

    /// Which parse command is the first to accept the file, or the first one's complaint.
    pub fn parser_of(&self, root: &Path, item: &RelPath) -> Result<usize, String> {
        let first = self.parse(0, root, item);
        first.map(|()| 0).or_else(|why| {
            (1..self.settings.parse.len())
                .find(|at| self.parse(*at, root, item).is_ok())
                .ok_or(why)
        })
    }

    /// `bash -n` exits 0 on some errors, so anything on stderr counts.
    pub fn parse(&self, parser: usize, root: &Path, item: &RelPath) -> Result<(), String> {
        let Some(command) = self.settings.parse.get(parser) else {
            return Ok(());
        };
        match self.run(command, root, std::slice::from_ref(item))? {
            output if output.code() == Some(0) && output.stderr.trim_ascii().is_empty() => Ok(()),
            output if output.stderr.is_empty() => {
                Err(format!("the parse check {}", output.describe()))
            }
            output => Err(last_words(&output.stderr)),
        }
    }

    /// What an agent sees when it runs the checker.
    pub fn transcript(&self, root: &Path, item: &RelPath) -> (String, Micros) {
        match self.run(&self.settings.run, root, std::slice::from_ref(item)) {
            Ok(output) => {
                let text = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat())
                    .into_owned();
                let parses = if self.parser_of(root, item).is_ok() {
                    "ok"
                } else {
                    "failed"
                };
                (
                    format!(
                        "{}\nexit code: {}\nparse check: {parses}",
                        text.trim_end(),
                        output.code().unwrap_or(-1)
                    ),
                    output.cpu,
                )
            }
            Err(why) => (why, Micros(0)),
        }
    }
}
