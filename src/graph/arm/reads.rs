//! Checks that each field that a node reads is set on every path to it.

use super::contract::{Field, Shape};
use super::flow::{Flow, Known, Scope, overlay, read};
use super::{Graph, Mapping, Node, Work, params, tables};
use crate::config::{Diagnostics, Source, Span, nearest, template};

/// The variable for the folder of the file that holds a template.
pub const HERE: &str = "here";

/// `columns` are the fields that each item starts with.
pub fn check(
    graph: &Graph,
    columns: impl Iterator<Item = (String, Field)>,
) -> Result<(), Diagnostics> {
    let given = columns.map(|(name, field)| (name, Known::given(vec![field])));
    let mut problems = Diagnostics::default();
    check_graph(&Flow::new(graph, given.collect()), false, &mut problems);
    problems.into_result()
}

fn check_graph(flow: &Flow, in_each: bool, problems: &mut Diagnostics) {
    let source = &flow.graph.source;
    let scopes = flow.scopes().into_iter().zip(&flow.writes);
    for (node, (before, written)) in flow.graph.nodes.iter().zip(scopes) {
        let reader = Reader {
            node,
            source,
            scope: &before,
            in_each: in_each || node.each.is_some(),
        };
        if let Err(problem) = reader.check_each() {
            problems.add(problem);
        }
        reader.check_work(problems);
        if let Some(table) = node.table()
            && let Err(problem) = tables::check(table, &overlay(before, written), source)
        {
            problems.add(problem);
        }
    }
}

/// A node, with what it finds when it starts.
struct Reader<'a> {
    node: &'a Node,
    /// The arm's file that it stands in.
    source: &'a Source,
    scope: &'a Scope,
    in_each: bool,
}

impl Reader<'_> {
    fn check_each(&self) -> Result<(), Diagnostics> {
        let Some(name) = &self.node.each else {
            return Ok(());
        };
        let span = &self.node.spans.each;
        let types = read(self.scope, name, self.source, span)?;
        let is_list = |kind: &Field| matches!(kind.shape, Shape::List { .. });
        if types.iter().all(is_list) {
            return Ok(());
        }
        let message = format!("`{name}` is not a list");
        let remedy = "declare it as \"array\" in its contract";
        Err(self.source.error(span.clone(), message, remedy))
    }

    fn check_work(&self, problems: &mut Diagnostics) {
        match &self.node.work {
            Work::Agent { prompt, .. } => self.check_template(Template::file(prompt), problems),
            Work::Ask(ask) => {
                for file in ask.templates() {
                    self.check_template(Template::file(file), problems);
                }
                for (name, _) in ask.sent_fields() {
                    if let Err(problem) = read(self.scope, name, self.source, &self.node.spans.work)
                    {
                        problems.add(problem);
                    }
                }
            }
            Work::Predict(router) => {
                let reads = router
                    .rule
                    .fields()
                    .into_iter()
                    .map(|name| read(self.scope, name, self.source, &self.node.spans.work));
                reads
                    .filter_map(Result::err)
                    .for_each(|problem| problems.add(problem));
            }
            Work::Command(run) => {
                for text in run {
                    let argument = Template {
                        text,
                        source: self.source,
                        span: Some(&self.node.spans.work),
                    };
                    self.check_template(argument, problems);
                }
            }
            Work::Graph { graph, mapping } => match mapping {
                Some(mapping) => self.check_mapped(graph, mapping, problems),
                None => {
                    let inner = Flow::new(graph, self.scope.clone());
                    check_graph(&inner, self.in_each, problems);
                }
            },
            Work::Sweep | Work::Pass | Work::Program(_) => {}
        }
    }

    /// A subgraph with `inputs` and `outputs`.
    fn check_mapped(&self, subgraph: &Graph, mapping: &Mapping, problems: &mut Diagnostics) {
        let spans = &self.node.spans;
        let mut given = Scope::new();
        for (to, from) in &mapping.inputs {
            let types = read(self.scope, from, self.source, &spans.inputs);
            let types = types.unwrap_or_else(|problem| {
                problems.add(problem);
                &[]
            });
            given.insert(to.clone(), Known::given(types.to_vec()));
        }
        let inner = Flow::new(subgraph, given);
        check_graph(&inner, self.in_each, problems);

        let end = inner.at_end();
        for from in mapping.outputs.values() {
            if !end.contains_key(from) {
                let message = format!("the subgraph never sets `{from}`");
                let remedy = nearest(from, end.keys().map(String::as_str));
                problems.add(self.source.error(spans.outputs.clone(), message, remedy));
            }
        }
    }

    fn check_template(&self, template: Template, problems: &mut Diagnostics) {
        let names = match template::variables(template.text) {
            Ok(names) => names,
            Err((why, line)) => return problems.add(template.invalid(&why, line)),
        };
        let variables = self.variables();
        // A prompt that several arms share may ask whether a field is set that this one never sets.
        let is_unguarded = |name: &&String| !template::guards(template.text, name);
        for name in names.iter().filter(is_unguarded) {
            let span = template.mention_of(name);
            if !variables.contains_key(name) {
                let node = &self.node.name;
                let message = format!("unknown variable `{name}` in the template of `{node}`");
                let known = variables.keys().map(String::as_str);
                let remedy = nearest(name, known.filter(|known| *known != HERE));
                problems.add(template.source.error(span, message, remedy));
            } else if let Err(problem) = read(&variables, name, template.source, &span) {
                problems.add(problem);
            }
        }
    }

    /// All that the node's templates can name.
    fn variables(&self) -> Scope {
        let (mut variables, mut built_in) = match self.node.corpus_bit {
            Some(_) => (Scope::new(), vec!["items", "states"]),
            None if self.in_each => (self.scope.clone(), vec!["item", "each"]),
            None => (self.scope.clone(), vec!["item"]),
        };
        built_in.push(HERE);
        if self.node.params.is_some() {
            built_in.push(params::VARIABLE);
        }
        for name in built_in {
            variables.insert(name.to_owned(), Known::given(Vec::new()));
        }
        variables
    }
}

struct Template<'a> {
    text: &'a str,
    source: &'a Source,
    /// Where it stands, unless it is the whole of `source`.
    span: Option<&'a Span>,
}

impl<'a> Template<'a> {
    fn file(source: &'a Source) -> Self {
        Self {
            text: &source.text,
            source,
            span: None,
        }
    }

    /// Where to point for a part of its text.
    fn place(&self, part: Span) -> Span {
        self.span.cloned().unwrap_or(part)
    }

    fn invalid(&self, why: &str, line: usize) -> Diagnostics {
        let lines = self.text.split_inclusive('\n');
        let offset = lines.take(line.saturating_sub(1)).map(str::len).sum();
        let message = format!("the template is not valid: {why}");
        let remedy = "correct it; literal braces go between `{% raw %}` and `{% endraw %}`";
        self.source
            .error(self.place(offset..offset), message, remedy)
    }

    /// The first place where a variable is named inside braces.
    fn mention_of(&self, name: &str) -> Span {
        let pattern = format!(r"\{{[{{%][^}}]*?\b({})\b", regex::escape(name));
        let mention = regex::Regex::new(&pattern).ok();
        let found = mention.and_then(|mention| mention.captures(self.text)?.get(1));
        self.place(found.map(|group| group.range()).unwrap_or_default())
    }
}
