//! A repeatable value that meets a JSON Schema, for tasks that the offline model has no script for.

use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Value, json};

use crate::model::Hash;

const MAX_DEPTH: u8 = 12;
const MAX_LENGTH: u64 = 10_000;

pub fn answer(schema: &Value, seed: Hash) -> Value {
    Maker { root: schema }.value(schema, seed, 0)
}

struct Maker<'a> {
    root: &'a Value,
}

impl Maker<'_> {
    fn value(&self, schema: &Value, seed: Hash, depth: u8) -> Value {
        let roll = u64::from(u16::from_be_bytes([seed.0[0], seed.0[1]]));
        let pick = |key: &str| {
            schema[key]
                .as_array()
                .filter(|all| !all.is_empty())
                .map(|all| &all[roll as usize % all.len()])
        };
        let inner = |schema, name: &str| {
            self.value(
                schema,
                Hash::of_parts([&seed.0[..], name.as_bytes()]),
                depth + 1,
            )
        };
        let target = schema["$ref"]
            .as_str()
            .and_then(|target| self.root.pointer(target.strip_prefix('#')?));
        let bounded = |low: &str, high: &str, wanted: u64| {
            wanted
                .max(schema[low].as_u64().unwrap_or(0))
                .min(schema[high].as_u64().unwrap_or(MAX_LENGTH)) as usize
        };
        if depth > MAX_DEPTH {
            return Value::Null;
        } else if let Some(given) = schema.get("const").or(pick("enum")).or(pick("examples")) {
            return given.clone();
        }
        let kind = pick("type")
            .unwrap_or(&schema["type"])
            .as_str()
            .map(str::to_lowercase);
        let other = target
            .or(pick("anyOf"))
            .or(pick("oneOf"))
            .or(schema["allOf"].get(0));
        match (kind.as_deref(), other) {
            (None, Some(other)) => inner(other, ""),
            (Some("null"), _) => Value::Null,
            (Some("boolean"), _) => json!(roll % 2 == 0),
            (Some(kind @ ("integer" | "number")), _) => number(schema, kind == "integer", roll),
            (Some("array"), _) => {
                let length = bounded(
                    "minItems",
                    "maxItems",
                    if depth > MAX_DEPTH / 2 {
                        0
                    } else {
                        1 + roll % 3
                    },
                );
                let mut elements = Vec::new();
                for attempt in 0..length * if schema["uniqueItems"] == true { 20 } else { 1 } {
                    let element = inner(
                        schema["prefixItems"]
                            .get(elements.len())
                            .unwrap_or(&schema["items"]),
                        &attempt.to_string(),
                    );
                    if elements.len() < length
                        && (schema["uniqueItems"] != true || !elements.contains(&element))
                    {
                        elements.push(element);
                    }
                }
                elements.into()
            }
            (Some("object"), _) => {
                let required = || {
                    schema["required"]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .filter_map(Value::as_str)
                };
                let declared = schema["properties"]
                    .as_object()
                    .into_iter()
                    .flat_map(|all| all.keys().map(String::as_str));
                let names = declared
                    .filter(|_| depth <= MAX_DEPTH / 2)
                    .chain(required());
                names
                    .map(|name| (name, inner(&schema["properties"][name], name)))
                    .collect()
            }
            _ => {
                let words = format!("simulated text {}", roll % 1000);
                let length = bounded("minLength", "maxLength", words.len() as u64);
                let pattern = schema["pattern"]
                    .as_str()
                    .and_then(|pattern| regex_syntax::parse(pattern).ok());
                let formatted = schema["format"]
                    .as_str()
                    .and_then(formatted)
                    .map(str::to_owned);
                json!(
                    pattern
                        .as_ref()
                        .map(matching)
                        .or(formatted)
                        .unwrap_or_else(|| words.chars().cycle().take(length).collect())
                )
            }
        }
    }
}

/// A small number within the bounds.
fn number(schema: &Value, whole: bool, roll: u64) -> Value {
    let bound = |key: &str| schema[key].as_f64();
    let low = bound("minimum").or(bound("exclusiveMinimum").map(f64::next_up));
    let high = bound("maximum").or(bound("exclusiveMaximum").map(f64::next_down));
    let low = low.unwrap_or(high.map_or(0.0, |high| (high - 5.0).min(0.0)));
    let high = high.unwrap_or(f64::INFINITY);
    match bound("multipleOf").or(whole.then_some(1.0)) {
        Some(step) => {
            let value = ((low / step).ceil() + (roll % 6) as f64).min((high / step).floor()) * step;
            if whole {
                json!(value as i64)
            } else {
                json!(value)
            }
        }
        None => json!(low + (high.min(low + 5.0) - low) * (1 + roll % 7) as f64 / 8.0),
    }
}

fn formatted(format: &str) -> Option<&'static str> {
    Some(match format {
        "date" => "2026-01-01",
        "time" => "12:00:00Z",
        "date-time" => "2026-01-01T12:00:00Z",
        "email" => "simulated@example.com",
        "uri" => "https://example.com/",
        "uuid" => "00000000-0000-4000-8000-000000000000",
        _ => return None,
    })
}

fn matching(pattern: &Hir) -> String {
    match pattern.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into_owned(),
        HirKind::Class(Class::Unicode(class)) => {
            let has = |letter: &char| {
                class
                    .iter()
                    .any(|range| (range.start()..=range.end()).contains(letter))
            };
            ['a', 'A', '1']
                .into_iter()
                .find(has)
                .or(class.iter().next().map(|range| range.start()))
                .into_iter()
                .collect()
        }
        HirKind::Repetition(repeated) => {
            matching(&repeated.sub).repeat(repeated.min.clamp(1, 1000) as usize)
        }
        HirKind::Capture(group) => matching(&group.sub),
        HirKind::Concat(parts) => parts.iter().map(matching).collect(),
        HirKind::Alternation(choices) => matching(&choices[0]),
        HirKind::Class(Class::Bytes(_)) | HirKind::Empty | HirKind::Look(_) => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::arm::Contract;

    #[test]
    fn every_answer_meets_its_contract() {
        let properties = json!({
            "id": { "type": "string", "pattern": "^[A-Z]{3}-\\d+$" },
            "score": { "type": "number", "exclusiveMinimum": 0, "maximum": 1 },
            "step": { "type": "integer", "maximum": -7, "multipleOf": 5 },
            "tags": { "type": "array", "items": { "enum": ["a", "b"] }, "minItems": 2, "uniqueItems": true },
            "note": { "anyOf": [{ "type": "string", "minLength": 40 }, { "type": "null" }] },
            "tree": { "$ref": "#/$defs/tree" },
        });
        let tree = json!({ "type": "object", "properties": { "kids": { "type": "array", "items": { "$ref": "#/$defs/tree" } } } });
        let schema = json!({ "type": "object", "properties": properties, "required": ["id"], "$defs": { "tree": tree } });
        let contract = Contract::new(schema.clone()).unwrap();
        for seed in 0..20 {
            contract.accept(&answer(&schema, Hash::of([seed]))).unwrap();
        }
    }
}
