//! An arm's file as it is written. The doc comments here become the JSON Schema's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

use super::{Reducer, Schedule};
use crate::config::Span;

/// A routebench arm: one graph of nodes that every item walks.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArmFile {
    #[serde(default)]
    pub description: String,
    /// `barrier` runs in rounds; `pipeline` starts work as soon as it is ready.
    pub schedule: Option<Schedule>,
    /// Each with its default. Use one as "$NAME" in this file, or as `params.NAME` in a template.
    #[serde(default, rename = "params")]
    #[schemars(with = "Option<BTreeMap<String, Value>>", !default)]
    _params: serde::de::IgnoredAny,
    /// The node at which every item begins.
    #[schemars(with = "String")]
    pub start: Spanned<String>,
    #[schemars(with = "BTreeMap<String, NodeFile>")]
    pub nodes: BTreeMap<Spanned<String>, NodeFile>,
    /// How the values that several nodes write to one field are combined.
    #[serde(default)]
    #[schemars(with = "Option<BTreeMap<String, Reducer>>", !default)]
    pub reduce: BTreeMap<Spanned<String>, Reducer>,
}

/// A number, or "$NAME" for a parameter.
#[derive(JsonSchema)]
#[schemars(untagged)]
#[expect(
    dead_code,
    reason = "a parameter is filled in before the file is read into these types"
)]
enum OrParam<T> {
    Value(T),
    Param(#[schemars(regex(pattern = r"^\$\w+$"))] String),
}

/// The kind of work that a node does.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A model at work.
    Agent,
    /// One request to a model; sets `reply`.
    Ask,
    /// A program, run without a shell.
    Command,
    /// A learned router's score for the item; sets `prediction`.
    Predict,
    /// The checker, once over the corpus; sets `findings`.
    Sweep,
    /// Nothing at all: a place to route or join.
    Pass,
    /// Another arm file, as a subgraph.
    Graph,
}

/// Whether a node runs for each item, or once for all of them.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Item,
    Corpus,
}

/// Whether the first fitting route is taken, or each one.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Match {
    First,
    All,
}

/// Whether an agent goes on with its conversation on a later visit.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Context {
    Fresh,
    Keep,
}

/// The node or nodes that come next.
#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a node's name, \"end\", or a list of names"
)]
pub enum Targets {
    One(String),
    Many(Vec<String>),
}

/// The fields that pass into or out of a subgraph.
#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a list of fields, or a table of `destination = \"source\"`"
)]
pub enum FieldMap {
    Same(Vec<String>),
    Renamed(BTreeMap<String, String>),
}

/// What a node's result must look like.
#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected the path of a JSON Schema, or a table of `field = \"type\"`"
)]
pub enum ContractFile {
    Path(String),
    Inline(crate::model::Fields),
}

/// One node of an arm.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NodeFile {
    pub kind: Kind,
    /// One of the experiment's agents; `default` if left out.
    #[schemars(with = "Option<String>")]
    pub agent: Option<Spanned<String>>,
    /// The path of the agent's prompt, a template.
    #[schemars(with = "Option<String>")]
    pub prompt: Option<Spanned<String>>,
    /// The path of a template for an `ask` node's system message.
    #[schemars(with = "Option<String>")]
    pub system: Option<Spanned<String>>,
    /// For an `ask` node, in place of `prompt`: the field with a conversation in OpenAI's Chat form.
    #[schemars(with = "Option<String>")]
    pub messages: Option<Spanned<String>>,
    /// For an `ask` node: the field with the tools to offer. The model's calls set `tool_calls`.
    #[schemars(with = "Option<String>")]
    pub tools: Option<Spanned<String>>,
    /// For an `ask` node: the field with the images to show.
    #[schemars(with = "Option<String>")]
    pub images: Option<Spanned<String>>,
    /// For an `ask` node, in place of its agent's.
    #[schemars(with = "Option<OrParam<f64>>")]
    pub temperature: Option<Spanned<f64>>,
    /// For an `ask` node, in place of its agent's.
    #[schemars(with = "Option<OrParam<u32>>")]
    pub max_output_tokens: Option<Spanned<std::num::NonZeroU32>>,
    /// A regular expression. Each named group sets a field to its last match in the reply.
    #[schemars(with = "Option<String>")]
    pub extract: Option<Spanned<String>>,
    /// Sets `confidence`: the lowest probability among the reply's tokens.
    #[schemars(with = "Option<bool>")]
    pub confidence: Option<Spanned<bool>>,
    /// What the result must look like.
    #[schemars(with = "Option<ContractFile>")]
    pub contract: Option<Spanned<ContractFile>>,
    /// The command and its arguments, each a template.
    #[schemars(with = "Option<Vec<String>>")]
    pub run: Option<Spanned<Vec<String>>>,
    /// For a `predict` node: the path of a `router.json`.
    #[schemars(with = "Option<String>")]
    pub router: Option<Spanned<String>>,
    /// The path of the subgraph's arm file.
    #[schemars(with = "Option<String>")]
    pub graph: Option<Spanned<String>>,
    /// The fields that the subgraph sees.
    #[schemars(with = "Option<FieldMap>")]
    pub inputs: Option<Spanned<FieldMap>>,
    /// The fields that the subgraph hands back.
    #[schemars(with = "Option<FieldMap>")]
    pub outputs: Option<Spanned<FieldMap>>,
    /// `corpus` runs once, for all the items that reach it.
    #[schemars(with = "Option<Scope>")]
    pub scope: Option<Spanned<Scope>>,
    /// The agent or command may not edit.
    #[schemars(with = "Option<bool>")]
    pub read_only: Option<Spanned<bool>>,
    /// Where the item goes next; a list runs side by side.
    #[schemars(with = "Option<Targets>")]
    pub next: Option<Spanned<Targets>>,
    /// A routing table.
    #[schemars(with = "Option<Vec<RowFile>>")]
    pub routes: Option<Spanned<Vec<RowFile>>>,
    /// Whether the first matching row fires, or all of them.
    #[serde(rename = "match")]
    #[schemars(with = "Option<Match>")]
    pub matching: Option<Spanned<Match>>,
    /// How often one item may run this node.
    #[schemars(with = "Option<OrParam<u32>>")]
    pub max_visits: Option<Spanned<u32>>,
    /// Where the item goes in place of one visit too many; by default it ends as halted.
    #[schemars(with = "Option<Targets>")]
    pub on_limit: Option<Spanned<Targets>>,
    /// `keep` carries the agent's conversation from visit to visit.
    #[schemars(with = "Option<Context>")]
    pub context: Option<Spanned<Context>>,
    /// A list field; the node runs once for each element.
    #[schemars(with = "Option<String>")]
    pub each: Option<Spanned<String>>,
    /// How often a failed run is tried again.
    #[schemars(with = "Option<OrParam<u32>>")]
    pub retries: Option<Spanned<u32>>,
    /// Where the item goes after a failure; by default it ends as failed.
    #[schemars(with = "Option<Targets>")]
    pub on_error: Option<Spanned<Targets>>,
    /// Such as "90s".
    #[schemars(with = "Option<String>")]
    pub timeout: Option<Spanned<String>>,
}

/// One route: its conditions and where it leads.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RowFile {
    /// Each field to a value, a list of values, `{ min, max }` or `{ empty }`.
    #[serde(default)]
    #[schemars(with = "Option<BTreeMap<String, Value>>", !default)]
    pub when: BTreeMap<Spanned<String>, Value>,
    #[schemars(with = "Targets")]
    pub to: Spanned<Targets>,
}

/// Where a key stands, if it was written.
pub fn span<T>(key: &Option<Spanned<T>>) -> Option<Span> {
    key.as_ref().map(Spanned::span)
}

/// Whether a key was written with this value.
pub fn is<T: PartialEq>(key: &Option<Spanned<T>>, value: T) -> bool {
    key.as_ref().is_some_and(|key| *key.get_ref() == value)
}
