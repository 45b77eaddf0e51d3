//! Which keys a node may have. One that would do nothing where it stands is an error.

use toml::Spanned;

use super::file::{Kind, NodeFile, Scope, is, span};
use crate::config::{Diagnostics, Source, Span};

/// Where a key belongs, in words, and whether the node at hand is such a place.
#[derive(Clone, Copy)]
struct Home {
    words: &'static str,
    is_here: bool,
}

pub fn check(name: &Spanned<String>, file: &NodeFile, source: &Source) -> Result<(), Diagnostics> {
    let is_plain = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let text = name.get_ref();
    if matches!(text.as_str(), "" | "end") || !text.chars().all(is_plain) {
        let message = format!("{text:?} cannot name a node");
        let remedy = "use letters, digits, `_`, `-` and `.`; `end` is taken";
        return Err(source.error(name.span(), message, remedy));
    }
    for (key, written_at, home) in keys(file) {
        if let Some(span) = written_at
            && !home.is_here
        {
            let message = format!("`{key}` does not apply to `{name}`");
            let remedy = format!("remove it; it belongs {}", home.words);
            return Err(source.error(span, message, remedy));
        }
    }
    Ok(())
}

fn keys(file: &NodeFile) -> Vec<(&'static str, Option<Span>, Home)> {
    let is_one_of = |kinds: &[Kind]| kinds.contains(&file.kind);
    let is_graph = file.kind == Kind::Graph;
    let is_sweep = file.kind == Kind::Sweep;
    let is_worker = is_one_of(&[Kind::Agent, Kind::Ask, Kind::Command]);
    let is_per_item = !is_sweep && !is(&file.scope, Scope::Corpus);
    // A key may also repeat what its node's kind implies.
    let implied_scope = if is_graph || file.kind == Kind::Predict {
        Scope::Item
    } else {
        Scope::Corpus
    };
    let fits_scope = is_worker || file.kind == Kind::Pass || is(&file.scope, implied_scope);
    let fits_read_only = is_worker || !is_graph && is(&file.read_only, true);
    let fits_each = is_per_item && (is_worker || is_graph);

    let home = |words, is_here| Home { words, is_here };
    let prompted = home("on an agent node", is_one_of(&[Kind::Agent, Kind::Ask]));
    let agent = home("on an agent node", file.kind == Kind::Agent);
    let ask = home("on an ask node", file.kind == Kind::Ask);
    let unprompted = home(
        "on an ask node without `prompt`",
        ask.is_here && file.prompt.is_none(),
    );
    let command = home("on a command node", file.kind == Kind::Command);
    let graph = home("on a graph node", is_graph);
    let worker = home("on an agent or command node", is_worker);
    let editor = home("on an agent or command node", fits_read_only);
    let timed = home("on an agent, command or sweep node", is_worker || is_sweep);
    let scoped = home("on an agent, command or pass node", fits_scope);
    let repeated = home("on an item's agent, command or graph node", fits_each);
    let routed = home("beside `routes`", file.routes.is_some());
    let unrouted = home("on a node without `routes`", file.routes.is_none());
    let limited = home("beside `max_visits`", file.max_visits.is_some());
    vec![
        ("agent", span(&file.agent), prompted),
        ("prompt", span(&file.prompt), prompted),
        ("system", span(&file.system), ask),
        ("messages", span(&file.messages), unprompted),
        ("tools", span(&file.tools), ask),
        ("images", span(&file.images), ask),
        ("temperature", span(&file.temperature), ask),
        ("max_output_tokens", span(&file.max_output_tokens), ask),
        ("extract", span(&file.extract), ask),
        ("confidence", span(&file.confidence), ask),
        ("context", span(&file.context), agent),
        ("run", span(&file.run), command),
        (
            "router",
            span(&file.router),
            home("on a predict node", file.kind == Kind::Predict),
        ),
        ("graph", span(&file.graph), graph),
        ("inputs", span(&file.inputs), graph),
        ("outputs", span(&file.outputs), graph),
        ("contract", span(&file.contract), worker),
        ("read_only", span(&file.read_only), editor),
        ("timeout", span(&file.timeout), timed),
        ("scope", span(&file.scope), scoped),
        ("each", span(&file.each), repeated),
        ("match", span(&file.matching), routed),
        ("next", span(&file.next), unrouted),
        ("on_limit", span(&file.on_limit), limited),
    ]
}
