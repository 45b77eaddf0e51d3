//! `routebench init`

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use super::exit::{Exit, invalid};
use super::init_rows::{Answers, Starter, starter};
use super::output::print;
use super::profile::create_private;
use crate::Error;
use crate::graph::arm;
use crate::job::files::{Seed, select_items};
use crate::model::CorpusSettings;

const EXPERIMENT: &str = include_str!("experiment.toml");

/// Write an experiment, arms and prompts to edit
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  routebench init bench\n  routebench init bench --rows questions.csv\n  routebench run bench/experiment.toml"
)]
pub struct Args {
    /// Where to write them
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Write them for this dataset: CSV, TSV, JSON, JSON Lines, Parquet or xlsx
    #[arg(long, value_name = "FILE")]
    rows: Option<PathBuf>,
    /// A column that the prompt shows. Repeat it for several
    #[arg(long, value_name = "COLUMN", requires = "rows")]
    question: Vec<String>,
    /// The column of the right answers
    #[arg(long, value_name = "COLUMN", requires = "rows")]
    answer: Option<String>,
    /// Let a model compare the replies, even if a column looks like the right answers
    #[arg(long, requires = "rows", conflicts_with = "answer")]
    judge: bool,
    /// Write the demo: support tickets, with two real models' recorded replies
    #[arg(long, conflicts_with = "rows")]
    demo: bool,
    /// Write the demo of logs: a made-up app's traces, to profile and to test a step of
    #[arg(long, conflicts_with_all = ["rows", "demo"])]
    demo_logs: bool,
    #[command(flatten)]
    logged: super::init_logs::Logs,
}

fn demo(dir: &Path, name: &str, assumed: &str) -> Starter {
    let files = arm::demo_files(name).map(|(name, bytes)| (dir.join(name), bytes.into()));
    Starter {
        files: files.collect(),
        assumed: assumed.into(),
        preview: String::new(),
    }
}

/// For the shell scripts in `dir`, or else the built-in corpus.
fn for_scripts(dir: &Path) -> Starter {
    let has_scripts = Seed::scan(dir, &[], &[])
        .is_ok_and(|seed| select_items(&seed.manifest, dir, &CorpusSettings::default()).is_ok());
    let (root, corpus) = if has_scripts {
        ("root = \".\"", "the shell scripts beside it")
    } else {
        (
            "# root = \"..\"",
            "the built-in corpus until you set `root`",
        )
    };
    let text = EXPERIMENT.replace("# root = \".\"", root);
    let arms =
        arm::builtin_files().map(|(path, bytes)| (dir.join("arms").join(path), bytes.into()));
    Starter {
        files: [(dir.join("experiment.toml"), text.into())]
            .into_iter()
            .chain(arms)
            .collect(),
        assumed: format!("arms/. It measures {corpus}"),
        preview: String::new(),
    }
}

impl Args {
    fn answers(&self) -> Answers<'_> {
        match &self.answer {
            Some(column) => Answers::In(column),
            None if self.judge => Answers::Judged,
            None => Answers::Unsaid,
        }
    }

    pub fn run(self) -> Result<Exit, Error> {
        let is_private = !self.logged.logs.is_empty();
        let Starter {
            files,
            assumed,
            preview,
        } = match &self.rows {
            Some(rows) => starter(&self.dir, rows, &self.question, self.answers())?,
            None if self.demo => demo(
                &self.dir,
                "tickets",
                "the demo's arms and tape. It needs no key, and its prices are assumed",
            ),
            None if self.demo_logs => demo(&self.dir, "logs", ""),
            None if is_private => self.logged.starter(&self.dir)?,
            None => for_scripts(&self.dir),
        };
        if let Some((path, _)) = files
            .iter()
            .find(|(path, _)| path.symlink_metadata().is_ok())
        {
            return Err(invalid(format!(
                "{} exists, and routebench never overwrites. Name another folder",
                path.display()
            )));
        }
        for (path, bytes) in &files {
            fs::create_dir_all(path.parent().unwrap_or(Path::new(".")))
                .and_then(|()| {
                    if is_private {
                        create_private(path)?.write_all(bytes)
                    } else {
                        fs::write(path, bytes)
                    }
                })
                .map_err(|error| {
                    invalid(format!(
                        "cannot write {}: {error}. Name another folder",
                        path.display()
                    ))
                })?;
        }
        if self.demo_logs {
            let log = crate::report::word(&self.dir.join("traces.jsonl.gz"));
            print(crate::report::visible(&format!(
                "Wrote a made-up app's log. Profile it with: routebench profile {log}\n"
            )))?;
            return Ok(Exit::Done);
        }
        let experiment = crate::report::word(&self.dir.join("experiment.toml"));
        print(crate::report::visible(&format!(
            "Wrote {experiment} and {assumed}.\n{preview}Run it with: routebench run {experiment}\n"
        )))?;
        Ok(Exit::Done)
    }
}
