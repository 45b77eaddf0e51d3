//! A stored run, read whole. Reading checks nothing that a later release might be stricter about.

use std::collections::BTreeMap;

use super::cost::cache::find_inherited_reads;
use super::earlier::count_earlier;
use super::quality::columns::Column;
use super::stats::method::Method;
use crate::experiment::find_groups;
use crate::graph::arm::{self, Arm};
use std::sync::OnceLock;

use crate::job::Job;
use crate::job::files::Findings;
use crate::llm::price::reprice;
use crate::model::{
    AgentSettings, ArmSource, Groups, ItemId, Journal, OwnPrice, Request, Row, Settings,
};
use crate::model::{Change, Hash, TrialRecord, changes_by_item};
use crate::results::answers::{Final, Walks};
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
    #[error("the run has no arm {0:?} beside the baseline; {1}")]
    NoArm(String, String),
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
    pub labels: crate::model::RunLabels,
    /// See [`Self::answer_hashes`].
    pub answer_hashes: OnceLock<Vec<Vec<Option<Hash>>>>,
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
        Ok(Self {
            labels: folder.labels()?,
            ..Self::new(folder, journal, rows)?
        })
    }

    /// `rows` are all that the run has, sorted by id.
    pub fn new(folder: RunFolder, mut stored: Journal, mut rows: Vec<Row>) -> Result<Self, Error> {
        find_inherited_reads(&mut stored);
        let (journal, in_rounds) = match stored.header.settings.rounds.is_some()
            || stored.header.settings.item_shards.is_some()
        {
            true => (narrow(&stored), Some(stored)),
            false => (stored, None),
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
            labels: Default::default(),
            answer_hashes: OnceLock::new(),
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

    /// Something of how each row's walk ended in this trial. `rows` are some of [`Self::rows`], in order.
    pub fn map_finals<T>(
        &self,
        trial: &TrialRecord,
        rows: &[Row],
        of_end: impl FnMut(&Row, Final) -> T,
    ) -> Vec<T> {
        let Some(settings) = &self.journal.header.settings.rows else {
            return Vec::new();
        };
        let is_wanted = |item: &ItemId| rows.binary_search_by(|row| row.id.cmp(item)).is_ok();
        let runs = trial
            .nodes
            .iter()
            .filter(|run| run.key.item.as_ref().is_none_or(is_wanted));
        let walks = Walks::new(&self.arms[trial.id.arm], settings, runs);
        // Only a fault of the scheduler's fails here, and the run itself would have met that.
        walks.map(&Vec::from_iter(rows), of_end).unwrap_or_default()
    }

    /// For each trial and item, a hash that is the same for equal results. `None` if it has no result.
    pub fn answer_hashes(&self) -> &[Vec<Option<Hash>>] {
        self.answer_hashes.get_or_init(|| {
            let rows = self.rows().unwrap_or_default();
            self.journal
                .trials
                .iter()
                .map(|trial| self.hashes_of(trial, &rows))
                .collect()
        })
    }

    fn hashes_of(&self, trial: &TrialRecord, rows: &[Row]) -> Vec<Option<Hash>> {
        let field = self
            .journal
            .header
            .settings
            .rows
            .as_ref()
            .map_or("", |rows| &rows.field);
        let answers = self.map_finals(trial, rows, |_, end| {
            end.answer(field)
                .map(|answer| Hash::of(format!("{answer:?}")))
        });
        let by_item = changes_by_item(&trial.nodes);
        let of_tree = trial.end.as_ref().map_or(&[][..], |end| &end.changes);
        let hash = |(place, (item, _)): (usize, &(ItemId, _))| {
            // In a shared tree, a change to a file that is no other item may be this one's.
            let may_be_its_own = |change: &&Change| {
                change.path.id() == *item || !self.findings.is_item(change.path.as_str())
            };
            let changes = by_item
                .get(item)
                .into_iter()
                .flatten()
                .chain(of_tree.iter().filter(may_be_its_own));
            let answer = if self.job.has_answers {
                Some((*answers.get(place)?)?)
            } else {
                None
            };
            Some(Hash::of(format!(
                "{answer:?}{:?}",
                Vec::from_iter(changes.map(|change| (&change.path, change.after)))
            )))
        };
        self.findings.0.iter().enumerate().map(hash).collect()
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

    /// The place of an arm other than the baseline.
    pub fn rival_named(&self, name: &str) -> Result<usize, Error> {
        let mut rivals = self.arms[1..].iter().map(|arm| arm.name.as_str());
        let remedy = crate::config::nearest(name, rivals.clone());
        rivals
            .position(|rival| rival == name)
            .map(|place| place + 1)
            .ok_or(Error::NoArm(name.into(), remedy))
    }

    pub fn is_program(&self, arm: usize) -> bool {
        matches!(self.arms[arm].source, ArmSource::Program(_))
    }
}
