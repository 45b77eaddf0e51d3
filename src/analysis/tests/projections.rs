//! What the arms would cost for another number of items.

use super::assert_near;
use super::staging::{Draft, cheap, expensive, header, reading, record, record_of_rows};
use crate::analysis::{Projection, Record, summarise};
use crate::model::ItemId;

fn project(record: &Record, items: u64) -> Vec<Projection> {
    crate::analysis::project(record, &summarise(record), items)
}

fn uneven() -> Draft {
    Draft::of_rows(&[(40, 1.0), (50, 1.0), (60, 0.0)])
}

#[test]
fn the_interval_allows_for_the_recorded_items_and_for_the_new_ones() {
    let all = project(&record_of_rows([[expensive(3), uneven()]]), 12);
    // A row costs $0.05, and deviates by $0.01. Twelve new ones have a variance of 12 of that,
    // and the mean of three adds 144 / 3. With t = 4.302653, the reach is $0.333282.
    assert_near(all[1].cost_usd.unwrap(), 0.6);
    let [low, high] = all[1].interval.unwrap();
    assert_near(low, 0.6 - 0.333_282);
    assert_near(high, 0.6 + 0.333_282);
    assert_near(all[1].score.unwrap(), 2.0 / 3.0);
}

#[test]
fn only_a_rival_has_a_saving_and_it_is_paired_by_item() {
    let baseline = Draft::of_rows(&[(200, 1.0); 3]);
    let all = project(&record_of_rows([[baseline, uneven()]]), 12);
    assert_eq!((all[0].saving_usd, all[0].comparable), (None, None));
    assert_eq!(all[1].comparable, Some(true));
    assert_near(all[1].saving_usd.unwrap(), 2.4 - 0.6);
    // With the unseen row at $0.12 the mean saving is $0.1325, and its standard error $0.01797.
    // Twelve rows reach 12 x that x root 1.25 x 3.182446.
    assert_near(all[1].saving_interval.unwrap()[0], 1.59 - 0.767_260);
}

#[test]
fn one_item_gives_no_interval_and_equal_ones_give_one_without_width() {
    let of_baseline =
        |rows| project(&record_of_rows([[expensive(rows), expensive(rows)]]), 10)[0].interval;
    assert_eq!(of_baseline(1), None);
    let [low, high] = of_baseline(7).unwrap();
    assert_eq!(low, high);
}

#[test]
fn a_spoiled_trial_and_one_whose_cache_went_cold_are_left_out() {
    let spoiled = cheap(0, 3).with(|trial| trial.to_redo = vec![ItemId::new("000")]);
    let rows = record_of_rows([[expensive(3), uneven()], [expensive(3), spoiled]]);
    assert_near(project(&rows, 12)[1].cost_usd.unwrap(), 0.6);

    let resumed = Draft::costing(900).with(|trial| trial.resumed = true);
    let blocks = [Draft::costing(30), resumed].map(|arm| [Draft::costing(90), arm]);
    assert_near(
        project(&record(header(), blocks.map(Vec::from)), 300)[1]
            .cost_usd
            .unwrap(),
        3.0,
    );
}

#[test]
fn a_repeat_that_found_the_cache_warm_does_not_lower_the_projection() {
    let trial = |cached| Draft::of_requests(vec![(reading(cached, 0.0, cached > 0), 1.0); 3]);
    let run = record_of_rows([[trial(0), trial(2000)], [trial(2000), trial(2000)]]);
    for projection in project(&run, 10) {
        assert_near(projection.cost_usd.unwrap(), 20.0);
    }
}
