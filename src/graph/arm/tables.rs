//! Checks on a routing table: its tests fit their fields, it has no gap, and each row can fire.

use std::collections::BTreeMap;

use super::contract::{Field, Shape};
use super::flow::{Scope, read};
use super::route::{Case, Condition, MAX_CASES, Table};
use crate::config::{Diagnostics, Source};

const MOST_GAPS_SHOWN: usize = 4;

/// The table keeps the cases and types that this works out.
pub fn check(table: &Table, scope: &Scope, source: &Source) -> Result<(), Diagnostics> {
    let mut types = BTreeMap::new();
    for condition in table.rows.iter().flat_map(|row| &row.when) {
        let found = read(scope, &condition.field, source, &condition.span)?;
        check_fit(condition, found, source)?;
        types.insert(condition.field.as_str(), found.to_vec());
    }
    let Some(cases) = table.enumerate(&types) else {
        let message = format!("the table has more than {MAX_CASES} cases");
        let remedy = "let a `command` node decide, and set one field";
        return Err(source.error(table.span.clone(), message, remedy));
    };

    let mut problems = Diagnostics::default();
    if let Some(gaps) = gaps(table, &cases) {
        let message = format!("the table has a gap: no row takes {gaps}");
        let remedy = "add a row for them, or a last row without `when`";
        problems.add(source.error(table.span.clone(), message, remedy));
    }
    for (index, row) in table.rows.iter().enumerate() {
        if !cases.iter().any(|case| case.rows.contains(&index)) {
            let message = format!("row {} can never fire", index + 1);
            let remedy =
                "earlier rows or the contract rule out all of its values; move it up, or remove it";
            problems.add(source.error(row.span.clone(), message, remedy));
        }
    }

    let types = types.into_iter().map(|(name, all)| (name.to_owned(), all));
    table.types.get_or_init(|| types.collect());
    table.cases.get_or_init(|| cases);
    problems.into_result()
}

/// `types` are those that the condition's field can have.
fn check_fit(condition: &Condition, types: &[Field], source: &Source) -> Result<(), Diagnostics> {
    let name = &condition.field;
    if types.is_empty() {
        let message = format!("the type of `{name}` is not known here");
        let remedy = "route on the parent's own field, not on one that a subgraph only hands back";
        return Err(source.error(condition.span.clone(), message, remedy));
    }
    // One of several choices need only be possible from one of the writers.
    let mut all_choices = Vec::new();
    for kind in types {
        if let Shape::Choice(values) = &kind.shape {
            all_choices.extend_from_slice(values);
        }
    }
    for kind in types {
        let mut pooled = kind.clone();
        if let Shape::Choice(values) = &mut pooled.shape {
            values.clone_from(&all_choices);
        }
        if let Some(remedy) = condition.test.misfit(&pooled) {
            let shape = kind.shape.name();
            let message = format!("`{name}` is {shape}, which this test does not fit");
            return Err(source.error(condition.span.clone(), message, remedy));
        }
    }
    Ok(())
}

/// The first cases that no row takes, in words. With `match = "all"`, none is a gap.
fn gaps(table: &Table, cases: &[Case]) -> Option<String> {
    let in_words = |case: &Case| {
        if case.values.is_empty() {
            return "any item".to_owned();
        }
        let pairs = table.fields().into_iter().zip(&case.values);
        let pairs = pairs.map(|(field, value)| format!("{field}: {value}"));
        Vec::from_iter(pairs).join(" with ")
    };
    let untaken = cases.iter().filter(|case| case.rows.is_empty());
    let shown: Vec<_> = untaken.take(MOST_GAPS_SHOWN).map(in_words).collect();
    (!table.all && !shown.is_empty()).then(|| shown.join("; "))
}
