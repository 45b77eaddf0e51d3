//! Turning an arm's files into a graph, one node at a time.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use toml::Spanned;

use super::ask::{Ask, Question};
use super::context::{Built, FileContext, Reducers};
use super::file::{
    ArmFile, Context, ContractFile, FieldMap, Kind, Match, NodeFile, Scope, Targets, is, span,
};
use super::files::{Files, beside};
use super::graph::Spans;
use super::params::Params;
use super::topology::Topology;
use super::{Arm, Contract, Error, Exit, Graph, Mapping, Node, Schedule, Work, keys, reads, rules};
use crate::config::{Diagnostics, Source, Span, parse_duration, variables};
use crate::model::{ArmSource, Fields};

const MAX_NODES: usize = 256;
const MAX_NESTING: usize = 8;
const MAX_CORPUS_NODES: usize = u64::BITS as usize;

/// An arm for files, with every check.
pub fn arm(name: &str, entry: &str, files: Files) -> Result<Arm, Error> {
    let arm = arm_for_rows(name, entry, files)?;
    reads::check(&arm.graph, std::iter::empty())?;
    Ok(arm)
}

/// The checks on its fields are left until the columns are known.
///
/// A stored arm passed the checks of its day. It is only built, so that a stricter rule in a later
/// release locks nobody out of an old run. What building itself refuses, such as too many nodes or a
/// value out of range, is part of the stored format, and may only be loosened. A new rule goes into
/// `keys`, `rules`, `reads` or `tables`.
pub fn arm_for_rows(name: &str, entry: &str, mut files: Files) -> Result<Arm, Error> {
    let source = files
        .open(entry)
        .map_err(|why| Error::Unreadable(entry.to_owned(), why))?;
    let mut params = Params::new(std::mem::take(&mut files.given));
    let source = params.fill(source)?;
    let file: ArmFile = source.parse()?;
    let mut builder = Builder {
        params,
        files,
        including: vec![entry.to_owned()],
        nodes: 0,
        corpus_nodes: 0,
    };
    let graph = builder.graph(&file, source, "", &Reducers::new())?;
    let uses_here = graph.all_nodes().iter().any(|node| node.here.is_some());
    let source = ArmSource::Files {
        entry: entry.to_owned(),
        files: builder.files.read,
        folder: builder.files.folder.filter(|_| uses_here),
    };
    Ok(Arm {
        name: name.into(),
        description: file.description,
        schedule: file.schedule.unwrap_or_default(),
        params: builder.params.used,
        graph,
        source,
    })
}

/// A user's program as one node: one run that every item reaches, or one run for each row.
pub fn program(name: &str, command: &str, source_of_arm: &ArmSource) -> Arm {
    let nodes = vec![Arc::new(Node {
        name: "program".into(),
        work: Work::Program(command.to_owned()),
        contract: None,
        corpus_bit: matches!(source_of_arm, ArmSource::Program(_)).then_some(0),
        here: None,
        params: None,
        read_only: false,
        exit: Exit::Next(Vec::new()),
        max_visits: None,
        on_limit: None,
        retries: 0,
        on_error: None,
        timeout: None,
        each: None,
        spans: Spans::default(),
    })];
    let topology = topology(&nodes, 0);
    let source = Source {
        name: name.into(),
        text: String::new(),
    };
    let graph = Graph {
        is_item_by_item: false,
        start: 0,
        nodes,
        reducers: Reducers::new(),
        topology,
        source,
    };
    let source = source_of_arm.clone();
    Arm {
        name: name.into(),
        description: command.into(),
        schedule: Schedule::Pipeline,
        params: Fields::new(),
        graph,
        source,
    }
}

struct Builder<'a> {
    files: Files<'a>,
    params: Params,
    /// The chain of arm files from the outermost to the one being built.
    including: Vec<String>,
    nodes: usize,
    corpus_nodes: usize,
}

fn topology(nodes: &[Arc<Node>], start: usize) -> Topology {
    let after: Vec<_> = nodes.iter().map(|node| node.successors()).collect();
    let corpus_bits: Vec<_> = nodes.iter().map(|node| node.corpus_bits()).collect();
    Topology::new(&after, &corpus_bits, start)
}

impl Builder<'_> {
    fn graph(
        &mut self,
        file: &ArmFile,
        source: Source,
        prefix: &str,
        inherited: &Reducers,
    ) -> Built<Graph> {
        let mut reducers = inherited.clone();
        for (field, reducer) in &file.reduce {
            if reducers
                .insert(field.get_ref().clone(), *reducer)
                .is_some_and(|outer| outer != *reducer)
            {
                let message = format!("the parent graph reduces `{field}` in another way");
                return Err(source.error(
                    field.span(),
                    message,
                    "use one reducer, or give the subgraph `inputs` and `outputs`",
                ));
            }
        }
        let names = file
            .nodes
            .keys()
            .map(|name| name.get_ref().as_str())
            .collect();
        let context = FileContext {
            source: &source,
            names,
            prefix,
            reducers: &reducers,
        };
        let mut nodes = Vec::new();
        let mut problems = Diagnostics::default();
        for (name, node) in &file.nodes {
            self.nodes += 1;
            if self.nodes > MAX_NODES {
                let message =
                    format!("the arm has more than {MAX_NODES} nodes, with those of its subgraphs");
                return Err(source.error(
                    name.span(),
                    message,
                    "use `each` or a loop in place of copies",
                ));
            }
            match self.node(name, node, &context) {
                Ok(node) => nodes.push(Arc::new(node)),
                Err(problem) => problems.add(problem),
            }
        }
        problems.into_result()?;
        let start = context.index(file.start.get_ref(), file.start.span())?;
        let graph = Graph {
            is_item_by_item: false,
            start,
            topology: topology(&nodes, start),
            nodes,
            reducers,
            source,
        };
        if !self.files.is_stored() {
            rules::check(&graph, &file.reduce)?;
        }
        Ok(graph)
    }

    fn node(
        &mut self,
        name: &Spanned<String>,
        file: &NodeFile,
        context: &FileContext,
    ) -> Built<Node> {
        if !self.files.is_stored() {
            keys::check(name, file, context.source)?;
        }
        let full_name = format!("{}{name}", context.prefix);
        let (work, work_span) = self.work(name, &full_name, file, context)?;
        let corpus = file.kind == Kind::Sweep || is(&file.scope, Scope::Corpus);
        self.corpus_nodes += usize::from(corpus);
        if self.corpus_nodes > MAX_CORPUS_NODES && corpus {
            let message = format!("the arm has more than {MAX_CORPUS_NODES} corpus-scope nodes");
            return Err(context.source.error(
                name.span(),
                message,
                "let one node do several of these steps",
            ));
        }
        let read_only = match &work {
            Work::Graph { graph, .. } => graph.nodes.iter().all(|node| node.read_only),
            _ => !work.may_edit() || is(&file.read_only, true),
        };
        let targets = |key: &Option<Spanned<Targets>>| {
            key.as_ref()
                .map(|targets| context.targets(targets))
                .transpose()
        };
        let exit = match &file.routes {
            Some(rows) => Exit::Routes(context.table(rows, is(&file.matching, Match::All))?),
            None => Exit::Next(targets(&file.next)?.unwrap_or_default()),
        };
        let timeout = file.timeout.as_ref().map(|text| {
            let parsed = parse_duration(text.get_ref()).and_then(|limit| match limit.is_zero() {
                true => Err("a timeout of zero would end every run at once".into()),
                false => Ok(limit),
            });
            parsed.map_err(|why| {
                context
                    .source
                    .error(text.span(), why, "write it as \"90s\"")
            })
        });
        Ok(Node {
            here: self.here(&work, file),
            params: self
                .params
                .for_templates(work.templates(), context.source, &work_span)?,
            name: full_name.into(),
            work,
            contract: file
                .contract
                .as_ref()
                .map(|contract| self.contract(contract, context))
                .transpose()?,
            corpus_bit: corpus.then(|| self.corpus_nodes - 1),
            read_only,
            exit,
            max_visits: context.count(&file.max_visits, 1)?,
            on_limit: targets(&file.on_limit)?,
            retries: context.count(&file.retries, 0)?.unwrap_or(0),
            on_error: targets(&file.on_error)?,
            timeout: timeout.transpose()?,
            each: file.each.as_ref().map(|field| field.get_ref().clone()),
            spans: Spans {
                name: name.span(),
                work: work_span,
                each: span(&file.each).unwrap_or_default(),
                inputs: span(&file.inputs).unwrap_or_default(),
                outputs: span(&file.outputs).unwrap_or_default(),
            },
        })
    }

    fn work(
        &mut self,
        name: &Spanned<String>,
        full_name: &str,
        file: &NodeFile,
        context: &FileContext,
    ) -> Built<(Work, Span)> {
        let needs = |key, example| {
            context.source.error(
                name.span(),
                format!("`{name}` needs `{key}`"),
                format!("add `{key} = {example}`"),
            )
        };
        let prompt = || {
            file.prompt
                .as_ref()
                .ok_or_else(|| needs("prompt", "\"prompts/NAME.md\""))
        };
        let agent = file
            .agent
            .as_ref()
            .map_or("default", |agent| agent.get_ref())
            .to_owned();
        Ok(match file.kind {
            Kind::Sweep => (Work::Sweep, name.span()),
            Kind::Pass => (Work::Pass, name.span()),
            Kind::Predict => {
                let path = file
                    .router
                    .as_ref()
                    .ok_or_else(|| needs("router", "\"router.json\""))?;
                let text = self.open(path.get_ref(), path.span(), context)?.1.text;
                let refuse = |why| {
                    context.source.error(
                        path.span(),
                        why,
                        "name a file that `routebench learn` wrote",
                    )
                };
                (
                    Work::Predict(Box::new(
                        crate::router::Router::parse(&text).map_err(refuse)?,
                    )),
                    path.span(),
                )
            }
            Kind::Command => {
                let run = file.run.as_ref().filter(|run| !run.get_ref().is_empty());
                let run = run.ok_or_else(|| needs("run", r#"["program", "{{ item }}"]"#))?;
                (Work::Command(run.get_ref().clone()), run.span())
            }
            Kind::Ask => {
                let mut open = |path: &Spanned<String>| {
                    self.open(path.get_ref(), path.span(), context)
                        .map(|(_, source)| source)
                };
                let (question, span) = match &file.messages {
                    Some(field) => (Question::Messages(field.get_ref().clone()), field.span()),
                    None => (Question::Prompt(open(prompt()?)?), prompt()?.span()),
                };
                let system = file.system.as_ref().map(open).transpose()?;
                let ask = Ask::new(file, context.source, agent, question, system)?;
                (Work::Ask(Box::new(ask)), span)
            }
            Kind::Agent => {
                let path = prompt()?;
                (
                    Work::Agent {
                        agent,
                        prompt: self.open(path.get_ref(), path.span(), context)?.1,
                        keep: is(&file.context, Context::Keep),
                    },
                    path.span(),
                )
            }
            Kind::Graph => {
                let path = file
                    .graph
                    .as_ref()
                    .ok_or_else(|| needs("graph", "\"other.toml\""))?;
                (self.subgraph(path, full_name, file, context)?, path.span())
            }
        })
    }

    fn here(&self, work: &Work, file: &NodeFile) -> Option<String> {
        let asks = |text| variables(text).is_ok_and(|names| names.contains(reads::HERE));
        work.templates().any(asks).then_some(())?;
        let arm_file = self.including.last()?;
        let holder = match &file.prompt {
            Some(prompt) => beside(arm_file, prompt.get_ref()),
            None => arm_file.clone(),
        };
        let holder = Path::new(self.files.folder.as_ref()?).join(holder);
        Some(holder.parent()?.to_string_lossy().into_owned())
    }

    fn subgraph(
        &mut self,
        path: &Spanned<String>,
        full_name: &str,
        file: &NodeFile,
        context: &FileContext,
    ) -> Built<Work> {
        let (name, source) = self.open(path.get_ref(), path.span(), context)?;
        if self.including.contains(&name) {
            let message = format!(
                "the subgraph includes itself: {} -> {name}",
                self.including.join(" -> ")
            );
            return Err(context.source.error(
                path.span(),
                message,
                "use a loop with `max_visits` in its place",
            ));
        }
        if self.including.len() > MAX_NESTING {
            let message = format!("subgraphs are nested more than {MAX_NESTING} deep");
            return Err(context
                .source
                .error(path.span(), message, "move its nodes into a parent"));
        }
        let fields = |map: &Option<Spanned<FieldMap>>| match map.as_ref().map(Spanned::get_ref) {
            Some(FieldMap::Same(names)) => names
                .iter()
                .map(|name| (name.clone(), name.clone()))
                .collect(),
            Some(FieldMap::Renamed(names)) => names.clone(),
            None => BTreeMap::new(),
        };
        let mapped = file.inputs.is_some() || file.outputs.is_some();
        let mapping = mapped.then(|| Mapping {
            inputs: fields(&file.inputs),
            outputs: fields(&file.outputs),
        });
        let inherited = if mapped {
            &Reducers::new()
        } else {
            context.reducers
        };
        let outer_params = self.params.declared.clone();
        let source = self.params.fill(source)?;
        let inner = source.parse()?;
        self.including.push(name);
        let graph = self.graph(&inner, source, &format!("{full_name}/"), inherited);
        self.including.pop();
        self.params.declared = outer_params;
        Ok(Work::Graph {
            graph: Box::new(graph?),
            mapping,
        })
    }

    fn open(&mut self, path: &str, span: Span, context: &FileContext) -> Built<(String, Source)> {
        let name = beside(self.including.last().map_or("", String::as_str), path);
        let remedy = "give the path of a file, from this arm's folder";
        let source = self.files.open(&name).map_err(|why| {
            context
                .source
                .error(span, format!("cannot read {path:?}: {why}"), remedy)
        })?;
        Ok((name, source))
    }

    fn contract(&mut self, file: &Spanned<ContractFile>, context: &FileContext) -> Built<Contract> {
        let contract = match file.get_ref() {
            ContractFile::Inline(fields) => Contract::inline(fields),
            ContractFile::Path(path) => {
                let source = self.open(path, file.span(), context)?.1;
                Contract::new(serde_json::from_str(&source.text).map_err(|error| {
                    let lines = source
                        .text
                        .split_inclusive('\n')
                        .take(error.line().saturating_sub(1));
                    let offset =
                        lines.map(str::len).sum::<usize>() + error.column().saturating_sub(1);
                    source.error(
                        offset..offset,
                        format!("the contract is not JSON: {error}"),
                        "correct this place",
                    )
                })?)
            }
        };
        contract.map_err(|(message, remedy)| context.source.error(file.span(), message, remedy))
    }
}
