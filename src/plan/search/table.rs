//! A search played on a table of scores and costs, for benchmarks and tests.

pub use super::policy::Mark;
use super::policy::{Move, Race, SearchBudget, next_move};
use crate::analysis::{Confidence, QualityReading, ScoreDifferences};
use crate::model::Goal;

pub const MARGIN: f64 = 0.05;
const HOLDOUT: f64 = 0.3;

/// The same numbers for the same seed, on any machine (SplitMix64).
pub struct Dice(u64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(seed.wrapping_mul(0x2545_f491_4f6c_dd1d))
    }

    /// From 0 up to 1.
    pub fn share(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((bits ^ (bits >> 31)) >> 11) as f64 / (1u64 << 53) as f64
    }

    /// The numbers below `count`, in any order.
    pub fn order(&mut self, count: usize) -> Vec<usize> {
        let mut order: Vec<_> = (0..count).collect();
        for last in (1..count).rev() {
            order.swap(last, (self.share() * (last + 1) as f64) as usize);
        }
        order
    }
}

/// What each arm scores and costs on each item.
pub struct Table {
    /// For each arm, the baseline first, a mark for each item.
    pub marks: Vec<Vec<Mark>>,
}

/// One search on a table, while it goes on.
pub struct Game<'a> {
    table: &'a Table,
    holdout: Vec<usize>,
    race: Vec<usize>,
    /// What each arm has been given of the race's items.
    pub seen: Vec<Vec<Mark>>,
}

/// What one search on a table chose and spent.
pub struct Played {
    pub chosen: Option<usize>,
    pub confirmed: bool,
    /// As shares of the whole table's, with the hold-out.
    pub evaluations: f64,
    pub dollars: f64,
}

impl Table {
    /// A baseline that solves 80% of the items, and variants that cost from 2% to 96% of it.
    /// All disagree with it on a tenth of the items or more. Those cheaper than the variant at
    /// `good` are exactly two margins worse, and it and the costlier ones are as good.
    pub fn generated(variants: usize, items: usize, good: usize, seed: u64) -> Self {
        let mut dice = Dice::new(seed);
        let mut order = || dice.order(items);
        let solved = items * 4 / 5;
        let sizes: Vec<_> = order()
            .iter()
            .map(|rank| 0.5 + *rank as f64 / items as f64)
            .collect();
        let mut row = |price: f64, lost: f64, gained: f64| {
            let count = |share: f64| (share * items as f64).round() as usize;
            let mut scores: Vec<_> = (0..items).map(|item| item < solved).collect();
            let shuffled = order();
            let losses = shuffled
                .iter()
                .filter(|item| **item < solved)
                .take(count(lost));
            let gains = shuffled
                .iter()
                .filter(|item| **item >= solved)
                .take(count(gained));
            losses.chain(gains).for_each(|item| scores[*item] ^= true);
            let marks = scores
                .into_iter()
                .zip(&sizes)
                .map(|(is_solved, size)| Mark {
                    score: is_solved.into(),
                    cost: price * size,
                });
            marks.collect()
        };
        let mut marks = vec![row(1.0, 0.0, 0.0)];
        for index in 1..=variants {
            let gap = if index < good { 2.0 * MARGIN } else { 0.0 };
            marks.push(row(index as f64 / (variants + 2) as f64, 0.05 + gap, 0.05));
        }
        Self { marks }
    }

    pub fn evaluations(&self) -> usize {
        self.marks.iter().map(Vec::len).sum()
    }

    pub fn game(&self, seed: u64) -> Game<'_> {
        let mut holdout = Dice::new(seed).order(self.marks[0].len());
        let race = holdout.split_off((holdout.len() as f64 * HOLDOUT).round() as usize);
        Game {
            table: self,
            holdout,
            race,
            seen: vec![Vec::new(); self.marks.len()],
        }
    }
}

impl Game<'_> {
    pub fn holdout_items(&self) -> usize {
        self.holdout.len()
    }

    /// Takes an arm on until it has had so many items, or all.
    pub fn advance(&mut self, arm: usize, until: usize) {
        let items = self.race.iter().take(until).skip(self.seen[arm].len());
        self.seen[arm].extend(items.map(|item| self.table.marks[arm][*item]));
    }

    /// Plays routebench's own policy to its end.
    pub fn search(mut self, goal: Goal, max_evaluations: Option<usize>) -> Played {
        loop {
            let search_budget = max_evaluations.map(|budget| SearchBudget {
                limit: budget as f64,
                spent: self.seen.iter().map(Vec::len).sum::<usize>() as f64,
                prices: vec![1.0; self.seen.len()],
            });
            let race = Race {
                goal,
                margin: MARGIN,
                items: self.race.len(),
                holdout: self.holdout.len(),
                marks: &self.seen,
                budgets: search_budget.as_slice(),
            };
            match next_move(&race) {
                Move::Race(steps) => steps
                    .iter()
                    .for_each(|step| self.advance(step.arm, step.until)),
                Move::OverBudget => return self.conclude(None),
                Move::Choose(chosen) => return self.conclude(chosen),
            }
        }
    }

    /// Runs the choice and the baseline on the hold-out.
    pub fn conclude(self, chosen: Option<usize>) -> Played {
        let marks = &self.table.marks;
        let held_out = |arm: usize| self.holdout.iter().map(move |item| &marks[arm][*item]);
        let rival = chosen.filter(|arm| *arm != 0);
        let finalists = chosen.map(|_| 0).into_iter().chain(rival);
        let paid: Vec<_> = (self.seen.iter().flatten())
            .chain(finalists.flat_map(held_out))
            .collect();
        let pairs = rival.into_iter().flat_map(held_out).zip(held_out(0));
        let differences: Vec<_> = pairs.map(|(mark, base)| mark.score - base.score).collect();
        let interval = ScoreDifferences::new(&differences, Confidence::SINGLE)
            .map(|differences| differences.interval());
        let all_dollars: f64 = marks.iter().flatten().map(|mark| mark.cost).sum();
        Played {
            chosen,
            confirmed: interval.is_some_and(|interval| {
                QualityReading::from_interval(interval, MARGIN).is_good_enough()
            }),
            evaluations: paid.len() as f64 / self.table.evaluations() as f64,
            dollars: paid.iter().map(|mark| mark.cost).sum::<f64>() / all_dollars,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cheapest_equal_variant_is_found_and_confirmed_for_a_part_of_the_bill() {
        let table = Table::generated(20, 2000, 8, 1);
        let games: Vec<_> = (0..40)
            .map(|seed| table.game(seed).search(Goal::Cheapest, None))
            .collect();
        let found = games
            .iter()
            .filter(|game| game.chosen == Some(8) && game.confirmed);
        assert!(found.count() >= 34);
        assert!(games.iter().map(|game| game.dollars).sum::<f64>() / 40.0 < 0.15);
    }

    #[test]
    fn a_field_of_worse_variants_gives_no_confirmed_choice() {
        let table = Table::generated(20, 1000, 21, 2);
        assert!((0..40).all(|seed| !table.game(seed).search(Goal::Cheapest, None).confirmed));
    }

    #[test]
    fn the_one_good_variant_among_worse_ones_has_the_top_score() {
        let mut table = Table::generated(12, 1000, 12, 3);
        table.marks.remove(0);
        let finds = |seed: &u64| table.game(*seed).search(Goal::Best, None).chosen == Some(11);
        assert!((0..20).filter(finds).count() >= 17);
    }

    #[test]
    fn no_budget_is_ever_passed_and_the_best_is_always_named() {
        let table = Table::generated(9, 100, 4, 4);
        for (seed, budget) in (0..).zip((70..700).step_by(7)) {
            for goal in [Goal::Cheapest, Goal::Best] {
                let played = table.game(seed).search(goal, Some(budget));
                assert!((played.evaluations * 1000.0).round() as usize <= budget);
                assert!(played.chosen.is_some() || goal == Goal::Cheapest);
            }
        }
    }
}
