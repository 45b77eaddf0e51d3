//! A stored run, read whole. Reading checks nothing that a later release might be stricter about.

use std::collections::BTreeMap;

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
    AgentSettings, ArmSource, Groups, ItemId, Journal, OwnPrice, Request, Row, Settings,
};
use crate::results::parts::narrow;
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
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Arm(#[from] arm::Error),
}

/// A run's journal with its arms and rows.
pub struct Record {
    pub folder: RunFolder,
    /// What the figures come from. For a run in rounds, that is a part of [`Self::whole`].
    pub journal: Journal,
    pub job: Job,
    pub arms: Vec<Arm>,
    pub findings: Findings<ItemId>,
    /// The column by which the items are grouped, if one was asked for.
    pub by: Option<Column>,
    pub groups: Groups,
    /// The columns in none of whose classes an arm may lose much.
    pub classes: Vec<Column>,
    /// How many other comparisons the replayed runs made on these rows.
    earlier_comparisons: usize,
    /// The stored journal of a run in rounds.
    in_rounds: Option<Journal>,
}

impl Record {
    pub fn read(folder: RunFolder) -> Result<Self, Error> {
        let mut journal = folder.read()?;
        let prices = journal.later_prices.clone();
        reprice(&mut journal, &prices);
        let rows = folder.rows(&journal.header)?;
        Self::new(folder, journal, rows)
    }

    /// `rows` are all that the run has, sorted by id.
    pub fn new(folder: RunFolder, mut stored: Journal, mut rows: Vec<Row>) -> Result<Self, Error> {
        find_inherited_reads(&mut stored);
        let (journal, in_rounds) = match stored.header.settings.rounds {
            Some(_) => (narrow(&stored), Some(stored)),
            None => (stored, None),
        };
        let settings = &journal.header.settings;
        let arms: Vec<_> = settings
            .arms
            .iter()
            .map(Arm::restore)
            .collect::<Result<_, _>>()?;
        let findings = Findings(journal.header.items.clone());
        rows.retain(|row| findings.is_item(row.id.as_str()));
        let classes = settings
            .rows
            .as_ref()
            .map(|settings| Column::of_classes(&rows, settings));
        Ok(Self {
            groups: find_groups(&rows, settings, &arms),
            classes: classes.unwrap_or_default(),
            earlier_comparisons: count_earlier(&journal),
            job: Job::new(settings),
            by: None,
            arms,
            findings,
            folder,
            journal,
            in_rounds,
        })
    }

    /// The rules by which its arms are compared.
    pub fn method(&self) -> Method<'_> {
        let settings = &self.journal.header.settings;
        Method::new(settings, &self.groups, self.earlier_comparisons)
    }

    /// The journal as it is stored.
    pub fn whole(&self) -> &Journal {
        self.in_rounds.as_ref().unwrap_or(&self.journal)
    }

    fn journals(&mut self) -> impl Iterator<Item = &mut Journal> {
        self.in_rounds.iter_mut().chain([&mut self.journal])
    }

    /// Lays these prices over the stored rates. The run folder stays as it is.
    pub fn reprice(&mut self, prices: &BTreeMap<String, OwnPrice>) {
        for journal in self.journals() {
            reprice(journal, prices);
            find_inherited_reads(journal);
            journal.later_prices.extend(prices.clone());
        }
    }

    pub fn set_margin(&mut self, margin: f64) {
        self.journals()
            .for_each(|journal| journal.header.settings.judge.margin = Some(margin));
    }

    /// One for each item, in their order.
    pub fn rows(&self) -> Result<Vec<Row>, Error> {
        let mut rows = self.folder.rows(&self.journal.header)?;
        rows.retain(|row| self.findings.is_item(row.id.as_str()));
        Ok(rows)
    }

    pub fn group_by(&mut self, wanted: &str) -> Result<(), Error> {
        if !self.job.has_answers {
            return Err(Error::NoRows);
        }
        let column = Column::find(&self.rows()?, wanted);
        self.by = Some(column.map_err(|remedy| Error::NoColumn(wanted.into(), remedy))?);
        Ok(())
    }

    /// The agent that made an arm's request.
    pub fn agent_of(&self, request: &Request) -> Option<&AgentSettings> {
        let settings = &self.journal.header.settings;
        let arm = request.start.trial.arm;
        let (_, node) = self.arms.get(arm)?.graph.find(&request.start.node)?;
        let named = node.work.agent().unwrap_or(Settings::PROGRAM_AGENT);
        settings.agents.get(settings.arms[arm].variant.agent(named))
    }

    pub fn items(&self) -> Vec<ItemId> {
        self.findings.items()
    }

    pub fn is_program(&self, arm: usize) -> bool {
        matches!(self.arms[arm].source, ArmSource::Program(_))
    }
}
