//! A file and the options over it, resolved into settings.

use std::fs;
use std::time::Duration;

use super::*;
use crate::model::{Goal, Micros, Money};

const ROWS: &str =
    "arms = ['ask.toml', 'ask.toml']\n[corpus]\nrows = 'rows.csv'\n[judge]\nexpect = 'answer'\n";

fn load(file: &str, adjust: impl FnOnce(&mut Options)) -> Result<Experiment, String> {
    let folder = tempfile::tempdir().unwrap();
    let rows: String = (0..10)
        .map(|row| format!("q{row},Is {row} odd?,{}\n", row % 2))
        .collect();
    let files = [
        ("experiment.toml", file),
        (
            "ask.toml",
            "start = 'ask'\n[nodes.ask]\nkind = 'ask'\nprompt = 'prompt.md'\n",
        ),
        ("prompt.md", "{{ question }}"),
        ("rows.csv", &format!("id,question,answer\n{rows}")),
    ];
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let mut options = Options::default();
    adjust(&mut options);
    resolve(Some(folder.path()), &options).map_err(|error| error.to_string())
}

#[test]
fn files_run_three_times_and_rows_once_with_their_answers_hidden() {
    let files = load("", |_| {}).unwrap().settings;
    assert_eq!(
        (files.repeat, files.caps, files.judge.checker.is_some()),
        (3, vec![2], true)
    );
    let rows = load(ROWS, |_| {}).unwrap();
    assert_eq!((rows.settings.repeat, rows.rows.len()), (1, 10));
    assert!(!rows.settings.visible(&rows.rows[0]).contains_key("answer"));
}

#[test]
fn an_option_wins_over_the_file_and_leaves_its_other_keys() {
    let experiment = load(
        "repeat = 5\ncaps = '1..3'\ntimeout = '90s'\nmax_cost = 4",
        |options| {
            options.caps = vec![8, 2, 8];
            options.timeout = Some(Duration::from_nanos(1_500_000));
        },
    );
    let Experiment {
        settings, budget, ..
    } = experiment.unwrap();
    assert_eq!(
        (settings.repeat, settings.caps, settings.timeout),
        (5, vec![8, 2], Some(Micros(1500)))
    );
    assert_eq!(budget.cost, Some(Money::from_usd(4.0)));
}

#[test]
fn an_option_is_held_to_the_rule_of_its_key() {
    let refusal = |adjust: fn(&mut Options)| load("", adjust).err().unwrap();
    assert!(refusal(|options| options.caps = vec![0]).starts_with("--cap: 0 is not a cap"));
    assert!(refusal(|options| options.repeat = Some(0)).starts_with("--repeat"));
    assert!(refusal(|options| options.timeout = Some(Duration::ZERO)).starts_with("--timeout"));
    assert!(refusal(|options| options.margin = Some(5.0)).starts_with("--margin"));
    assert!(refusal(|options| options.max_tokens = Some(0)).starts_with("--max-tokens"));
    assert!(refusal(|options| options.max_cost = Some(f64::NAN)).starts_with("--max-cost"));
    assert!(refusal(|options| options.shard = Some((3, 2))).starts_with("--shard"));
}

#[test]
fn a_shard_gets_its_share_of_the_budget_and_an_infinite_cost_lifts_the_files() {
    let budget = |max_cost| {
        let experiment = load(
            &format!("max_cost = 6\nmax_tokens = 900\n{ROWS}"),
            |options| {
                options.shard = Some((2, 3));
                options.max_cost = max_cost;
            },
        );
        experiment.unwrap().budget
    };
    assert_eq!(
        (budget(None).cost, budget(None).tokens),
        (Some(Money::from_usd(2.0)), Some(300))
    );
    assert_eq!(budget(Some(f64::INFINITY)).cost, None);
}

#[test]
fn each_varied_value_makes_a_variant_and_a_search_holds_out_three_rows_in_ten() {
    let experiment = load(ROWS, |options| {
        options.vary = vec!["agents.default.temperature=0,0.5,1".into()];
        options.goal = Some(Goal::Best);
    });
    let settings = experiment.unwrap().settings;
    let temperature = |arm: &crate::model::StoredArm| {
        settings.agents[arm.variant.agent("default")]
            .sampling
            .temperature
    };
    let temperatures = Vec::from_iter(settings.arms.iter().map(temperature));
    assert_eq!(temperatures, [None, Some(0.0), Some(0.5), Some(1.0)]);
    assert_eq!(settings.search().unwrap().holdout, 3);
}

#[test]
fn a_misspelt_key_is_refused_with_its_line_and_the_right_one() {
    let refusal = load("repeat = 1\n[judge]\nmargn = 0.1\n", |_| {})
        .err()
        .unwrap();
    assert!(
        refusal.contains("experiment.toml:3") && refusal.contains("margin"),
        "{refusal}"
    );
}
