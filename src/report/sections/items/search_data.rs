//! What the page's search box goes through: each item's id, text and classes, and each arm's result.

use std::cmp::Ordering;

use indexmap::IndexSet;
use serde::Serialize;

use super::listed::Blocks;
use super::story::by_relevance;
use crate::graph::arm::plain;
use crate::model::Row;
use crate::report::focus::Focus;
use crate::report::formats::document::{Document, one_line};
use crate::report::standings::Standing;
use crate::report::wording::words::{both_ends, count, plural, start_of};

/// With the folds' share, these keep a page under 5 MB.
const ID_BYTES: usize = 1_000_000;
const TEXT_BYTES: usize = 1_300_000;
const RESULT_BYTES: usize = 600_000;
/// Beside its id and its text, an item takes about this much.
const BYTES_PER_ITEM: usize = 12;
/// A column is offered as a filter if it has no more values than this, and no longer ones.
const MOST_VALUES: usize = 100;
const LONGEST_VALUE: usize = 80;
const MOST_COLUMNS: usize = 8;

/// Each list without a name of its own has an entry for each item. `find.js` reads this.
#[derive(Serialize)]
struct SearchData {
    noun: &'static str,
    /// Among the run's items.
    indices: Vec<usize>,
    ids: Vec<String>,
    texts: Vec<String>,
    columns: Vec<Column>,
    arms: Vec<ArmResults>,
}

/// A value for each item, with each distinct one written once.
#[derive(Serialize)]
struct Coded<T> {
    values: Vec<T>,
    codes: Vec<usize>,
}

#[derive(Serialize)]
struct Column {
    name: String,
    cells: Coded<String>,
}

#[derive(Serialize)]
struct ArmResults {
    name: String,
    index: usize,
    /// In words, and then the filters that it passes.
    outcomes: Coded<(String, Vec<&'static str>)>,
    routes: Coded<String>,
}

impl<T: Eq + std::hash::Hash> FromIterator<T> for Coded<T> {
    fn from_iter<I: IntoIterator<Item = T>>(all: I) -> Self {
        let mut values = IndexSet::new();
        let codes = all
            .into_iter()
            .map(|value| values.insert_full(value).0)
            .collect();
        Self {
            values: values.into_iter().collect(),
            codes,
        }
    }
}

/// The page never sees a `<`, which could end the element that holds the data.
fn json(data: &impl Serialize) -> String {
    serde_json::to_string(data)
        .expect("plain data")
        .replace('<', "\\u003c")
}

/// As many items as have room, those that the leading arm loses first.
fn indices(focus: &Focus, leading: &Blocks, bytes_per_item: usize) -> Vec<usize> {
    let items = &focus.record.findings.0;
    let mut indices = Vec::from_iter(0..items.len());
    indices.sort_by_cached_key(|index| leading.against_baseline(*index) != Ordering::Less);
    let mut used = 0;
    let fits = |index: &usize| {
        used += json(&items[*index].0.as_str()).len() + bytes_per_item;
        used <= ID_BYTES
    };
    indices.into_iter().take_while(fits).collect()
}

/// Each row's cells as one text, and whether any was cut.
fn texts(focus: &Focus, rows: &[&Row]) -> (Vec<String>, bool) {
    let Some(first) = rows.first() else {
        return (Vec::new(), false);
    };
    let order = by_relevance(focus.record, &first.columns);
    let rank = |name: &String| {
        order
            .iter()
            .position(|(known, _)| *known == name)
            .unwrap_or(order.len())
    };
    let text = |row: &Row, most_chars: usize| {
        let mut cells = Vec::from_iter(&row.columns);
        cells.sort_by_cached_key(|(name, _)| rank(name));
        let cells = cells
            .into_iter()
            .map(|(_, cell)| plain(cell))
            .filter(|cell| !cell.is_empty() && cell != row.id.as_str());
        let cut = both_ends(&Vec::from_iter(cells).join(" · "), most_chars);
        one_line(Vec::from_iter(cut.split_whitespace()).join(" "))
    };
    let mut most_chars = TEXT_BYTES;
    loop {
        let mut used = 0;
        let fitting = rows
            .iter()
            .map(|row| text(row, most_chars))
            .take_while(|text| {
                used += json(text).len();
                used <= TEXT_BYTES || most_chars == 0
            });
        let fitting: Vec<_> = fitting.collect();
        if fitting.len() == rows.len() {
            return (fitting, most_chars < TEXT_BYTES);
        }
        most_chars = (most_chars * 3 / 4).min(2 * TEXT_BYTES / rows.len());
    }
}

fn columns(rows: &[Row]) -> Vec<&String> {
    let is_a_class = |name: &&String| {
        let mut values = IndexSet::new();
        let is_short_list = rows.iter().all(|row| {
            let value = row.text(name);
            let is_short = value.len() <= LONGEST_VALUE;
            values.insert(value);
            is_short && values.len() <= MOST_VALUES
        });
        is_short_list && (2..rows.len()).contains(&values.len())
    };
    let names = rows.iter().take(1).flat_map(|row| row.columns.keys());
    names.filter(is_a_class).take(MOST_COLUMNS).collect()
}

fn results(focus: &Focus, standing: &Standing, indices: &[usize]) -> ArmResults {
    let blocks = Blocks::new(focus, standing.arm);
    let first = blocks.at_first_cap().find_map(|block| block.last());
    let outcome = |index: &usize| {
        let tally = blocks.tally(standing.arm, *index);
        let by_itself = match tally.mean() {
            None => "no score",
            Some(1.0) => "solved",
            Some(_) => "not solved",
        };
        let against_baseline = match blocks.against_baseline(*index) {
            Ordering::Less => Some("worse than the baseline"),
            Ordering::Greater => Some("better than the baseline"),
            Ordering::Equal => None,
        };
        let words = if first.is_some() {
            tally.words()
        } else {
            "never ran".into()
        };
        (
            words,
            against_baseline.into_iter().chain([by_itself]).collect(),
        )
    };
    let route = |index: &usize| match first.and_then(|side| side.trial.by_item.get(*index)) {
        Some(result) if !result.path.is_empty() => start_of(&result.path, 200),
        _ => "none".into(),
    };
    ArmResults {
        name: one_line(standing.arm),
        index: standing.index,
        outcomes: indices.iter().map(outcome).collect(),
        routes: indices.iter().map(route).collect(),
    }
}

/// `arms` starts with the one that the decision is about, and the baseline.
pub fn finder(doc: &mut Document, focus: &Focus, arms: &[Standing], all_rows: &[Row]) {
    let items = &focus.record.findings.0;
    let names = columns(all_rows);
    let indices = indices(
        focus,
        &Blocks::new(focus, arms[0].arm),
        BYTES_PER_ITEM + 3 * names.len(),
    );
    let rows: Vec<_> = indices
        .iter()
        .filter_map(|index| all_rows.get(*index))
        .collect();
    let (texts, is_text_cut) = texts(focus, &rows);
    let column = |name: &String| Column {
        name: one_line(name),
        cells: rows.iter().map(|row| one_line(row.text(name))).collect(),
    };
    let mut used = 0;
    let fits = |results: &ArmResults| {
        used += json(results).len();
        used <= RESULT_BYTES
    };
    let search_data = SearchData {
        noun: focus.noun(),
        ids: indices
            .iter()
            .map(|index| items[*index].0.to_string())
            .collect(),
        texts,
        columns: names.into_iter().map(column).collect(),
        arms: arms
            .iter()
            .map(|standing| results(focus, standing, &indices))
            .take_while(fits)
            .collect(),
        indices,
    };
    if search_data.arms.is_empty() {
        return;
    }
    doc.finder(json(&search_data));

    let noun = focus.noun();
    let mut cuts = Vec::new();
    if search_data.ids.len() < items.len() {
        let (shown, all) = (
            count(search_data.ids.len() as f64),
            plural(items.len(), noun),
        );
        cuts.push(format!(
            "The search covers {shown} of the {all}, the lost ones first."
        ));
    }
    if search_data.arms.len() < arms.len() {
        cuts.push(format!(
            "It has room for {}.",
            plural(search_data.arms.len(), "arm")
        ));
    }
    if is_text_cut {
        cuts.push(format!(
            "Of a long {noun}, only the start and the end are searched."
        ));
    }
    cuts.push(format!(
        "`routebench report RUN --item ID` shows any {noun} in full."
    ));
    doc.note(cuts.join(" "));
}
