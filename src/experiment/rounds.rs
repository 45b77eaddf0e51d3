//! What a search and `--until-decided` need of an experiment.

use std::collections::BTreeSet;

use super::error::{Error, invalid};
use super::groups::find_groups;
use super::options::Options;
use crate::graph::arm::{Arm, Work};
use crate::llm::endpoint::Endpoint;
use crate::llm::price::{Prices, Served};
use crate::model::{Goal, ItemId, Model, Rounds, Row, SearchSettings, Settings};

const DEFAULT_HOLDOUT: f64 = 0.3;

/// Makes `settings` those of a run in rounds, if the options ask for one.
/// `recipe` and `origins` are for a search's `best.toml`.
pub fn apply(
    settings: &mut Settings,
    options: &Options,
    rows: &[Row],
    recipe: impl FnOnce(&Settings) -> Result<String, Error>,
    origins: Vec<usize>,
) -> Result<(), Error> {
    let what = match (options.goal, options.until_decided) {
        (Some(_), true) => return invalid("a search stops by itself. Leave out --until-decided"),
        (Some(_), false) => "a search",
        (None, true) => "--until-decided",
        (None, false) if options.seed.is_some() => {
            return invalid(
                "--seed orders the rows for --until-decided. Add that, or leave it out",
            );
        }
        (None, false) => return Ok(()),
    };
    if let Some(lack) = lack(settings, options) {
        return invalid(format!("{what} {lack}"));
    }
    settings.repeat = 1;
    settings.caps.truncate(1);
    let arms: Vec<_> = settings
        .arms
        .iter()
        .map(Arm::restore)
        .collect::<Result<_, _>>()?;
    let groups = find_groups(rows, settings, &arms);
    let members = rows.iter().enumerate();
    let mut rounds = Rounds {
        seed: options.seed.unwrap_or(0),
        search: None,
        groups: members
            .map(|(index, row)| (row.id.clone(), rows[groups.of_item(index)].id.clone()))
            .filter(|(member, first)| member != first)
            .collect(),
    };
    if let Some(goal) = options.goal {
        let order = rounds.order(rows.iter().map(|row| row.id.clone()));
        rounds.search = Some(SearchSettings {
            goal,
            holdout: holdout(options, &rounds, &order, settings.arms.len())?,
            max_evaluations: options.max_evaluations,
            recipe: recipe(settings)?,
            origins,
        });
    }
    settings.rounds = Some(rounds);
    Ok(())
}

/// A run in rounds or in shards starts a corpus-scope node anew for each batch of rows.
/// One that asks a model is refused, since its arm would look costlier than it is.
/// A command may only set something up, so it gets a warning.
pub fn check_arms(arms: &[&Arm]) -> Result<Vec<String>, Error> {
    let mut warnings = BTreeSet::new();
    for arm in arms {
        let nodes = arm.graph.all_nodes().into_iter();
        for node in nodes.filter(|node| node.corpus_bit.is_some()) {
            let fact = format!(
                "node `{}` has `scope = \"corpus\"`, so it would run for each batch of rows",
                node.name
            );
            match node.work {
                Work::Agent { .. } | Work::Ask(_) => {
                    return invalid(format!(
                        "the {fact}, and the arm {} would look costlier than it is. Measure that \
                         arm in one run, without rounds or shards",
                        arm.name
                    ));
                }
                Work::Command(_) => {
                    warnings.insert(format!("The {fact}, and see only that batch."));
                }
                _ => {}
            }
        }
    }
    Ok(warnings.into_iter().collect())
}

/// Why the experiment cannot be run in rounds, as the end of a sentence.
fn lack(settings: &Settings, options: &Options) -> Option<String> {
    let why = match &settings.rows {
        None => "works on rows. Name them with `[corpus] rows` or --rows",
        Some(rows) if rows.scoring.is_none() => "needs scores. Set `[judge] expect` or `check`",
        _ if settings.arms.len() < 2 => "needs a baseline and at least one more arm",
        _ if options.repeat.is_some_and(|repeat| repeat > 1) => {
            "gives an arm each item once. Leave out --repeat"
        }
        _ if options.caps.len() > 1 => "runs at one cap. Name one with --cap",
        _ if options.shard.is_some() => "cannot be split. Leave out --shard",
        _ if options.goal == Some(Goal::Best) && settings.is_pairwise() => {
            "for the best score needs a score for each reply. Use `[judge] rubric` in place of `compare`"
        }
        _ if options.goal == Some(Goal::Best) => return None,
        _ => {
            let model = unpriced_among_several(settings)?;
            return Some(format!(
                "compares costs, but {model} has no price. Add `[prices.{model:?}]` to the experiment"
            ));
        }
    };
    Some(why.into())
}

/// With one model, tokens can stand for dollars.
fn unpriced_among_several(settings: &Settings) -> Option<&str> {
    let prices = Prices::new(settings);
    let mut models = BTreeSet::new();
    let mut unpriced = None;
    for agent in settings.agents.values() {
        let Model::Named(provider, model) = &agent.model else {
            continue;
        };
        let endpoint = Endpoint::new(agent, *provider);
        let served = Served::at(model, &endpoint);
        models.insert(model);
        if !prices.has_price(served) {
            unpriced = Some(model.as_str());
        }
    }
    unpriced.filter(|_| models.len() > 1)
}

/// How many items are held out: as near to the share as whole groups come.
fn holdout(
    options: &Options,
    rounds: &Rounds,
    order: &[ItemId],
    arms: usize,
) -> Result<usize, Error> {
    let share = options.holdout.unwrap_or(DEFAULT_HOLDOUT);
    if !(share > 0.0 && share < 1.0) {
        return invalid("--holdout is a share of the items between 0 and 1, such as 0.3");
    }
    let items = order.len();
    let wanted = (items as f64 * share).round() as usize;
    if wanted == 0 || wanted == items {
        return invalid(format!(
            "with --holdout {share}, the rows ({items}) are too few for both a hold-out and a \
             race. Use more rows, or another share"
        ));
    }
    let starts_group =
        |index: &usize| rounds.group_of(&order[index - 1]) != rounds.group_of(&order[*index]);
    let borders = (1..items).filter(starts_group);
    let Some(holdout) = borders.min_by_key(|index| index.abs_diff(wanted)) else {
        return invalid(
            "the rows are all one group, so none can be held out. Use rows that differ, or set \
             `[corpus] group = false`",
        );
    };
    let least = (2 * holdout + arms) as u64;
    match options.max_evaluations {
        Some(most) if most < least => invalid(format!(
            "--max-evaluations {most} is too few. The hold-out takes {}, and one item for each \
             arm makes that {least}. Allow more, or use a smaller --holdout or --sample",
            2 * holdout
        )),
        _ => Ok(holdout),
    }
}
