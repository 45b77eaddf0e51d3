//! Labels laid over a scorer, held against PPI++'s formulas worked out in exact fractions.

use super::assert_near;
use super::staging::*;
use crate::analysis::stats::labelled::{Judged, Population, weight};
use crate::analysis::{Record, summarise};
use crate::model::*;

fn judged(judges: &[f64], labels: &[f64]) -> Vec<Judged> {
    let item = |(index, judge): (usize, &f64)| Judged {
        index,
        judge: *judge,
        label: labels.get(index).copied(),
    };
    judges.iter().enumerate().map(item).collect()
}

#[test]
fn four_labels_on_six_differing_items_of_ten() {
    let differing = judged(&[1.0, 1.0, -1.0, 0.5, 1.0, 0.0], &[1.0, 0.0, -1.0, 1.0]);
    // The covariance is 17/32, the judge's variance 77/144, and there are two labels for each other item.
    assert_near(weight(&differing), 51.0 / 154.0);
    let population = Population {
        method: plain_method(),
        equal: &[6, 7, 8, 9],
        differing: &differing,
    };
    let corrected = population.corrected(51.0 / 154.0);
    assert_eq!(population.groups(), 10);
    assert_near(corrected.difference, 0.149_675_3);
    assert_near(corrected.variance, 0.043_012_6);
    assert_near(population.worth(corrected), 1.898_667_7);
    assert_near(population.interval(corrected)[0], -0.256_811_1);
    assert_near(population.interval(corrected)[1], 0.556_161_7);
    // One win and one loss in twelve.
    assert_near(population.spread_over_all(0.0, 0.0).variance, 2.0 / 144.0);
}

#[test]
fn a_judge_has_no_weight_if_it_never_varies_or_every_item_has_a_label() {
    assert_eq!(weight(&judged(&[1.0, 1.0, 1.0], &[1.0, 0.0])), 0.0);
    assert_eq!(weight(&judged(&[1.0, -1.0], &[1.0, -1.0])), 0.0);
}

/// Eight rows that the scorer passes under both arms, at two caps. The replies differ.
fn with_other_replies(edit: impl FnOnce(&mut Header)) -> Record {
    let mut header = header_of_rows(8);
    header.settings.caps = vec![1, 2];
    header.settings.rows.as_mut().unwrap().field = "answer".into();
    edit(&mut header);
    let replying = |reply: &str| {
        let answer = |draft: Draft, number| {
            draft.answering(NodeKind::Command, Some(row(number).as_str()), reply)
        };
        (0..8).fold(expensive(8), answer)
    };
    record(
        header,
        [["one", "other", "one", "other"].map(replying).into()],
    )
}

#[test]
fn labels_correct_the_score_at_the_first_cap_alone() {
    let mut record = with_other_replies(|_| {});
    let label = |number| {
        let difference = if number < 5 { -1.0 } else { 0.0 };
        (
            row(number),
            Label {
                difference,
                baseline_score: Some(1.0),
            },
        )
    };
    let labels = ArmLabels {
        by_item: (0..8).map(label).collect(),
        batch_ends: vec![8],
    };
    record.labels.insert("arm".into(), labels);
    let summary = summarise(&record);
    // Five losses among eight labels, padded with a win and a loss.
    assert_eq!(summary.gap("arm", 1).unwrap().score, Some(0.5));
    assert_eq!(summary.gap("arm", 2).unwrap().score, Some(1.0));
    assert!(summary.quality[0].judge.is_none());
}

#[test]
fn only_a_model_judge_asks_for_labels_and_has_its_verdicts_counted() {
    let by_model = with_other_replies(|header| {
        let judge = ModelJudge {
            prompt: None,
            is_pairwise: false,
            extract: String::new(),
            scores: Default::default(),
            is_trusted: false,
        };
        header.settings.rows.as_mut().unwrap().scoring = Some(Scoring::Model(judge));
    });
    let summary = summarise(&by_model);
    assert!(summary.quality[0].gap.needs_labels);
    assert_eq!(summary.quality[0].judge.as_ref().unwrap().ties, 8);
    assert_eq!(
        summarise(&with_other_replies(|_| {})).quality[0]
            .gap
            .labels_needed,
        None
    );
}
