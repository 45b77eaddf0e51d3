use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Ending, NodeTask, Scheduler};
use crate::graph::arm::tests::load;
use crate::graph::arm::{Arm, Schedule};
use crate::model::{FailureKind, Fields, ItemId, Outcome};

/// What a run did, less the order in which it did it.
#[derive(Debug, PartialEq)]
struct Walked {
    /// The state that each run of a node saw, by item, node and step.
    seen: BTreeMap<(String, String, Vec<u32>), Fields>,
    endings: Vec<Ending>,
}

impl Walked {
    fn runs(&self, node: &str) -> Vec<&Fields> {
        self.seen
            .iter()
            .filter(|((_, name, _), _)| name == node)
            .map(|(_, view)| view)
            .collect()
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Runs an arm to its end; `order` decides which of the running tasks finishes next.
fn walk(
    arm: &Arm,
    items: usize,
    plan: (Schedule, usize),
    order: u64,
    work: impl Fn(&NodeTask) -> Outcome,
) -> Walked {
    let items: Vec<_> = (0..items)
        .map(|item| ItemId::new(&format!("{item}.sh")))
        .collect();
    let mut scheduler = Scheduler::new(&arm.graph, &items, plan.0, plan.1).unwrap();
    let mut running = Vec::new();
    let mut seen = BTreeMap::new();
    for turn in 0u64.. {
        while let Some(task) = scheduler.next().unwrap() {
            let item = task
                .key
                .item
                .as_ref()
                .map(ToString::to_string)
                .unwrap_or_default();
            let again = seen.insert(
                (item, task.key.node.to_string(), task.key.step.clone()),
                scheduler.view(&task),
            );
            assert!(again.is_none(), "{:?} ran twice", task.key);
            running.push(task);
        }
        assert!(running.len() <= plan.1, "the cap is exceeded");
        if running.is_empty() {
            break;
        }
        let task = running.swap_remove(hash((order, turn)) as usize % running.len());
        let outcome = work(&task);
        scheduler.finish(task, &outcome).unwrap();
    }
    Walked {
        seen,
        endings: scheduler.endings().unwrap(),
    }
}

fn done(result: Value) -> Outcome {
    Outcome::Done(
        serde_json::from_value::<crate::model::Fields>(result)
            .unwrap()
            .into(),
    )
}

/// One item, in many orders, at caps 1 and 8 and on both schedules, which must all agree.
fn every_way(files: &[&str], work: impl Fn(&NodeTask) -> Outcome) -> Walked {
    let arm = load(files).unwrap_or_else(|error| panic!("{error}"));
    let first = walk(&arm, 1, (Schedule::Barrier, 1), 0, &work);
    for order in 0..8 {
        for plan in [
            (Schedule::Barrier, 8),
            (Schedule::Pipeline, 8),
            (Schedule::Pipeline, 1),
        ] {
            assert_eq!(walk(&arm, 1, plan, order, &work), first);
        }
    }
    first
}

#[test]
fn a_join_runs_once_after_uneven_branches() {
    let arm = "start = 'a'\n[nodes]
        a = { kind = 'pass', next = ['b', 'c'] }
        b = { kind = 'pass', next = 'b2' }
        b2 = { kind = 'command', run = ['x'], read_only = true, \
            contract = { late = 'boolean' }, next = 'd' }
        c = { kind = 'pass', next = 'd' }
        d = { kind = 'pass' }";
    let walked = every_way(&[arm], |task| {
        done(if &*task.key.node == "b2" {
            json!({"late": true})
        } else {
            json!({})
        })
    });
    assert_eq!(
        walked
            .runs("d")
            .iter()
            .map(|view| &view["late"])
            .collect::<Vec<_>>(),
        [true]
    );
}

#[test]
fn a_subgraph_does_not_count_its_parents_values_again() {
    let parent = "start = 'a'\nreduce = { tags = 'union', n = 'sum' }\n[nodes]
        a = { kind = 'command', run = ['x'], \
            contract = { tags = 'array', n = 'integer' }, next = 'sub' }
        sub = { kind = 'graph', graph = '1.toml', next = 'last' }
        last = { kind = 'pass' }";
    let child = "start = 'b'\nnodes.b = { kind = 'command', run = ['x'], contract = { tags = \
        'array', n = 'integer' } }";
    let walked = every_way(&[parent, child], |task| {
        done(json!({"tags": [task.node.short_name()], "n": 1}))
    });
    assert_eq!(
        (
            &walked.runs("last")[0]["tags"],
            &walked.runs("last")[0]["n"]
        ),
        (&json!(["a", "b"]), &json!(2))
    );
}

#[test]
fn a_mapped_subgraph_sees_and_returns_only_what_is_mapped() {
    let parent = "start = 'a'\n[nodes]
        a = { kind = 'command', run = ['x'], \
            contract = { shown = 'integer', secret = 'integer' }, next = 'sub' }
        sub = { kind = 'graph', graph = '1.toml', \
            inputs = { given = 'shown' }, outputs = { got = 'out' }, next = 'last' }
        last = { kind = 'pass' }";
    let child = "start = 'b'\nnodes.b = { kind = 'command', run = ['x'], contract = { out = \
        'integer', own = 'integer' } }";
    let walked = every_way(&[parent, child], |task| match &*task.key.node {
        "a" => done(json!({"shown": 1, "secret": 2})),
        _ => done(json!({"out": 3, "own": 4})),
    });
    assert_eq!(
        json!(walked.runs("sub/b")),
        json!([{"item": "0.sh", "given": 1}])
    );
    assert_eq!(
        json!(walked.runs("last")),
        json!([{"item": "0.sh", "shown": 1, "secret": 2, "got": 3}])
    );
}

#[test]
fn each_runs_once_for_every_element_even_of_none() {
    let arm = "start = 'list'\nreduce = { n = 'sum' }\n[nodes]
        list = { kind = 'command', run = ['x'], contract = { parts = 'array' }, next = 'one' }
        one = { kind = 'command', run = ['x'], read_only = true, each = 'parts', \
            contract = { n = 'integer' }, next = 'last' }
        last = { kind = 'pass' }";
    for parts in [vec![], vec!["x", "y", "x"]] {
        let work = |task: &NodeTask| {
            done(if &*task.key.node == "list" {
                json!({"parts": parts})
            } else {
                json!({"n": 2})
            })
        };
        let walked = every_way(&[arm], work);
        assert_eq!(
            walked
                .runs("one")
                .iter()
                .map(|view| &view["each"])
                .collect::<Vec<_>>(),
            parts
        );
        assert_eq!(walked.runs("last")[0]["n"], 2 * parts.len());
    }
}

#[test]
fn a_loop_halts_at_its_bound_or_goes_where_it_is_told() {
    let arm = |limit: &str, rest: &str| {
        format!(
            "start = 'a'\n[nodes]\na = {{ kind = 'pass', max_visits = 3, {limit} next = 'b' }}
            b = {{ kind = 'command', run = ['x'], contract = {{ ok = 'boolean' }}, \
                routes = [{{ when = {{ ok = true }}, to = 'end' }}, {{ to = 'a' }}] }}
            {rest}"
        )
    };
    let never = |_: &NodeTask| done(json!({"ok": false}));
    let halted = every_way(&[&arm("", "")], never);
    assert_eq!(
        (halted.runs("a").len(), halted.endings),
        (3, vec![Ending::Halted])
    );
    let rescued = every_way(&[&arm("on_limit = 'c',", "c = { kind = 'pass' }")], never);
    assert_eq!(
        (rescued.runs("c").len(), rescued.endings),
        (1, vec![Ending::Completed])
    );
}

#[test]
fn a_failure_is_retried_and_then_ends_the_item_or_takes_its_edge() {
    let fails = |task: &NodeTask| match &*task.key.node {
        "a" => Outcome::Failed(FailureKind::Exit.with("no")),
        _ => done(json!({})),
    };
    let failed = every_way(
        &["start = 'a'\nnodes.a = { kind = 'command', run = ['x'], retries = 2 }"],
        fails,
    );
    assert_eq!(
        (failed.runs("a").len(), failed.endings),
        (3, vec![Ending::Failed])
    );
    let arm = "start = 'a'\nnodes.a = { kind = 'command', run = ['x'], on_error = 'b' \
        }\nnodes.b.kind = 'pass'";
    assert_eq!(every_way(&[arm], fails).endings, [Ending::Completed]);
}

#[test]
fn match_all_fires_every_row_that_fits_and_may_fire_none() {
    let arm = "start = 'a'\nnodes.b.kind = 'pass'\nnodes.c.kind = 'pass'\n[nodes.a]
        kind = 'command'\nrun = ['x']\ncontract = { n = 'integer' }\nmatch = 'all'
        routes = [{ when = { n = { min = 1 } }, to = 'b' },
                  { when = { n = { min = 2 } }, to = 'c' }]";
    for n in 0..3 {
        let walked = every_way(&[arm], |_| done(json!({"n": n})));
        assert_eq!(
            (walked.seen.len(), walked.endings),
            (1 + n, vec![Ending::Completed])
        );
    }
}

#[test]
fn a_barrier_waits_for_its_round_and_a_pipeline_does_not() {
    let arm =
        load(&["start = 'a'\nnodes.a = { kind = 'pass', next = 'b' }\nnodes.b.kind = 'pass'"])
            .unwrap();
    let items = ["x", "y"].map(ItemId::new);
    for (schedule, goes_on) in [(Schedule::Barrier, false), (Schedule::Pipeline, true)] {
        let mut scheduler = Scheduler::new(&arm.graph, &items, schedule, 2).unwrap();
        let [first, _second] = [(); 2].map(|()| scheduler.next().unwrap().unwrap());
        scheduler.finish(first, &done(json!({}))).unwrap();
        assert_eq!(scheduler.next().unwrap().is_some(), goes_on);
    }
}

/// A node's shape and three numbers that choose its targets.
type Genes = Vec<(u8, [usize; 3])>;

/// Writes a graph in which each node can reach the next.
/// Every node that an edge leads back to has a bound.
fn grow(genes: &Genes, subgraph: Option<&str>) -> String {
    let size = genes.len();
    let name = |node: usize| {
        if node >= size {
            "'end'".to_owned()
        } else {
            format!("'n{node}'")
        }
    };
    let heads: BTreeSet<_> = (0..size)
        .filter(|at| genes[*at].0 % 4 == 3)
        .map(|at| genes[at].1[0] % (at + 1))
        .collect();
    let mut text = String::from(
        "start = 'n0'\nreduce = { n = 'sum', tags = 'union', top = 'max', go = 'any' }\n",
    );
    for (at, (shape, [a, b, c])) in genes.iter().enumerate() {
        let next = name(at + 1);
        let ahead = name(at + 2 + a % 3);
        let work = match (subgraph, c % 6) {
            (Some(file), 0) => format!("kind = 'graph'\ngraph = '{file}'"),
            _ => "kind = 'command'\nrun = ['x']\nread_only = true
                contract = { n = 'integer', tags = 'array', top = 'integer', go = 'boolean' }"
                .into(),
        };
        let either = |other: &str| {
            format!(
                "routes = [{{ when = {{ top = {{ max = 5 }} }}, to = {other} }}, {{ to = {next} }}]"
            )
        };
        let exit = match shape % 4 {
            1 if ahead != "'end'" => format!("next = [{next}, {ahead}]"),
            2 => either(&ahead),
            3 => either(&name(a % (at + 1))),
            _ => format!("next = {next}"),
        };
        writeln!(text, "[nodes.n{at}]\n{work}\n{exit}").unwrap();
        match (heads.contains(&at), b % 5) {
            (true, 0) => writeln!(text, "max_visits = 2"),
            (true, _) => writeln!(text, "max_visits = {}\non_limit = 'end'", 1 + b % 3),
            (false, 0) if at > 0 && heads.is_empty() => writeln!(text, "each = 'tags'"),
            (false, 1) if subgraph.is_some() && c % 6 > 0 && heads.is_empty() => {
                writeln!(text, "scope = 'corpus'")
            }
            (false, 2) => writeln!(text, "retries = 1"),
            _ => Ok(()),
        }
        .unwrap();
    }
    text
}

fn genes(most: usize) -> impl Strategy<Value = Genes> {
    prop::collection::vec((0..4u8, [0..60usize, 0..60, 0..60]), 1..most)
}

/// A result that depends on the run alone, never on when it ran.
fn random_work(task: &NodeTask, failing: bool) -> Outcome {
    let dice = hash((
        &task.key.node,
        task.key.item.as_ref().map(ItemId::as_str),
        &task.key.step,
    ));
    if failing && dice.is_multiple_of(7) {
        return Outcome::Failed(FailureKind::Exit.with("by chance"));
    }
    done(json!({
        "n": dice % 5,
        "tags": [dice / 5 % 3],
        "top": dice / 15 % 8,
        "go": (dice / 120).is_multiple_of(2),
    }))
}

proptest! {
    #![proptest_config(crate::seeded(400))]

    #[test]
    fn any_graph_ends_alike_at_any_cap_in_any_order(
        outer in genes(8),
        inner in genes(4),
        items in 1..4usize,
        cap in 1..9usize,
        order: u64,
        failing: bool,
        pipeline: bool,
    ) {
        let files = [grow(&outer, Some("1.toml")), grow(&inner, None)];
        let arm = load(&[&files[0], &files[1]]).unwrap_or_else(|error| panic!("{error}"));
        let work = |task: &NodeTask| random_work(task, failing);
        let schedule = if pipeline { Schedule::Pipeline } else { Schedule::Barrier };
        let one = walk(&arm, items, (Schedule::Barrier, 1), 0, work);
        let other = walk(&arm, items, (schedule, cap), order, work);

        prop_assert_eq!(other.endings.len(), items);
        let completed = |walked: &Walked| -> Vec<_> {
            walked.endings.iter().map(|ending| *ending == Ending::Completed).collect()
        };
        // A stopped item drops the siblings that have not started, and which those are depends on
        // the cap.
        if completed(&one).contains(&false) {
            prop_assert!(completed(&other).contains(&false), "{}", files.join("\n"));
        } else {
            prop_assert_eq!(one, other, "{}", files.join("\n"));
        }
    }
}
