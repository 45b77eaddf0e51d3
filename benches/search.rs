//! The search's policy beside plain successive halving, on tables of scores and costs.
//!
//! `cargo bench --bench search -- [TABLE.csv[.gz]...]` plays a generated table, or those named.
//! A table has the columns `config`, `item`, `score` and `cost_usd`. Only the configs that have
//! every item take part, and the most expensive is the baseline.

use std::collections::BTreeMap;
use std::error::Error;
use std::fs::File;
use std::io::Read;

use rayon::prelude::*;
use routebench::Goal;
use routebench::table::{Dice, MARGIN, Mark, Played, Table};

const SEEDS: u64 = 2000;
const BUDGETS: [f64; 2] = [0.12, 0.25];

#[derive(serde::Deserialize)]
struct Line {
    config: String,
    item: String,
    score: f64,
    cost_usd: f64,
}

fn read(path: &str) -> Result<Table, Box<dyn Error>> {
    let file = File::open(path)?;
    let text: Box<dyn Read> = match path.ends_with(".gz") {
        true => Box::new(flate2::read::MultiGzDecoder::new(file)),
        false => Box::new(file),
    };
    let mut configs = BTreeMap::<_, BTreeMap<_, _>>::new();
    for line in csv::Reader::from_reader(text).deserialize() {
        let line: Line = line?;
        let mark = Mark {
            score: line.score,
            cost: line.cost_usd,
        };
        configs
            .entry(line.config)
            .or_default()
            .insert(line.item, mark);
    }
    let items = configs
        .values()
        .map(BTreeMap::len)
        .max()
        .ok_or("the table is empty")?;
    let complete = configs.into_values().filter(|marks| marks.len() == items);
    Ok(dearest_first(
        complete
            .map(|marks| marks.into_values().collect())
            .collect(),
    ))
}

fn dearest_first(mut marks: Vec<Vec<Mark>>) -> Table {
    let cost = |arm: &[Mark]| arm.iter().map(|mark| mark.cost).sum::<f64>();
    marks.sort_by(|a, b| cost(b).total_cmp(&cost(a)));
    Table { marks }
}

fn score(marks: &[Mark]) -> f64 {
    marks.iter().map(|mark| mark.score).sum::<f64>() / marks.len() as f64
}

/// Each round has an equal part of the budget, and keeps the better half. Ties fall by lot.
fn halving(table: &Table, seed: u64, budget: usize) -> Played {
    let mut game = table.game(seed);
    let mut field = Dice::new(!seed).order(table.marks.len());
    let rounds = field.len().next_power_of_two().ilog2() as usize;
    let for_round = budget.saturating_sub(2 * game.holdout_items()) / rounds;
    let mut until = 0;
    while field.len() > 1 {
        until += (for_round / field.len()).max(1);
        field.iter().for_each(|arm| game.advance(*arm, until));
        field.sort_by(|a, b| score(&game.seen[*b]).total_cmp(&score(&game.seen[*a])));
        field.truncate(field.len().div_ceil(2));
    }
    game.conclude(Some(field[0]))
}

struct Games(Vec<Played>);

impl Games {
    fn of(play: impl Fn(u64) -> Played + Sync + Send) -> Self {
        Self((0..SEEDS).into_par_iter().map(play).collect())
    }

    /// The mean, in percent or points.
    fn mean(&self, figure: impl Fn(&Played) -> f64) -> f64 {
        100.0 * self.0.iter().map(figure).sum::<f64>() / SEEDS as f64
    }

    fn bill(&self) -> String {
        let evaluations = self.mean(|game| game.evaluations);
        let dollars = self.mean(|game| game.dollars);
        format!("{evaluations:.1}% | {dollars:.1}%")
    }
}

fn best(name: &str, table: &Table) {
    let scores: Vec<_> = table.marks.iter().map(|marks| score(marks)).collect();
    let top = scores.iter().copied().fold(0.0, f64::max);
    let show = |budget: &str, policy, games: Games| {
        let regret = games.mean(|game| top - game.chosen.map_or(0.0, |arm| scores[arm]));
        println!(
            "| {name} | {budget} | {policy} | {regret:.2} | {} |",
            games.bill()
        );
    };
    let ours = |budget| Games::of(|seed| table.game(seed).search(Goal::Best, budget));
    for share in BUDGETS {
        let budget = (share * table.evaluations() as f64) as usize;
        let label = format!("{}%", share * 100.0);
        show(
            &label,
            "successive halving",
            Games::of(|seed| halving(table, seed, budget)),
        );
        show(&label, "routebench", ours(Some(budget)));
    }
    show("none", "routebench", ours(None));
}

fn cheapest(name: &str, table: &Table, wanted: Option<usize>) {
    let games = Games::of(|seed| table.game(seed).search(Goal::Cheapest, None));
    let least = score(&table.marks[0]) - MARGIN;
    let confirmed = |holds: &dyn Fn(usize) -> bool| {
        games.mean(|game| f64::from(game.confirmed && game.chosen.is_some_and(holds)))
    };
    let wrongly = confirmed(&|arm| score(&table.marks[arm]) < least - 1e-9);
    let found = wanted.map(|wanted| format!("{:.1}%", confirmed(&|arm| arm == wanted)));
    println!(
        "| {name} | {:.1}% | {wrongly:.1}% | {} | {} |",
        confirmed(&|_| true),
        found.unwrap_or_default(),
        games.bill()
    );
}

/// Fifty variants whose scores fall in even steps from the top, in no relation to their costs.
fn ladder() -> Table {
    let mut dice = Dice::new(1);
    let hardness: Vec<_> = (0..500).map(|_| dice.share()).collect();
    let config = |place: usize| {
        let skill = 0.8 - 0.006 * place as f64;
        let price = 0.05 + dice.share().powi(3);
        let mark = |hardness: &f64| Mark {
            score: f64::from(hardness + 0.6 * (dice.share() - 0.5) < skill),
            cost: price * (0.5 + hardness),
        };
        hardness.iter().map(mark).collect()
    };
    dearest_first((0..51).map(config).collect())
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut tables = Vec::new();
    for path in std::env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
    {
        let table = read(&path)?;
        tables.push((
            path.rsplit('/').next().unwrap_or_default().to_owned(),
            table,
        ));
    }
    let is_generated = tables.is_empty();
    tables.extend(is_generated.then(|| ("ladder".into(), ladder())));

    println!(
        "| table | budget | policy | regret | evaluations | dollars |\n|---|---|---|--:|--:|--:|"
    );
    tables.iter().for_each(|(name, table)| best(name, table));
    println!("\n| table | confirmed | wrongly | the right one | evaluations | dollars |");
    println!("|---|--:|--:|--:|--:|--:|");
    tables
        .iter()
        .for_each(|(name, table)| cheapest(name, table, None));
    for good in [10, 25, 40, 50].into_iter().filter(|_| is_generated) {
        let table = Table::generated(50, 2000, good, 1);
        cheapest(&format!("good from place {good}"), &table, Some(good));
    }
    Ok(())
}
