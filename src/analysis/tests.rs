//! The figures, held against hand calculations. `scripts/mutants.sh` runs these tests for every
//! mutant, so they build their journals in memory and start no process.

pub mod staging;

mod advice_rates;
mod agreement;
mod assessing;
mod bills;
mod caches;
mod comparing;
mod coverage;
mod decisions;
mod estimates;
mod gates;
mod items;
mod labels;
mod pairing;
mod projections;
mod quality;
mod repricing;
mod rows;
mod shortfalls;
mod statistics;
mod timing;

#[track_caller]
fn assert_near(found: f64, by_hand: f64) {
    assert!((found - by_hand).abs() < 1e-6, "{found} is not {by_hand}");
}
