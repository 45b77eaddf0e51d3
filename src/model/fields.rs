//! JSON values, and smaller forms of them for what a journal holds by the thousand.

use std::sync::Arc;

use serde_json::Value;

/// A node's result, or an item's state.
pub type Fields = serde_json::Map<String, Value>;

/// The fields that a node run has set, sorted by name.
/// A map of one field takes ten times the memory of this list.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Written(Arc<[(String, Value)]>);

impl Written {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.0.iter().map(|(name, value)| (name, value))
    }

    pub fn get(&self, wanted: &str) -> Option<&Value> {
        let found = self.iter().find(|(name, _)| *name == wanted);
        found.map(|(_, value)| value)
    }

    pub fn to_fields(&self) -> Fields {
        self.0.iter().cloned().collect()
    }
}

impl From<Fields> for Written {
    fn from(fields: Fields) -> Self {
        let mut list = Vec::with_capacity(fields.len());
        list.extend(fields);
        list.sort_by(|(one, _), (other, _)| one.cmp(other));
        Self(list.into())
    }
}

/// JSON that is only kept, and so needs no tree.
#[derive(Clone, Debug, PartialEq)]
pub struct JsonText(Box<str>);

impl JsonText {
    pub fn new(value: &Value) -> Self {
        Self(value.to_string().as_str().into())
    }

    pub fn value(&self) -> Value {
        serde_json::from_str(&self.0).expect("it was made from a value")
    }
}
