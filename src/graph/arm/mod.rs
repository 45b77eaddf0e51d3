//! From TOML to a checked graph.

mod ask;
mod build;
mod context;
mod contract;
mod describe;
mod error;
mod file;
mod files;
mod flow;
mod graph;
mod inputs;
mod keys;
mod modes;
mod params;
mod reads;
mod route;
mod rules;
mod tables;
mod topology;

use std::path::Path;

pub use ask::{Ask, Question};
pub use contract::Contract;
pub use describe::differences;
pub use error::Error;
pub use file::ArmFile;
pub use files::{builtin_files, builtin_names, demo_files};
pub use graph::{Arm, Exit, Graph, Mapping, Node, Work};
pub use modes::{Reducer, Schedule};

pub use params::plain;

use crate::config::portable_path;
use crate::model::{ArmSource, Fields, StoredArm};
use files::{Files, Origin};

type Build = fn(&str, &str, Files) -> Result<Arm, Error>;

impl Arm {
    /// Loads a built-in arm by its name, or else a file by its path from `base`, with every check.
    pub fn load(spec: &str, base: &Path) -> Result<Self, Error> {
        Self::load_for_files(spec, base, &Fields::new())
    }

    /// The same, with `params` in place of its defaults.
    pub fn load_for_files(spec: &str, base: &Path, params: &Fields) -> Result<Self, Error> {
        load_with(build::arm, spec, base, params)
    }

    /// The same, but [`Self::check_fields`] is left to the caller, who knows the rows' columns.
    pub fn load_for_rows(spec: &str, base: &Path, params: &Fields) -> Result<Self, Error> {
        load_with(build::arm_for_rows, spec, base, params)
    }

    /// The arm that a run stored, from that copy alone.
    pub fn restore(stored: &StoredArm) -> Result<Self, Error> {
        let mut arm = Self::rebuild(stored)?;
        if stored.is_for_tasks {
            // In rounds, every item's workspace would be on disk at once.
            arm.schedule = Schedule::Pipeline;
            arm.graph.is_item_by_item = true;
        }
        Ok(arm)
    }

    fn rebuild(stored: &StoredArm) -> Result<Self, Error> {
        match &stored.source {
            ArmSource::Files {
                entry,
                files,
                folder,
            } => {
                let mut files = Files::new(Origin::Stored(files));
                files.folder.clone_from(folder);
                files.given.clone_from(&stored.variant.settings);
                build::arm_for_rows(&stored.name, entry, files)
            }
            source @ (ArmSource::Program(command)
            | ArmSource::RowProgram(command)
            | ArmSource::Worker(command)) => Ok(build::program(&stored.name, command, source)),
        }
    }

    /// The names of the agents whose models it may call.
    pub fn agents(&self) -> std::collections::BTreeSet<&str> {
        let nodes = self.graph.all_nodes().into_iter();
        nodes.filter_map(|node| node.work.agent()).collect()
    }

    pub fn has_ask(&self) -> bool {
        self.graph
            .all_nodes()
            .iter()
            .any(|node| matches!(node.work, Work::Ask(_)))
    }
}

fn load_with(build: Build, spec: &str, base: &Path, params: &Fields) -> Result<Arm, Error> {
    let path = base.join(portable_path(spec));
    let files_in = |origin| {
        let mut files = Files::new(origin);
        files.given.clone_from(params);
        files
    };
    if builtin_names().contains(&spec) {
        return build(spec, &format!("{spec}.toml"), files_in(Origin::Builtin));
    }

    let parts = path.file_stem().zip(path.file_name()).zip(path.parent());
    let Some(((stem, name), folder)) = parts.filter(|_| path.is_file()) else {
        return Err(Error::NotFound(spec.to_owned()));
    };
    let mut files = files_in(Origin::Disk(folder));
    let real = folder.join(".").canonicalize().ok();
    files.folder = real.map(|real| real.to_string_lossy().into_owned());
    build(&stem.to_string_lossy(), &name.to_string_lossy(), files)
}

#[cfg(test)]
pub mod tests;
