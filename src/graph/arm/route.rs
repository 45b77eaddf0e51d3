//! Routing tables: deciding on a state, and listing every case that a table can meet.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::sync::OnceLock;

use serde_json::Value;

use super::contract::{Field, Shape, same};
use crate::config::Span;

pub const MAX_CASES: usize = 65_536;

/// A node's routes, in the order in which they are tried.
#[derive(Debug)]
pub struct Table {
    pub all: bool,
    pub rows: Vec<Row>,
    /// The truth table, once the checks know the fields' types.
    pub(super) cases: OnceLock<Vec<Case>>,
    pub(super) types: OnceLock<BTreeMap<String, Vec<Field>>>,
    pub(super) span: Span,
}

/// One route of a table.
#[derive(Debug)]
pub struct Row {
    pub(super) when: Vec<Condition>,
    pub to: Vec<usize>,
    pub(super) span: Span,
}

#[derive(Debug)]
pub(super) struct Condition {
    pub field: String,
    pub test: Test,
    pub span: Span,
}

#[derive(Debug, PartialEq)]
pub(super) enum Test {
    OneOf(Vec<Value>),
    /// Of a number or a list's length; both ends count.
    Within(f64, f64),
    Empty(bool),
}

/// Values that the table cannot tell apart, and the rows that take them.
#[derive(Debug)]
pub struct Case {
    pub values: Vec<String>,
    pub rows: Vec<usize>,
}

/// A value as a test sees it: of a list, only its length.
#[derive(Clone, PartialEq)]
enum Seen {
    Scalar(Value),
    List(f64),
}

impl Test {
    pub fn parse(value: &Value) -> Option<Self> {
        let scalar = |value: &Value| !value.is_array() && !value.is_object() && !value.is_null();
        match value {
            Value::Array(values) => (!values.is_empty() && values.iter().all(scalar))
                .then(|| Self::OneOf(values.clone())),
            Value::Object(keys) if keys.len() == 1 && keys.contains_key("empty") => {
                keys["empty"].as_bool().map(Self::Empty)
            }
            Value::Object(keys)
                if !keys.is_empty() && keys.keys().all(|key| key == "min" || key == "max") =>
            {
                let end = |key, open| keys.get(key).map_or(Some(open), Value::as_f64);
                Some(Self::Within(
                    end("min", f64::NEG_INFINITY)?,
                    end("max", f64::INFINITY)?,
                ))
            }
            value => scalar(value).then(|| Self::OneOf(vec![value.clone()])),
        }
    }

    fn passes(&self, seen: &Seen) -> bool {
        match (self, seen) {
            (Self::OneOf(values), Seen::Scalar(value)) => {
                values.iter().any(|wanted| same(wanted, value))
            }
            (Self::OneOf(_), Seen::List(_)) => false,
            (Self::Within(min, max), Seen::Scalar(value)) => {
                value.as_f64().is_some_and(|n| (*min..=*max).contains(&n))
            }
            (Self::Within(min, max), Seen::List(length)) => (*min..=*max).contains(length),
            (Self::Empty(empty), Seen::Scalar(value)) => *empty == (value.is_null() || value == ""),
            (Self::Empty(empty), Seen::List(length)) => *empty == (*length == 0.0),
        }
    }

    /// If this test cannot apply to such a field, what can.
    pub fn misfit(&self, field: &Field) -> Option<String> {
        let numeric = |choices: &[Value]| {
            choices
                .iter()
                .all(|choice| choice.is_number() || choice.is_null())
        };
        let fits = match (self, &field.shape) {
            (Self::Empty(_), Shape::Choice(choices)) if choices.contains(&"".into()) => true,
            (Self::Empty(_), shape) => {
                field.nullable || matches!(shape, Shape::Text | Shape::List { .. })
            }
            (Self::Within(..), Shape::Choice(choices)) => numeric(choices),
            (Self::Within(..), shape) => matches!(shape, Shape::Number { .. } | Shape::List { .. }),
            (Self::OneOf(values), Shape::Boolean) => values.iter().all(Value::is_boolean),
            (Self::OneOf(values), Shape::Number { .. }) => values.iter().all(Value::is_number),
            (Self::OneOf(values), Shape::Choice(choices)) => {
                values.iter().all(|v| choices.iter().any(|c| same(c, v)))
            }
            (Self::OneOf(_), _) => false,
        };
        (!fits).then(|| match &field.shape {
            Shape::Boolean => "test it with `true` or `false`".into(),
            Shape::Number { .. } => "test it with a number, a list of numbers, or `{ min, max \
                }`"
            .into(),
            Shape::List { .. } => "test its length with `{ min, max }` or `{ empty = true \
                }`"
            .into(),
            Shape::Choice(choices) => format!("its values are {}", Value::from(choices.clone())),
            Shape::Text => {
                "free text can only be tested with `{ empty = true }`; to route on it, list its \
                 values in the contract"
                    .into()
            }
            Shape::Other => "let a `command` node turn it into a boolean, a number or a \
                choice"
                .into(),
        })
    }

    fn bounds(&self) -> Vec<f64> {
        match self {
            Self::OneOf(values) => values.iter().filter_map(Value::as_f64).collect(),
            Self::Within(min, max) => vec![*min, *max],
            Self::Empty(_) => vec![0.0],
        }
    }
}

impl Table {
    /// The fields that it reads, in order of first mention.
    pub fn fields(&self) -> Vec<&str> {
        let conditions = self.rows.iter().flat_map(|row| &row.when);
        let fields: indexmap::IndexSet<_> = conditions
            .map(|condition| condition.field.as_str())
            .collect();
        fields.into_iter().collect()
    }

    /// The indices of the rows that fire.
    pub fn decide<V: Deref<Target = Value>>(
        &self,
        value_of: impl Fn(&str) -> Option<V>,
    ) -> Vec<usize> {
        self.fire(|field| match value_of(field).as_deref() {
            Some(Value::Array(list)) => Seen::List(list.len() as f64),
            value => Seen::Scalar(value.cloned().unwrap_or_default()),
        })
    }

    fn fire(&self, seen: impl Fn(&str) -> Seen) -> Vec<usize> {
        let takes = |row: &Row| {
            row.when
                .iter()
                .all(|condition| condition.test.passes(&seen(&condition.field)))
        };
        let rows = (0..self.rows.len()).filter(|index| takes(&self.rows[*index]));
        rows.take(if self.all { usize::MAX } else { 1 }).collect()
    }

    /// Where those rows lead, each node once.
    pub fn targets(&self, rows: &[usize]) -> Vec<usize> {
        let mut targets: Vec<_> = rows
            .iter()
            .flat_map(|row| self.rows[*row].to.clone())
            .collect();
        targets.sort_unstable();
        targets.dedup();
        targets
    }

    pub fn truth_table(&self) -> &[Case] {
        self.cases.get().map_or(&[], Vec::as_slice)
    }

    /// Tries one value from each class of each field, in every combination.
    /// `None` if that is too many.
    pub(super) fn enumerate(&self, types: &BTreeMap<&str, Vec<Field>>) -> Option<Vec<Case>> {
        let fields = self.fields();
        let classes: Vec<_> = fields
            .iter()
            .map(|field| self.classes(field, &types[field]))
            .collect();
        let count = classes
            .iter()
            .try_fold(1usize, |count, class| count.checked_mul(class.len()));
        let case = |mut number: usize| {
            let mut chosen = vec![None; fields.len()];
            for (place, class) in classes.iter().enumerate().rev() {
                chosen[place] = Some(&class[number % class.len()]);
                number /= class.len();
            }
            let chosen: Vec<_> = chosen.into_iter().flatten().collect();
            let rows = self.fire(|field| {
                chosen[fields.iter().position(|f| *f == field).unwrap_or_default()]
                    .1
                    .clone()
            });
            Case {
                values: chosen.iter().map(|(label, _)| label.clone()).collect(),
                rows,
            }
        };
        Some(
            (0..count.filter(|count| *count <= MAX_CASES)?)
                .map(case)
                .collect(),
        )
    }

    /// A label and a sample for each set of values that this table treats alike.
    fn classes(&self, field: &str, types: &[Field]) -> Vec<(String, Seen)> {
        let conditions = self
            .rows
            .iter()
            .flat_map(|row| &row.when)
            .filter(|condition| condition.field == field);
        let tests: Vec<_> = conditions.map(|condition| &condition.test).collect();
        let scalar = |value: Value| (value.to_string(), Seen::Scalar(value));
        let mut all = Vec::new();
        for kind in types {
            let mut classes = match &kind.shape {
                Shape::Boolean => vec![scalar(true.into()), scalar(false.into())],
                Shape::Choice(choices) => choices.iter().cloned().map(scalar).collect(),
                Shape::Text => {
                    vec![
                        ("empty".into(), Seen::Scalar("".into())),
                        ("text".into(), Seen::Scalar("x".into())),
                    ]
                }
                Shape::Other => vec![("set".into(), Seen::Scalar(true.into()))],
                Shape::Number { whole, min, max } => {
                    ranges(&tests, *whole, *min, *max, "", |n| Seen::Scalar(n.into()))
                }
                Shape::List { min, max } => ranges(&tests, true, *min, *max, "length ", Seen::List),
            };
            classes.extend(kind.nullable.then(|| scalar(Value::Null)));
            classes.retain(|class| !all.contains(class));
            all.extend(classes);
        }
        all
    }
}

/// Cuts `min..=max` at every number that a test names, and joins neighbours that no test tells
/// apart.
fn ranges(
    tests: &[&Test],
    whole: bool,
    min: f64,
    max: f64,
    prefix: &str,
    seen: fn(f64) -> Seen,
) -> Vec<(String, Seen)> {
    let (min, max) = if whole {
        (min.ceil(), max.floor())
    } else {
        (min, max)
    };
    let mut starts = vec![min.max(f64::MIN)];
    for bound in tests
        .iter()
        .flat_map(|test| test.bounds())
        .filter(|bound| bound.is_finite())
    {
        starts.extend(if whole {
            [bound.ceil(), bound.floor() + 1.0]
        } else {
            [bound, bound.next_up()]
        });
    }
    starts.retain(|start| (min..=max).contains(start));
    starts.sort_by(f64::total_cmp);
    starts.dedup_by(|a, b| {
        tests
            .iter()
            .all(|test| test.passes(&seen(*a)) == test.passes(&seen(*b)))
    });
    // A bound made by `next_up` or `next_down` prints as many digits, so show it as "over 0.5" or
    // "under 0.5".
    let open =
        |bound: f64, inner: f64| !whole && bound.to_string().len() > inner.to_string().len() + 8;
    let label = |low: f64, high: f64| {
        let from = if open(low, low.next_down()) {
            format!("over {}", low.next_down())
        } else {
            format!("from {low}")
        };
        let to = if open(high, high.next_up()) {
            format!("under {}", high.next_up())
        } else {
            format!("up to {high}")
        };
        match (low > f64::MIN, high.is_finite()) {
            _ if low == high => low.to_string(),
            (true, true) => format!("{from} {to}"),
            (true, false) => from,
            (false, true) => to,
            (false, false) => "any".into(),
        }
    };
    let ends = starts
        .iter()
        .skip(1)
        .map(|next| if whole { next - 1.0 } else { next.next_down() })
        .chain([max]);
    starts
        .iter()
        .zip(ends)
        .map(|(low, high)| (format!("{prefix}{}", label(*low, high)), seen(*low)))
        .collect()
}

/// The row's condition in words.
impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let words = |Condition { field, test, .. }: &Condition| match test {
            Test::OneOf(values) => {
                format!(
                    "{field} = {}",
                    values
                        .iter()
                        .map(Value::to_string)
                        .collect::<Vec<_>>()
                        .join(" or ")
                )
            }
            Test::Within(min, max) if max.is_infinite() => format!("{field} >= {min}"),
            Test::Within(min, max) if min.is_infinite() => format!("{field} <= {max}"),
            Test::Within(min, max) => format!("{min} <= {field} <= {max}"),
            Test::Empty(true) => format!("{field} is empty"),
            Test::Empty(false) => format!("{field} is not empty"),
        };
        match self.when.is_empty() {
            true => f.write_str("any"),
            false => f.write_str(
                &self
                    .when
                    .iter()
                    .map(words)
                    .collect::<Vec<_>>()
                    .join(" and "),
            ),
        }
    }
}
