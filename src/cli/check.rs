//! `routebench check`

use std::path::Path;

use serde_json::json;

use super::exit::{Exit, invalid};
use super::output::AnswerFormat;
use crate::config::Source;
use crate::experiment::{Variants, Vary};
use crate::graph::arm::{self, Arm, differences};
use crate::job::table::Use;
use crate::model::Fields;
use crate::report::{self, ArmView, Document};
use crate::{Error, Experiment, Options};

const EXAMPLES: &str = "\
Examples:
  routebench check arms/mine.toml
  routebench check unrouted routed
  routebench check experiment.toml --vary threshold=0.5,0.9
  routebench check routed --node sweep --state '{\"findings\": 3}'";

/// Validate arms, show their routes and diagrams, and say how they differ
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Built-in names or arm files, or one experiment, whose every variant is checked
    #[arg(required = true, value_name = "ARM")]
    arms: Vec<String>,
    /// Check each arm with these values of a parameter; may be repeated
    #[arg(long, value_name = "KEY=A,B")]
    vary: Vec<String>,
    /// The router to try; within a subgraph, SUBGRAPH/NODE
    #[arg(long, value_name = "NAME", requires = "state")]
    node: Option<String>,
    /// An item's state, as a JSON object
    #[arg(long, value_name = "JSON", requires = "node")]
    state: Option<String>,
    #[command(flatten)]
    answer: AnswerFormat,
}

impl Args {
    pub fn run(self) -> Result<Exit, Error> {
        let arms = match &self.arms[..] {
            [path] if is_experiment(Path::new(path)) => of_experiment(Path::new(path), &self.vary)?,
            specs => of_files(specs, &self.vary)?,
        };
        match (self.node.zip(self.state), &arms[..]) {
            (Some((node, state)), [arm]) => try_router(arm, &node, &state, &self.answer)?,
            (Some(_), _) => return Err(invalid("--node tries one router. Name one arm")),
            (None, _) => {
                let views: Vec<_> = arms.iter().map(ArmView::new).collect();
                let differences: Vec<_> = arms[1..]
                    .iter()
                    .flat_map(|arm| differences(&arms[0], arm))
                    .collect();
                let figures = json!({ "arms": views, "differences": differences });
                self.answer
                    .print(&figures, report::arms(&views, &differences))?;
            }
        }
        Ok(Exit::Done)
    }
}

fn is_experiment(path: &Path) -> bool {
    let file = Source::read(path)
        .ok()
        .and_then(|source| source.parse::<toml::Table>().ok());
    let has_arms = |file: toml::Table| {
        ["arms", "corpus", "vary"]
            .iter()
            .any(|key| file.contains_key(*key))
            && !file.contains_key("nodes")
    };
    path.join("experiment.toml").is_file() || file.is_some_and(has_arms)
}

/// Loading an experiment checks each variant against the rows' columns.
fn of_experiment(path: &Path, vary: &[String]) -> Result<Vec<Arm>, Error> {
    let options = Options {
        vary: vary.to_vec(),
        ..Options::default()
    };
    let settings = Experiment::load(Some(path), &options)?.settings;
    let mut arms = Vec::new();
    for stored in &settings.arms {
        let arm = Arm::restore(stored)?;
        // The truth tables are worked out while the fields are checked.
        let _ = arm.check_fields(|_, input| input.needs != Use::Optional);
        arms.push(arm);
    }
    Ok(arms)
}

fn of_files(specs: &[String], vary: &[String]) -> Result<Vec<Arm>, Error> {
    let variants = Variants {
        vary: &Vary::new(Fields::new(), vary)?,
        load: &|index, params| load(&specs[index], params),
        table_of: &str::to_owned,
    };
    let written = specs.iter().map(|spec| load(spec, &Fields::new()));
    let all = variants.of(written.collect::<Result<_, _>>()?, 0)?;
    Ok(all.into_iter().map(|candidate| candidate.arm).collect())
}

/// An arm that asks may read any column, and only an experiment knows which of them the rows have.
fn load(spec: &str, params: &Fields) -> Result<Arm, arm::Error> {
    match Arm::load_for_rows(spec, Path::new(""), params) {
        Ok(arm) if arm.has_ask() && arm.check_fields(|_, _| true).is_ok() => Ok(arm),
        _ => Arm::load_for_files(spec, Path::new(""), params),
    }
}

fn try_router(arm: &Arm, node: &str, state: &str, answer: &AnswerFormat) -> Result<(), Error> {
    let state = serde_json::from_str(state).map_err(|why| {
        invalid(format!(
            "--state is no JSON object: {why}. Write it as '{{\"findings\": 3}}'"
        ))
    })?;
    let (rows, to) = arm.route(node, &state).map_err(invalid)?;
    let mut doc = Document::default();
    let numbers = rows
        .iter()
        .map(usize::to_string)
        .reduce(|list, row| format!("{list}, {row}"));
    doc.lead(format!(
        "{}{}",
        to.join(", "),
        numbers
            .map(|rows| format!(" (row {rows})"))
            .unwrap_or_default()
    ));
    answer.print(&json!({ "node": node, "rows": rows, "to": to }), doc)
}
