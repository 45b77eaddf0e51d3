//! A trial as spans of work with their requests: node runs, or the calls that a program labelled.

use std::collections::BTreeMap;

use crate::model::{Labels, Micros, NodeKind, NodeRun, Request};

/// One span of a trial's work, with the requests made in it.
pub struct Step<'a> {
    /// For a labelled call, its program's run.
    pub run: &'a NodeRun,
    pub node: &'a str,
    pub item: Option<&'a str>,
    pub start: Micros,
    pub end: Micros,
    pub requests: Vec<&'a Request>,
    pub is_call: bool,
    /// Its item was clean in the seed, and nothing changed it.
    pub is_idle: bool,
}

impl<'a> Step<'a> {
    pub(super) fn new(run: &'a NodeRun) -> Self {
        Self {
            run,
            node: &run.key.node,
            item: run.key.item.as_ref().map(|item| item.as_str()),
            start: run.start,
            end: run.end,
            requests: Vec::new(),
            is_call: run.is_call(),
            is_idle: false,
        }
    }

    /// Its item, or all that reached a corpus-scope node.
    pub fn items(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let is_batch = self.run.key.item.is_none() && self.run.kind != NodeKind::Program;
        let batch = if is_batch { self.run.items() } else { &[] };
        self.item
            .into_iter()
            .chain(batch.iter().map(|item| item.as_str()))
    }

    /// Whether it had access to a model. If so and it made no request, its cost is unknown.
    pub fn may_ask(&self) -> bool {
        self.is_call || self.run.kind == NodeKind::Program
    }

    /// Whether a recording answered it, so that its time says nothing of a model's.
    pub fn is_replayed(&self) -> bool {
        self.requests.iter().any(|request| request.is_replayed())
    }

    pub fn duration(&self) -> Micros {
        self.end - self.start
    }

    /// If the provider failed the request at this index: from its start until the next one
    /// reached the meter.
    pub fn setback(&self, index: usize) -> Option<(Micros, Micros)> {
        let request = Some(self.requests[index]).filter(|request| request.is_providers_fault())?;
        let (began, ended) = span(request);
        let later = self.requests[index + 1..].iter();
        let next = later
            .map(|retry| retry.start.start - retry.start.held)
            .find(|next| *next >= ended);
        Some((began, next.unwrap_or(ended)))
    }

    /// Whether it is a call that a program labelled, and so no node run.
    pub fn is_labelled(&self) -> bool {
        self.is_call && !self.run.is_call()
    }
}

/// How long at least one of the steps was running.
pub fn covered(steps: &[&Step]) -> Micros {
    Micros::covered(steps.iter().map(|step| (step.start, step.end)).collect())
}

/// When a request left the meter, and when its reply ended.
pub fn span(request: &Request) -> (Micros, Micros) {
    (
        request.start.start,
        request.start.start + request.end.as_ref().map_or(Micros(0), |end| end.duration),
    )
}

/// `None` unless every request says which call it belongs to: a part would count too few.
pub(super) fn labelled_calls<'a>(program: &Step<'a>) -> Option<Vec<Step<'a>>> {
    let mut calls = BTreeMap::new();
    for request in &program.requests {
        let Labels { call, node, item } = request.start.labels.as_ref()?;
        let (start, end) = span(request);
        let node = node.as_deref().unwrap_or(program.node);
        let item = item.as_deref().map(|item| item.trim_start_matches("./"));
        let fresh = || Step {
            node,
            item,
            start,
            end,
            is_call: true,
            ..Step::new(program.run)
        };
        let step = calls
            .entry((node, item, call.as_ref()?))
            .or_insert_with(fresh);
        step.start = step.start.min(start);
        step.end = step.end.max(end);
        step.requests.push(request);
    }
    let mut calls: Vec<_> = calls.into_values().collect();
    calls.sort_by_key(|call| call.end);
    Some(calls).filter(|calls| !calls.is_empty())
}
