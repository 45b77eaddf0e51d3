//! A stored run, read whole. Reading checks nothing that a later release might be stricter about.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::cost::cache::find_inherited_reads;
use super::earlier::count_earlier;
use super::quality::columns::Column;
use super::stats::method::Method;
use crate::experiment::find_groups;
use crate::graph::arm::{self, Arm};

use crate::job::Job;
use crate::job::files::Findings;
use crate::llm::price::reprice;
use crate::model::{
    AgentSettings, ArmSource, CustomPrice, Groups, Header, ItemId, Journal, Request, Row,
    RunLabels, Settings, TrialId,
};
use crate::results::{Table, join_clocks};
use crate::store::{self, RunFolder};

/// Why a stored run cannot be read or compared as asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the runs' corpora have different fingerprints ({0} and {1}){2}. Compare runs of one corpus"
    )]
    OtherCorpus(String, String, String),
    #[error(
        "the runs took different items from their corpus. Compare runs with the same `items` and \
         `exclude`, and not one that took only some rows, as a search does"
    )]
    OtherItems,
    #[error("the run's items are files, which have no columns. Leave out --by")]
    NoRows,
    #[error("the run's rows have no column {0:?}; {1}")]
    NoColumn(String, String),
    #[error("the run has no arm {0:?} beside the baseline; {1}")]
    NoArm(String, String),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Arm(#[from] arm::Error),
}

/// A run's table of results, with all else that its figures rest on.
pub struct Record {
    pub folder: RunFolder,
    /// All that the run stored. A search's race, and what was spent, are found only here.
    pub journal: Arc<Journal>,
    pub results: Table,
    pub job: Job,
    /// The restored graphs of the table's arms, in its order.
    pub arms: Vec<Arm>,
    /// The table's items.
    pub findings: Findings<ItemId>,
    /// The column by which the items are grouped, if one was asked for.
    pub by: Option<Column>,
    pub groups: Groups,
    /// The columns in none of whose classes an arm may lose much.
    pub classes: Vec<Column>,
    pub labels: RunLabels,
    /// How many other comparisons the replayed runs made on these rows.
    earlier_comparisons: usize,
}

fn tabulate(mut journal: Journal) -> (Arc<Journal>, Table) {
    find_inherited_reads(&mut journal);
    join_clocks(&mut journal);
    let journal = Arc::new(journal);
    let results = Table::reported(&journal);
    (journal, results)
}

impl Record {
    pub fn read(folder: RunFolder) -> Result<Self, Error> {
        let mut journal = folder.read()?;
        let prices = journal.later_prices.clone();
        reprice(&mut journal, &prices);
        // The table comes first, so that the rows can take the memory that making it needed.
        let (journal, results) = tabulate(journal);
        let rows = folder.rows(&journal.header)?;
        Ok(Self {
            labels: folder.labels()?,
            ..Self::from_table(folder, journal, results, rows)?
        })
    }

    /// `rows` are all that the run has, sorted by id.
    #[cfg(test)]
    pub fn new(folder: RunFolder, journal: Journal, rows: Vec<Row>) -> Result<Self, Error> {
        let (journal, results) = tabulate(journal);
        Self::from_table(folder, journal, results, rows)
    }

    /// The same run, read through another table. It has no labels.
    pub fn with_table(&self, results: Table, rows: Vec<Row>) -> Result<Self, Error> {
        Self::from_table(self.folder.clone(), self.journal.clone(), results, rows)
    }

    fn from_table(
        folder: RunFolder,
        journal: Arc<Journal>,
        results: Table,
        mut rows: Vec<Row>,
    ) -> Result<Self, Error> {
        let header = &results.header;
        let settings = &header.settings;
        let arms: Vec<_> = settings
            .arms
            .iter()
            .map(Arm::restore)
            .collect::<Result<_, _>>()?;
        let findings = Findings(header.items.clone());
        rows.retain(|row| findings.is_item(row.id.as_str()));
        Ok(Self {
            groups: find_groups(&rows, settings, &arms),
            classes: Column::of_classes(&rows, settings),
            earlier_comparisons: count_earlier(&header.earlier_comparisons, &journal),
            job: Job::new(settings),
            by: None,
            labels: RunLabels::new(),
            arms,
            findings,
            folder,
            journal,
            results,
        })
    }

    /// With only the table's arms and items.
    pub fn header(&self) -> &Header {
        &self.results.header
    }

    pub fn settings(&self) -> &Settings {
        &self.header().settings
    }

    /// The rules by which its arms are compared.
    pub fn method(&self) -> Method<'_> {
        Method::new(self.settings(), &self.groups, self.earlier_comparisons)
    }

    /// Lays these prices over the stored rates. The run folder stays as it is.
    pub fn reprice(&mut self, prices: &BTreeMap<String, CustomPrice>) {
        // The trials share the journal, which would otherwise be copied.
        self.results.trials.clear();
        let journal = Arc::make_mut(&mut self.journal);
        reprice(journal, prices);
        find_inherited_reads(journal);
        journal.later_prices.extend(prices.clone());
        self.results.trials = Table::reported(&self.journal).trials;
    }

    pub fn set_margin(&mut self, margin: f64) {
        self.results.header.settings.judge.margin = Some(margin);
    }

    /// One for each item, in their order. Files have none.
    pub fn rows(&self) -> Result<Vec<Row>, Error> {
        let mut rows = self.folder.rows(&self.journal.header)?;
        rows.retain(|row| self.findings.is_item(row.id.as_str()));
        Ok(rows)
    }

    pub fn group_by(&mut self, wanted: &str) -> Result<(), Error> {
        let rows = self.rows()?;
        if rows.is_empty() {
            return Err(Error::NoRows);
        }
        let column = Column::find(&rows, wanted);
        self.by = Some(column.map_err(|remedy| Error::NoColumn(wanted.into(), remedy))?);
        Ok(())
    }

    /// Each request that an arm made in the table's trials, with the arm's index.
    pub fn arm_requests(&self) -> impl Iterator<Item = (usize, &Request)> + Clone {
        let trials = self.results.trials.iter();
        trials.flat_map(|trial| trial.requests().map(|request| (trial.id.arm, request)))
    }

    /// One arm's requests, each with the agent that made it.
    pub fn requests_with_agents(
        &self,
        arm: usize,
    ) -> impl Iterator<Item = (&Request, Option<&AgentSettings>)> {
        let trials = self
            .results
            .trials
            .iter()
            .filter(move |trial| trial.id.arm == arm);
        trials.flat_map(|trial| &trial.parts).flat_map(|part| {
            part.requests()
                .map(|request| (request, part.agent_of(&self.arms[part.arm], request)))
        })
    }

    /// All the requests of the table's trials, a judge's too, in the order in which they began.
    pub fn all_requests(&self) -> impl Iterator<Item = (TrialId, &Request)> {
        let mut reported = HashMap::new();
        for trial in &self.results.trials {
            reported.extend(trial.stored().map(|stored| (stored.id, trial.id)));
        }
        self.journal
            .requests
            .iter()
            .filter_map(move |request| match request.start.trial {
                id @ TrialId { round: 0, .. } => Some((id, request)),
                id => Some((*reported.get(&id)?, request)),
            })
    }

    pub fn items(&self) -> Vec<ItemId> {
        self.findings.items()
    }

    /// The index of an arm other than the baseline.
    pub fn rival_named(&self, name: &str) -> Result<usize, Error> {
        let mut rivals = self.arms[1..].iter().map(|arm| arm.name.as_str());
        let remedy = crate::config::nearest(name, rivals.clone());
        rivals
            .position(|rival| rival == name)
            .map(|index| index + 1)
            .ok_or(Error::NoArm(name.into(), remedy))
    }

    pub fn is_program(&self, arm: usize) -> bool {
        matches!(self.arms[arm].source, ArmSource::Program(_))
    }
}
