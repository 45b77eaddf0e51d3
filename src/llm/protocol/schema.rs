//! A contract's JSON Schema in the forms that the APIs take. The reply is still held to the whole of it.

use serde_json::{Value, json};

use crate::model::Fields;
use crate::model::list;

/// OpenAI's strict mode refuses these.
const NOT_STRICT: [&str; 11] = [
    "allOf",
    "oneOf",
    "not",
    "if",
    "contains",
    "uniqueItems",
    "patternProperties",
    "propertyNames",
    "minProperties",
    "maxProperties",
    "dependentRequired",
];
/// All that Anthropic's structured output takes.
const OF_ANTHROPIC: [&str; 17] = [
    "$defs",
    "$ref",
    "$schema",
    "additionalProperties",
    "allOf",
    "anyOf",
    "const",
    "default",
    "definitions",
    "description",
    "enum",
    "items",
    "pattern",
    "properties",
    "required",
    "title",
    "type",
];
const FORMATS: [&str; 9] = [
    "date",
    "date-time",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "time",
    "uuid",
];

fn has_type(keys: &Fields, kind: &str) -> bool {
    keys.get("type")
        .is_some_and(|types| types == kind || list(types).iter().any(|other| other == kind))
}

/// Calls `change` on the schema, and on each one within it.
fn visit(schema: &mut Value, change: &mut impl FnMut(&mut Fields)) {
    let Value::Object(keys) = schema else { return };
    change(keys);
    for (key, inner) in keys {
        match (key.as_str(), inner) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(|one| visit(one, change))
            }
            ("anyOf" | "oneOf" | "allOf", Value::Array(all)) => {
                all.iter_mut().for_each(|one| visit(one, change))
            }
            ("items", one) => visit(one, change),
            _ => {}
        }
    }
}

fn has_other_format(keys: &Fields) -> bool {
    keys.get("format")
        .and_then(Value::as_str)
        .is_some_and(|format| !FORMATS.contains(&format))
}

/// Whether OpenAI's strict mode takes the schema: each object must require all of its fields and
/// allow no others.
pub fn is_strict(schema: &Value) -> bool {
    let mut fields = schema["properties"].as_object().into_iter().flatten();
    let is_required = |name: &String| list(&schema["required"]).iter().any(|other| other == name);
    let is_refused = |keys: &Fields| {
        NOT_STRICT.iter().any(|key| keys.contains_key(*key)) || has_other_format(keys)
    };
    match schema["type"].as_str() {
        _ if schema.as_object().is_some_and(is_refused) => false,
        Some("object") => {
            schema["additionalProperties"] == false
                && fields.all(|(name, inner)| is_required(name) && is_strict(inner))
        }
        Some("array") => is_strict(&schema["items"]),
        kind => kind.is_some(),
    }
}

/// OpenAI refuses a list or an object that does not say what it holds, even if that is anything.
pub fn filled(schema: &Value) -> Value {
    let mut schema = schema.clone();
    visit(&mut schema, &mut |keys| {
        for (kind, key) in [("array", "items"), ("object", "properties")] {
            if has_type(keys, kind) {
                keys.entry(key).or_insert(json!({}));
            }
        }
    });
    schema
}

/// The schema as structured output wants it: no object allows other fields, and a choice of texts
/// says that it is a text.
pub fn closed(schema: &Value) -> Value {
    let Value::Object(mut keys) = schema.clone() else {
        return schema.clone();
    };
    if let Some(Value::Object(fields)) = keys.get_mut("properties") {
        fields.values_mut().for_each(|inner| *inner = closed(inner));
        keys.entry("additionalProperties").or_insert(false.into());
    }
    keys.entry("items")
        .and_modify(|inner| *inner = closed(inner));
    if schema["enum"]
        .as_array()
        .is_some_and(|all| all.iter().all(Value::is_string))
    {
        keys.entry("type").or_insert("string".into());
    }
    keys.into()
}

/// With the bounds that Anthropic refuses told in words. `None` if it leaves a list or an object open.
pub fn for_anthropic(schema: &Value) -> Option<Value> {
    let mut schema = schema.clone();
    let mut is_open = false;
    visit(&mut schema, &mut |keys| {
        if let Some(choices) = keys.shift_remove("oneOf") {
            keys.insert("anyOf".into(), choices);
        }
        let says_what = ["type", "$ref", "anyOf", "allOf", "enum", "const"]
            .iter()
            .any(|key| keys.contains_key(*key));
        is_open |= !says_what || has_type(keys, "array") && !keys.contains_key("items");
        if has_type(keys, "object") {
            is_open |= !keys.contains_key("properties");
            keys.insert("additionalProperties".into(), false.into());
        }
        let is_usual_format = !has_other_format(keys);
        let is_taken = |key: &str, value: &Value| match key {
            "format" => is_usual_format,
            "minItems" => value.as_u64() <= Some(1),
            _ => OF_ANTHROPIC.contains(&key),
        };
        let (taken, refused): (Fields, Fields) = std::mem::take(keys)
            .into_iter()
            .partition(|(key, value)| is_taken(key, value));
        *keys = taken;
        if !refused.is_empty() {
            let told = keys
                .get("description")
                .and_then(Value::as_str)
                .unwrap_or_default();
            let text = format!("{told} It must meet {}.", Value::from(refused));
            keys.insert("description".into(), text.trim_start().into());
        }
    });
    (!is_open).then_some(schema)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn anthropic_is_told_of_a_bound_in_words_and_gets_no_open_part() {
        let place = json!({ "type": "object", "properties": { "stars": { "type": "integer", "minimum": 1 } } });
        let sent = for_anthropic(&json!({ "$ref": "#/$defs/place", "$defs": { "place": place } }))
            .unwrap();
        let stars = json!({ "type": "integer", "description": r#"It must meet {"minimum":1}."# });
        let expected = json!({ "type": "object", "properties": { "stars": stars }, "additionalProperties": false });
        assert_eq!(sent["$defs"]["place"], expected);
        for open in [
            json!({ "type": "array" }),
            json!({ "type": "object" }),
            json!({}),
        ] {
            assert_eq!(
                for_anthropic(&json!({ "type": "object", "properties": { "a": open } })),
                None
            );
        }
    }

    #[test]
    fn a_list_of_anything_says_so_and_is_not_strict() {
        let schema = filled(
            &json!({ "type": "object", "properties": { "tags": { "type": "array" } }, "required": ["tags"] }),
        );
        assert_eq!(schema["properties"]["tags"]["items"], json!({}));
        assert!(!is_strict(&closed(&schema)));
    }
}
