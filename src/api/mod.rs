//! The library's way in: load an experiment, run it, and read a run.
//!
//! The public results are assembled here: figures from `analysis` and `simulate`, words from
//! `report`.

mod errors;
pub mod verify;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::analysis::{self, Gate, Record};
use crate::error::{Error, ErrorKind};
use crate::experiment::{self, Experiment, Margin, Options};
use crate::graph::arm::Schedule;
use crate::plan::search;
use crate::plan::simulate::{self, Scenario};
use crate::report::{self, Format, Simulation, SummaryView};
use crate::run::{self, Control};
use crate::store::RunFolder;
use crate::workspace::process::Cancel;

impl Experiment {
    /// Reads an experiment's file, or takes the defaults without one, and lays `options` over it.
    pub fn load(file: Option<&Path>, options: &Options) -> Result<Self, Error> {
        Ok(experiment::resolve(file, options)?)
    }

    /// Runs every trial into `out`, a new or empty folder. This blocks, so call it outside any
    /// async task.
    ///
    /// With a [`Options::goal`] it is a search, whose choice is in [`Summary::search`].
    ///
    /// A run that a budget or the provider stopped is no error: its summary says `Incomplete`.
    pub fn run(&self, out: impl AsRef<Path>) -> Result<Run, Error> {
        let control = Control {
            cancel: &Cancel::default(),
            progress: &|_| {},
            warn: &|_| {},
            next_round: &|folder| Ok(search::next_round(folder)?.round),
        };
        run::start(self, out.as_ref(), control)?;
        let run = Run::open(out.as_ref())?;
        run.store_reports()?;
        Ok(run)
    }
}

/// A run folder, read whole.
pub struct Run {
    pub(crate) record: Record,
    volume: Option<u64>,
    gates: Vec<Gate>,
    summary: OnceLock<SummaryView>,
}

impl Run {
    /// Opens a run, finished or not. This only reads.
    pub fn open(folder: impl Into<PathBuf>) -> Result<Self, Error> {
        Ok(Self {
            record: Record::read(RunFolder::at(folder))?,
            volume: None,
            gates: Vec::new(),
            summary: OnceLock::new(),
        })
    }

    /// Prices the run by the `[prices]` tables of a file, which win over its stored rates.
    /// The run folder stays as it is.
    pub fn with_prices(mut self, file: impl AsRef<Path>) -> Result<Self, Error> {
        self.record
            .reprice(&experiment::read_prices(file.as_ref())?);
        self.summary.take();
        Ok(self)
    }

    /// Reads the run under another margin, a share from 0 to 1. The run folder stays as it is.
    pub fn with_margin(mut self, margin: f64) -> Result<Self, Error> {
        let margin = Margin::new(margin).map_err(|why| Error::new(ErrorKind::Invalid, why))?;
        self.record.set_margin(margin.0);
        self.summary.take();
        Ok(self)
    }

    /// Corrects the scores by a file of `item`, `arm` and `score`, in place of the run's stored labels.
    /// The run folder stays as it is.
    pub fn with_labels(mut self, file: impl AsRef<Path>) -> Result<Self, Error> {
        self.record.labels = crate::label::read_scores(&self.record, file.as_ref())?;
        self.summary.take();
        Ok(self)
    }

    /// Gives each scorecard a group for each value of this column of the rows.
    pub fn by(mut self, column: &str) -> Result<Self, Error> {
        self.record.group_by(column)?;
        self.summary.take();
        Ok(self)
    }

    /// Gives the summary a `projection` of each arm's dollars for this many items.
    pub fn with_volume(mut self, items: std::num::NonZeroU64) -> Self {
        self.volume = Some(items.get());
        self.summary.take();
        self
    }

    /// Gives the summary a result for each of these gates.
    pub(crate) fn with_gates(mut self, gates: &[Gate]) -> Self {
        self.gates = gates.to_vec();
        self.summary.take();
        self
    }

    /// Every figure of the run. It is worked out when it is first asked for.
    pub fn summary(&self) -> &SummaryView {
        self.summary.get_or_init(|| {
            let mut summary = analysis::summarise(&self.record);
            // The measured figures stand even if the simulator cannot play the run.
            summary.cap_checks = simulate::cap_checks(&self.record).unwrap_or_default();
            if let Some(items) = self.volume {
                summary.projection = analysis::project(&self.record, &summary, items);
            }
            summary.gates = Gate::results(&self.gates, &summary);
            SummaryView::new(summary, &self.record)
        })
    }

    /// Predicts the wall clock at other caps. Without `schedule`, each arm keeps its own.
    pub fn simulate(&self, caps: &[u32], schedule: Option<Schedule>) -> Result<Simulation, Error> {
        let mut scenario = Scenario::at(caps);
        scenario.schedule = schedule;
        self.predict(&scenario)
    }

    /// The same under other rate limits, on other cores, or for another number of items.
    pub fn predict(&self, scenario: &Scenario) -> Result<Simulation, Error> {
        let forecast = simulate::predict(&self.record, self.summary(), scenario)?;
        Ok(Simulation::new(forecast, self.summary()))
    }

    /// What became of the item with this id.
    pub(crate) fn item(&self, id: &str) -> Result<report::Document, Error> {
        let mut ids = self.record.findings.0.iter().map(|(item, _)| item.as_str());
        let all = ids.clone();
        let Some(index) = ids.position(|item| item == id) else {
            let is_in_run = self
                .record
                .journal
                .header
                .items
                .iter()
                .any(|(item, _)| item.as_str() == id);
            let why = match is_in_run {
                true => format!(
                    "{id:?} is not among the items that the report's figures come from, such as a search's hold-out"
                ),
                false => format!(
                    "the run has no item {id:?}; {}",
                    crate::config::nearest(id, all)
                ),
            };
            return Err(Error::new(ErrorKind::Invalid, why));
        };
        let rows = self.record.rows()?;
        Ok(report::item(
            &self.record,
            self.summary(),
            index,
            rows.get(index),
        ))
    }

    pub(crate) fn render(&self, format: Format) -> Result<String, Error> {
        Ok(report::render(format, &self.record, self.summary())?)
    }

    pub(crate) fn store_reports(&self) -> Result<(), Error> {
        if let Some(best) = experiment::best_experiment(&self.record.journal, &self.record.arms) {
            self.record.folder.put("best.toml", best.as_bytes())?;
        }
        let json = self.render(Format::Json)?;
        let markdown = self.render(Format::Markdown)?;
        let html = self.render(Format::Html)?;
        Ok(self.record.folder.put_reports([json, markdown, html])?)
    }
}
