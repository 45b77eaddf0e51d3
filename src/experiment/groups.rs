//! Rows that are no independent draws: copies of one input, and rows that share a document.
//!
//! Such rows fail together, so ten of them say little more than one. Intervals are taken over the
//! groups that are found here, and a hold-out keeps each together.

use std::collections::{BTreeSet, HashMap, HashSet};

use petgraph::unionfind::UnionFind;

use crate::config::variables;
use crate::graph::arm::{Arm, Work};
use crate::model::{Grouping, Groups, Hash, Row, RowSettings, Settings};

/// A shorter text that rows share is more likely a category than a document.
const SHORTEST_DOCUMENT: usize = 200;
/// With fewer values, a long text is more likely an instruction.
const FEWEST_DOCUMENTS: usize = 10;

/// The groups of these rows, as these arms see them.
pub fn find_groups<'a>(
    rows: &[Row],
    settings: &Settings,
    arms: impl IntoIterator<Item = &'a Arm>,
) -> Groups {
    let Some(row_settings) = &settings.rows else {
        return Groups::default();
    };
    let columns: BTreeSet<_> = rows.iter().flat_map(|row| row.columns.keys()).collect();
    let column = match &row_settings.grouping {
        Grouping::Off => return Groups::default(),
        Grouping::Column(name) => Some(name),
        Grouping::Automatic => document_column(rows, &columns),
    };
    let mut groups = UnionFind::new(rows.len());
    let is_used = column.is_some_and(|column| join_equal(&mut groups, rows, &[column]));
    let inputs = Inputs::new(settings, arms);
    let is_input = |name: &&String| inputs.include(name, rows, row_settings);
    let read: Vec<_> = columns.iter().copied().filter(is_input).collect();
    if !inputs.hold_id(rows, &read) {
        join_equal(&mut groups, rows, &read);
    }
    let mut firsts = HashMap::new();
    let labels = groups.into_labeling().into_iter().enumerate();
    Groups {
        first_items: labels
            .map(|(index, label)| *firsts.entry(label).or_insert(index))
            .collect(),
        column: column.filter(|_| is_used).cloned(),
    }
}

/// What the arms and their workspaces get of a row.
struct Inputs {
    /// What templates and routes read.
    names: BTreeSet<String>,
    /// Those of them that choose the workspace.
    of_workspace: BTreeSet<String>,
    /// A command or a program gets every visible column.
    is_whole_row: bool,
}

impl Inputs {
    fn new<'a>(settings: &Settings, arms: impl IntoIterator<Item = &'a Arm>) -> Self {
        let read = |template: &str| variables(template).unwrap_or_default();
        let mut of_workspace = BTreeSet::new();
        if let Some(task) = settings.task() {
            let setup = settings.corpus.setup.iter().flatten();
            let templates = setup.chain(&task.revision).chain([&task.workspace]);
            of_workspace.extend(templates.flat_map(|template| read(template)));
        }
        let mut names = of_workspace.clone();
        let arms: Vec<_> = arms.into_iter().collect();
        let mut is_whole_row = false;
        for node in arms.iter().flat_map(|arm| arm.graph.all_nodes()) {
            names.extend(node.work.templates().flat_map(read));
            is_whole_row |= matches!(node.work, Work::Command(_) | Work::Program(_));
        }
        names.extend(arms.iter().flat_map(|arm| arm.inputs().into_keys()));
        Self {
            names,
            of_workspace,
            is_whole_row,
        }
    }

    /// Whether the id is part of the input, which is then the same for no two rows.
    /// A command that gets nothing else to tell the rows apart must go by their ids.
    fn hold_id(&self, rows: &[Row], read: &[&String]) -> bool {
        let varies = |column: &&String| {
            rows.iter()
                .any(|row| row.text(column) != rows[0].text(column))
        };
        let mut questions = read
            .iter()
            .filter(|column| !self.of_workspace.contains(**column));
        let reads_id = self.names.contains("item") && !read.iter().any(|column| *column == "item");
        reads_id || self.is_whole_row && !questions.any(varies)
    }

    fn include(&self, column: &str, rows: &[Row], settings: &RowSettings) -> bool {
        let is_id = || rows.iter().all(|row| row.text(column) == row.id.as_str());
        self.names.contains(column) || self.is_whole_row && !settings.is_hidden(column) && !is_id()
    }
}

/// Joins the rows that have the same words in these columns, and says whether there were any.
fn join_equal(groups: &mut UnionFind<usize>, rows: &[Row], columns: &[&String]) -> bool {
    let mut firsts = HashMap::new();
    let mut has_joined = false;
    for (index, row) in rows.iter().enumerate() {
        let words =
            |column: &&String| Vec::from_iter(row.text(column).split_whitespace()).join(" ");
        let cells: Vec<_> = columns.iter().map(words).collect();
        if cells.iter().any(|cell| !cell.is_empty()) {
            let first = *firsts.entry(Hash::of_parts(cells)).or_insert(index);
            has_joined |= groups.union(first, index);
        }
    }
    has_joined
}

/// Of the columns of long texts that rows share, the one that makes the fewest groups.
fn document_column<'a>(rows: &[Row], columns: &BTreeSet<&'a String>) -> Option<&'a String> {
    let groups_by = |column: &String| {
        let mut texts: Vec<_> = rows.iter().map(|row| row.text(column)).collect();
        texts.retain(|text| !text.is_empty());
        let distinct: HashSet<_> = texts.iter().collect();
        let is_long = |text: &str| text.chars().nth(SHORTEST_DOCUMENT - 1).is_some();
        let long = distinct.iter().filter(|text| is_long(text)).count();
        let holds_documents = distinct.len() >= FEWEST_DOCUMENTS && 2 * long >= distinct.len();
        let saved = texts.len() - distinct.len();
        (holds_documents && saved > 0).then_some(rows.len() - saved)
    };
    let found = columns
        .iter()
        .filter_map(|column| Some((groups_by(column)?, *column)));
    found.min().map(|(_, column)| column)
}
