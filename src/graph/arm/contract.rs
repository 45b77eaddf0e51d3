//! What a node's result must look like. The only file that knows the `jsonschema` crate.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::config::nearest;
use crate::model::Fields;

/// A list in a result can become that many node runs.
pub const MAX_LIST: usize = 10_000;
pub(super) const RESERVED: [&str; 4] = ["item", "items", "states", "each"];
const TYPES: [&str; 7] = [
    "string", "integer", "number", "boolean", "array", "list", "object",
];

/// A result's JSON Schema, with its fields as routes see them.
#[derive(Debug)]
pub struct Contract {
    pub schema: Value,
    pub fields: BTreeMap<String, Field>,
    validator: jsonschema::Validator,
}

/// The type of one field of a result.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub shape: Shape,
    pub nullable: bool,
    pub required: bool,
}

/// As much of a field's type as a route can use.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Boolean,
    Number { whole: bool, min: f64, max: f64 },
    Text,
    Choice(Vec<Value>),
    List { min: f64, max: f64 },
    Other,
}

impl Shape {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Boolean => "a boolean",
            Self::Number { whole: true, .. } => "an integer",
            Self::Number { .. } => "a number",
            Self::Text => "free text",
            Self::Choice(_) => "a choice",
            Self::List { .. } => "a list",
            Self::Other => "an object or of mixed type",
        }
    }
}

impl Field {
    pub fn required(shape: Shape) -> Self {
        Self {
            shape,
            nullable: false,
            required: true,
        }
    }
    pub fn count() -> Self {
        Self {
            shape: Shape::Number {
                whole: true,
                min: 0.0,
                max: f64::INFINITY,
            },
            nullable: false,
            required: true,
        }
    }

    pub(super) fn admits(&self, value: &Value) -> bool {
        match (&self.shape, value) {
            (_, Value::Null) if self.nullable => true,
            (Shape::Boolean, Value::Bool(_))
            | (Shape::Text, Value::String(_))
            | (Shape::Other, _) => true,
            (Shape::Number { whole, min, max }, _) => value
                .as_f64()
                .is_some_and(|n| (*min..=*max).contains(&n) && (!whole || n.fract() == 0.0)),
            (Shape::Choice(choices), _) => choices.iter().any(|choice| same(choice, value)),
            (Shape::List { min, max }, Value::Array(list)) => {
                (*min..=*max).contains(&(list.len() as f64))
            }
            _ => false,
        }
    }

    fn from_schema(root: &Value, schema: &Value, required: bool, depth: u8) -> Self {
        let null = json!("null");
        let target = schema["$ref"]
            .as_str()
            .and_then(|target| root.pointer(target.strip_prefix('#')?));
        // `anyOf` with null is how schema generators write an optional value.
        let optional = schema["anyOf"]
            .as_array()
            .filter(|all| all.len() == 2 && all.iter().any(|s| s["type"] == null));
        if let Some(inner) =
            target.or(optional.and_then(|all| all.iter().find(|s| s["type"] != null)))
            && depth < 16
        {
            let field = Self::from_schema(root, inner, required, depth + 1);
            return Self {
                nullable: field.nullable || optional.is_some(),
                ..field
            };
        }
        let types = schema["type"]
            .as_array()
            .map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        let named: Vec<_> = types
            .iter()
            .filter(|name| **name != null)
            .filter_map(Value::as_str)
            .collect();
        let bound = |key: &str| schema[key].as_f64();
        let choices = schema["enum"]
            .as_array()
            .cloned()
            .or(schema.get("const").map(|only| vec![only.clone()]));
        let shape = match (choices, &named[..]) {
            (Some(choices), _) => Shape::Choice(choices),
            (_, ["boolean"]) => Shape::Boolean,
            (_, ["string"]) => Shape::Text,
            (_, ["array"]) => Shape::List {
                min: bound("minItems").unwrap_or(0.0),
                max: bound("maxItems").unwrap_or(f64::INFINITY),
            },
            (_, [name @ ("integer" | "number")]) => Shape::Number {
                whole: *name == "integer",
                min: bound("minimum")
                    .or(bound("exclusiveMinimum").map(f64::next_up))
                    .unwrap_or(f64::NEG_INFINITY),
                max: bound("maximum")
                    .or(bound("exclusiveMaximum").map(f64::next_down))
                    .unwrap_or(f64::INFINITY),
            },
            _ => Shape::Other,
        };
        Self {
            shape,
            nullable: types.contains(&null),
            required,
        }
    }
}

impl Contract {
    /// An error is a message and its remedy.
    pub fn inline(fields: &Fields) -> Result<Self, (String, String)> {
        let property = |(name, kind): (&String, &Value)| {
            let schema = match kind {
                Value::String(kind) if kind == "list" => json!({ "type": "array" }),
                Value::String(kind) if TYPES.contains(&kind.as_str()) => json!({ "type": kind }),
                Value::Array(choices) if !choices.is_empty() => json!({ "enum": choices }),
                Value::Object(_) => kind.clone(),
                _ => {
                    let remedy = nearest(kind.as_str().unwrap_or_default(), TYPES);
                    return Err((
                        format!("{kind} is not a type for `{name}`, nor a list of choices"),
                        remedy,
                    ));
                }
            };
            Ok((name.clone(), schema))
        };
        let properties: Fields = fields.iter().map(property).collect::<Result<_, _>>()?;
        Self::new(
            json!({ "type": "object", "properties": properties, "required": std::collections::BTreeSet::from_iter(fields.keys()) }),
        )
    }

    /// The fields keep their order, since a model fills them in that order.
    pub fn new(schema: Value) -> Result<Self, (String, String)> {
        let mut sorted = schema.clone();
        sorted.sort_all_objects();
        let validator = jsonschema::validator_for(&sorted).map_err(|error| {
            let remedy = "correct the schema; a `$ref` must point into the same file";
            (
                format!("the contract is not a valid JSON Schema: {error}"),
                remedy.to_owned(),
            )
        })?;
        if schema["type"] != "object" {
            let remedy = "give it `\"type\": \"object\"`, and its fields under `properties`";
            return Err((
                "the contract does not describe an object".into(),
                remedy.into(),
            ));
        }
        let required = |name: &str| {
            schema["required"]
                .as_array()
                .is_some_and(|all| all.contains(&json!(name)))
        };
        let properties = schema["properties"].as_object().into_iter().flatten();
        let fields: BTreeMap<_, _> = properties
            .map(|(name, inner)| {
                (
                    name.clone(),
                    Field::from_schema(&schema, inner, required(name), 0),
                )
            })
            .collect();
        if let Some(name) = RESERVED.iter().find(|name| fields.contains_key(**name)) {
            return Err((
                format!("`{name}` is a variable of every template"),
                "give the field another name".into(),
            ));
        }
        Ok(Self {
            schema,
            fields,
            validator,
        })
    }

    /// The fields of a result that meets the contract. Only declared fields reach the state.
    pub fn accept(&self, result: &Value) -> Result<Fields, String> {
        // The validator compares objects key by key.
        let mut result = result.clone();
        result.sort_all_objects();
        self.validator.validate(&result).map_err(|error| {
            let mut message = format!("{} {error}", error.instance_path())
                .trim()
                .to_owned();
            message.truncate(message.floor_char_boundary(300));
            message
        })?;
        let declared = result
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| self.fields.contains_key(*name));
        let fields: Fields = declared
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        match fields
            .iter()
            .find(|(_, value)| value.as_array().is_some_and(|list| list.len() > MAX_LIST))
        {
            Some((name, _)) => Err(format!("`{name}` has more than {MAX_LIST} elements")),
            None => Ok(fields),
        }
    }
}

/// In JSON, `2` and `2.0` are one number.
pub(super) fn same(a: &Value, b: &Value) -> bool {
    a == b || a.as_f64().is_some_and(|a| Some(a) == b.as_f64())
}
