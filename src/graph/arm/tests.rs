use proptest::prelude::*;

use super::build;
use super::files::{Files, Origin};
use super::{Arm, Error, builtin_files, builtin_names};

/// Loads the first text as an arm. The texts are the files `0.toml`, `1.toml` and so on.
pub fn load(texts: &[&str]) -> Result<Arm, Error> {
    let mut files: std::collections::BTreeMap<_, _> = builtin_files()
        .map(|(path, bytes)| {
            (
                path.display().to_string(),
                String::from_utf8_lossy(bytes).into(),
            )
        })
        .collect();
    files.extend(
        texts
            .iter()
            .enumerate()
            .map(|(place, text)| (format!("{place}.toml"), (*text).to_owned())),
    );
    build::arm("arm", "0.toml", Files::new(Origin::Given(&files)))
}

/// An arm that starts at `a`, from one line for each node. `CMD` stands for a read-only command.
fn arm(nodes: &[&str]) -> String {
    format!(
        "start = 'a'\n[nodes]\n{}\n",
        nodes
            .join("\n")
            .replace("CMD", "kind = 'command', run = ['x'], read_only = true")
    )
}

fn rejected(name: &str, files: &[String]) {
    let error = load(&files.iter().map(String::as_str).collect::<Vec<_>>())
        .expect_err(name)
        .to_string();
    // Long generated arms would drown the message.
    let lines: Vec<_> = error
        .lines()
        .take(24)
        .map(|line| line.chars().take(200).collect::<String>())
        .collect();
    insta::assert_snapshot!(name, lines.join("\n"));
}

macro_rules! diagnostics {
    ($($name:ident: $($node:expr),+;)+) => {$(
        #[test]
        fn $name() {
            rejected(stringify!($name), &[arm(&[$($node),+])]);
        }
    )+};
}

diagnostics! {
    unknown_key: "a = { kind = 'pass', max_visit = 2 }";
    unknown_kind: "a = { kind = 'agnet' }";
    missing_kind: "a = { next = 'end' }";
    unknown_destination: "a = { kind = 'pass', next = 'verfy' }", "verify = { kind = 'pass' }";
    unreachable_node: "a = { kind = 'pass' }", "b = { kind = 'pass' }";
    unreachable_row: "a = { kind = 'sweep', routes = [{ when = { findings = { min = 0 } }, to = \
        'end' }, { to = 'end' }] }";
    gap_in_numbers: "a = { kind = 'sweep', routes = [{ when = { findings = 0 }, to = 'end' }, { \
        when = { findings = { min = 5 } }, to = 'end' }] }";
    gap_in_choices: "a = { CMD, contract = { v = ['yes', 'no', 'maybe'] }, routes = [{ when = { v \
        = ['yes', 'no'] }, to = 'end' }] }";
    wrong_type: "a = { kind = 'sweep', routes = [{ when = { findings = true }, to = 'end' }, { to \
        = 'end' }] }";
    free_text: "a = { CMD, contract = { note = 'string' }, routes = [{ when = { note = 'fine' }, \
        to = 'end' }, { to = 'end' }] }";
    not_a_test: "a = { kind = 'sweep', routes = [{ when = { findings = { above = 1 } }, to = 'end' \
        }, { to = 'end' }] }";
    field_never_set: "a = { kind = 'sweep', routes = [{ when = { finding = 0 }, to = 'end' }, { to \
        = 'end' }] }";
    field_not_set_on_every_path:
        "a = { kind = 'sweep', routes = [{ when = { findings = 0 }, to = 'c' }, { to = 'b' }] }",
        "b = { CMD, contract = { ok = 'boolean' }, next = 'c' }",
        "c = { kind = 'pass', routes = [{ when = { ok = true }, to = 'end' }, { to = 'end' }] }";
    each_of_no_list: "a = { kind = 'sweep', next = 'b' }", "b = { CMD, each = 'findings' }";
    unknown_variable: "a = { kind = 'command', run = ['cat', '{{ itme }}'] }";
    broken_template: "a = { kind = 'command', run = ['cat', '{{ item'] }";
    unbounded_loop: "a = { kind = 'pass', next = 'b' }", "b = { kind = 'pass', next = 'a' }";
    writers_side_by_side:
        "a = { kind = 'pass', next = ['b', 'c'] }",
        "b = { CMD, contract = { n = 'integer' } }",
        "c = { CMD, contract = { n = 'integer' } }";
    editors_side_by_side:
        "a = { kind = 'pass', next = ['b', 'c'] }",
        "b = { kind = 'command', run = ['x'] }",
        "c = { CMD }";
    reducer_of_the_wrong_type: "a = { CMD, contract = { n = 'string' } }", "[reduce]", "n = 'sum'";
    reducer_without_a_writer: "a = { kind = 'pass' }", "[reduce]", "n = 'sum'";
    corpus_node_in_a_loop:
        "a = { kind = 'sweep', next = 'b' }",
        "b = { kind = 'pass', max_visits = 2, next = 'a' }";
    subgraph_of_itself: "a = { kind = 'graph', graph = '0.toml' }";
    key_of_another_kind: "a = { kind = 'pass', prompt = 'prompts/fix.md' }";
    reserved_name: "a = { kind = 'pass' }", "end = { kind = 'pass' }";
    bound_out_of_range: "a = { kind = 'pass', max_visits = 0 }";
    agent_without_a_prompt: "a = { kind = 'agent' }";
    missing_file: "a = { kind = 'agent', prompt = 'nowhere.md' }";
    contract_that_is_no_json: "a = { CMD, contract = 'prompts/fix.md' }";
    unknown_type: "a = { CMD, contract = { n = 'int' } }";
    zero_timeout: "a = { CMD, timeout = '0s' }";
    next_and_routes: "a = { kind = 'pass', next = 'end', routes = [{ to = 'end' }] }";
}

#[test]
fn subgraphs_that_do_not_fit_their_parent() {
    let parent = arm(&["a = { kind = 'graph', graph = '1.toml', inputs = [], outputs = ['n'] }"]);
    rejected(
        "output_never_set",
        &[parent, arm(&["a = { kind = 'pass' }"])],
    );
    let parent = arm(&[
        "a = { kind = 'graph', graph = '1.toml' }",
        "[reduce]",
        "n = 'sum'",
    ]);
    rejected(
        "reducers_disagree",
        &[
            parent,
            arm(&[
                "a = { CMD, contract = { n = 'integer' } }",
                "[reduce]",
                "n = 'max'",
            ]),
        ],
    );
}

#[test]
fn arms_past_a_limit() {
    let nested: Vec<_> = (1..12)
        .map(|next| arm(&[&format!("a = {{ kind = 'graph', graph = '{next}.toml' }}")]))
        .collect();
    rejected("too_deep", &nested);

    let chain = |size: usize, kind: &str| {
        let nodes: Vec<_> = (0..size)
            .map(|n| format!("n{n} = {{ kind = '{kind}', next = 'n{}' }}", n + 1))
            .collect();
        arm(&[
            "a = { kind = 'pass', next = 'n0' }",
            &nodes.join("\n"),
            &format!("n{size} = {{ kind = 'pass' }}"),
        ])
    };
    rejected("too_many_nodes", &[chain(300, "pass")]);
    rejected("too_many_corpus_nodes", &[chain(65, "sweep")]);

    let names: Vec<_> = (0..65).map(|n| format!("n{n}")).collect();
    let leaves = names.join(".kind = 'pass'\n") + ".kind = 'pass'";
    rejected(
        "too_wide",
        &[arm(&[
            &format!("a = {{ kind = 'pass', next = {names:?} }}"),
            &leaves,
        ])],
    );

    let fields = |value: &str| {
        names[..17]
            .iter()
            .map(|name| format!("{name} = {value}"))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let contract = fields("'boolean'");
    let when = fields("true");
    let router = format!(
        "a = {{ CMD, contract = {{ {contract} }}, routes = [{{ when = {{ {when} }}, to = 'end' }}, \
         {{ to = 'end' }}] }}"
    );
    rejected("too_many_cases", &[arm(&[&router])]);
}

/// Things that an arm's file may hold, in any place.
const WORDS: [&str; 24] = [
    "",
    "\n",
    "[",
    "]",
    "{",
    "}",
    "=",
    ",",
    "\"",
    "é",
    "\"end\"",
    "\"fix\"",
    "\"0.toml\"",
    "\"graph\"",
    "[]",
    "{}",
    "-1",
    "nan",
    "4294967295",
    "{ min = 1e308, max = -inf }",
    "[\"fix\", \"fix\"]",
    "each = \"item\"\n",
    "\"{{\"",
    "1979-05-27",
];

proptest! {
    #![proptest_config(crate::seeded(1500))]

    #[test]
    fn no_file_causes_a_panic(
        name in prop::sample::select(builtin_names()),
        edits in prop::collection::vec(
            (any::<prop::sample::Index>(), prop::sample::select(&WORDS[..]), 0..3),
            1..4,
        ),
    ) {
        let file = format!("{name}.toml");
        let (_, bytes) = builtin_files().find(|(path, _)| path.to_str() == Some(&file)).unwrap();
        let text = std::str::from_utf8(bytes).unwrap();
        let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
        for (place, word, how) in edits {
            let line = place.get_mut(&mut lines);
            *line = match (how, line.split_once('=')) {
                (0, _) => word.to_owned(),
                (1, Some((key, _))) => format!("{key}= {word}"),
                _ => format!("{line}{word}"),
            };
        }
        match load(&[&lines.join("\n")]) {
            Ok(arm) => prop_assert!(!arm.graph.nodes.is_empty()),
            Err(error) => prop_assert!(error.to_string().contains("0.toml"), "{error}"),
        }
    }
}
