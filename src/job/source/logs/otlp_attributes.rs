//! OpenTelemetry's typed attributes as plain JSON.

use serde_json::{Map, Value};

use super::values::list;

pub fn plain(typed: &Value) -> Value {
    let Some((kind, value)) = typed.as_object().and_then(|typed| typed.iter().next()) else {
        return Value::Null;
    };
    match kind.as_str() {
        "arrayValue" => list(&value["values"]).iter().map(plain).collect(),
        "kvlistValue" => attributes(&value["values"]),
        "intValue" => value
            .as_str()
            .and_then(|digits| digits.parse::<i64>().ok())
            .map_or(value.clone(), Value::from),
        _ => value.clone(),
    }
}

pub fn attributes(pairs: &Value) -> Value {
    let pair = |pair: &Value| Some((pair["key"].as_str()?.to_owned(), plain(&pair["value"])));
    Value::Object(list(pairs).iter().filter_map(pair).collect())
}

/// The list that is spread over attributes such as `PREFIX0.role` and `PREFIX1.role`.
pub fn indexed(attributes: &Value, prefix: &str) -> Value {
    let mut tree = Value::Null;
    for (name, value) in attributes.as_object().into_iter().flatten() {
        if let Some(path) = name.strip_prefix(prefix) {
            *path.split('.').take(DEEPEST).fold(&mut tree, child) = value.clone();
        }
    }
    with_lists(tree)
}

const DEEPEST: usize = 12;

fn child<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    if !parent.is_object() {
        *parent = Map::new().into();
    }
    &mut parent[key]
}

/// Turns each object whose keys are numbers into a list.
fn with_lists(tree: Value) -> Value {
    let Value::Object(fields) = tree else {
        return tree;
    };
    let is_list = fields.keys().all(|key| key.parse::<u32>().is_ok());
    let mut fields: Vec<_> = fields
        .into_iter()
        .map(|(key, value)| (key, with_lists(value)))
        .collect();
    if is_list {
        fields.sort_by_key(|(key, _)| key.parse::<u32>().ok());
        fields.into_iter().map(|(_, value)| value).collect()
    } else {
        fields.into_iter().collect()
    }
}
