//! `--until-decided`: every arm takes the next batch of rows, until nothing is left to decide.

use crate::analysis::Summary;
use crate::model::{ArmBatch, Journal, Round};

/// The sequences rest on a normal approximation, which fewer items would not bear.
const FIRST_BATCH: usize = 50;
const LEAST_BATCH: usize = 25;

/// How many items the arms will have had at the next look. At most a tenth too many are paid for.
fn next_look(seen: usize) -> usize {
    (seen + LEAST_BATCH.max(seen / 10)).max(FIRST_BATCH)
}

pub fn next_round(journal: &Journal, summary: &Summary) -> Round {
    let last_batch = journal
        .rounds
        .last()
        .and_then(|round| round.batches.first());
    let start = last_batch.map_or(0, |batch| batch.end);
    let end = next_look(start).min(journal.header.items.len());
    let sequence = summary.until_decided.as_ref();
    let is_last = sequence.is_some_and(|sequence| sequence.is_over) || start == end;
    let arms = if is_last { 0 } else { summary.arms.len() };
    let mut batches: Vec<_> = (0..arms).map(|arm| ArmBatch { arm, start, end }).collect();
    // As in blocks, no arm always goes first.
    batches.rotate_left(journal.rounds.len() % arms.max(1));
    Round { batches, is_last }
}

#[cfg(test)]
mod tests {
    use super::next_look;
    use crate::analysis::fieller::Pairs;
    use crate::analysis::{Confidence, QualityReading, ScoreDifferences};
    use crate::plan::search::table::Dice;

    const MARGIN: f64 = 0.05;
    const RUNS: u64 = 400;

    /// The share of runs of up to 2,000 items that stop with a wrong statement. The arm loses and
    /// gains an item with these chances, and escalates a tenth of its items to an expensive call.
    fn wrong_share(confidence: Confidence, [loss, gain]: [f64; 2], saving: f64) -> f64 {
        let gap = gain - loss;
        let is_wrong = |seed: &u64| {
            let mut dice = Dice::new(*seed);
            let mut differences = Vec::new();
            let mut costs = Pairs(Vec::new());
            while differences.len() < 2000 {
                for _ in differences.len()..next_look(differences.len()) {
                    let luck = dice.share();
                    differences.push(f64::from(luck > 1.0 - gain) - f64::from(luck < loss));
                    let cost = 0.5 + dice.share();
                    let factor = if dice.share() < 0.1 { 5.5 } else { 0.5 };
                    costs.0.push((cost, cost * factor * (1.0 - saving)));
                }
                let interval = ScoreDifferences::new(&differences, confidence)
                    .unwrap()
                    .interval();
                let is_quality_wrong = match QualityReading::from_interval(interval, MARGIN) {
                    QualityReading::Better => gap <= 0.0,
                    QualityReading::AsGood => gap <= -MARGIN + 1e-9,
                    QualityReading::Worse => return gap >= -MARGIN - 1e-9,
                    QualityReading::CannotTellYet => continue,
                };
                match costs.interval(confidence).unwrap() {
                    [low, _] if low > 0.0 => return is_quality_wrong || saving <= 0.0,
                    [_, high] if high < 0.0 => return is_quality_wrong || saving >= 0.0,
                    _ => {}
                }
            }
            false
        };
        (0..RUNS).filter(is_wrong).count() as f64 / RUNS as f64
    }

    /// Each lies on a border, where a wrong decision is easiest.
    const CASES: [([f64; 2], f64); 4] = [
        ([0.10, 0.05], 0.6),
        ([0.05, 0.00], 0.6),
        ([0.15, 0.15], 0.6),
        ([0.02, 0.02], 0.0),
    ];

    #[test]
    fn a_run_decides_wrongly_at_most_one_time_in_twenty() {
        for (chances, saving) in CASES {
            let sequential = Confidence {
                is_sequential: true,
                ..Confidence::SINGLE
            };
            let wrong = wrong_share(sequential, chances, saving);
            println!("{chances:?}, saving {saving}: {wrong}");
            assert!(wrong <= 0.05, "{chances:?}, saving {saving}: {wrong}");
        }
    }

    #[test]
    fn a_fixed_interval_would_not_bear_so_many_looks() {
        let (chances, saving) = CASES[3];
        let wrong = wrong_share(Confidence::SINGLE, chances, saving);
        println!("fixed: {wrong}");
        assert!(wrong > 0.15, "{wrong}");
    }
}
