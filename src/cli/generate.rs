//! `routebench completions`, `man` and `schema`: files for shells, manuals and editors.

use std::path::PathBuf;

use clap::ValueEnum;
use schemars::generate::SchemaSettings;

use super::exit::{Exit, invalid};
use super::output::print;
use crate::experiment::ExperimentFile;
use crate::graph::arm::ArmFile;
use crate::{Error, report};

#[derive(clap::Subcommand)]
pub enum Verb {
    /// Print a shell's completions
    #[command(after_help = "Examples:\n  routebench completions bash > \
            ~/.local/share/bash-completion/completions/routebench")]
    Completions { shell: clap_complete::Shell },
    /// Print the man page, or write one for each verb
    #[command(
        after_help = "Examples:\n  routebench man | man -l -\n  routebench man --out \
            ~/.local/share/man/man1"
    )]
    Man {
        /// The folder to write every page into
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// Print a file's JSON Schema, so that an editor can complete it
    #[command(after_help = "Examples:\n  routebench schema arm > arm.schema.json")]
    Schema { file: File },
}

/// A kind of file that has a JSON Schema.
#[derive(Clone, Copy, ValueEnum)]
pub enum File {
    Arm,
    Experiment,
    Summary,
}

impl Verb {
    pub fn run(self, mut command: clap::Command) -> Result<Exit, Error> {
        let mut text = Vec::new();
        match self {
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut command, "routebench", &mut text)
            }
            Self::Man { out: None } => clap_mangen::Man::new(command)
                .render(&mut text)
                .map_err(invalid)?,
            Self::Man { out: Some(dir) } => std::fs::create_dir_all(&dir)
                .and_then(|()| clap_mangen::generate_to(command, &dir))
                .map_err(|error| {
                    invalid(format!(
                        "cannot write to {}: {error}. Name another folder",
                        dir.display()
                    ))
                })?,
            Self::Schema { file } => {
                // TOML editors know draft 7 best.
                let settings = SchemaSettings::draft07();
                let schema = match file {
                    File::Arm => settings.into_generator().into_root_schema_for::<ArmFile>(),
                    File::Experiment => settings
                        .into_generator()
                        .into_root_schema_for::<ExperimentFile>(),
                    File::Summary => settings
                        .for_serialize()
                        .into_generator()
                        .into_root_schema_for::<crate::report::SummaryView>(),
                };
                text = report::json(&schema).into_bytes();
            }
        }
        print(text).map(|()| Exit::Done)
    }
}
