//! Means, Fieller's interval, and the number of repeats that would tell.

use super::assert_near;
use crate::analysis::Confidence;
use crate::analysis::stats::fieller::{
    NoInterval, Pairs, mean, mean_of_known, median, normal_below, normal_density, standard_error,
};

fn pairs(pairs: &[(f64, f64)]) -> Pairs {
    Pairs(pairs.to_vec())
}

#[test]
fn a_mean_is_unknown_without_values_or_with_an_unknown_one() {
    assert_eq!(mean([2.0, 3.0, 7.0]), Some(4.0));
    assert_eq!(mean([]), None);
    assert_eq!(mean_of_known([Some(2.0), Some(5.0)]), Some(3.5));
    assert_eq!(mean_of_known([Some(2.0), None]), None);
}

#[test]
fn a_median_is_the_middle_value_or_halfway_between_two() {
    assert_eq!(median(vec![90.0, 3.0, 20.0, 7.0, 5.0]), Some(7.0));
    assert_eq!(median(vec![90.0, 3.0, 20.0, 7.0, 5.0, 30.0]), Some(13.5));
    assert_eq!(median(vec![4.0]), Some(4.0));
    assert_eq!(median(Vec::new()), None);
}

#[test]
fn the_normal_distribution_has_its_published_values() {
    assert_near(normal_below(1.0), 0.841_345);
    assert_near(normal_density(1.0), 0.241_971);
}

#[test]
fn repeated_looks_widen_an_interval_as_they_do_the_normal_point() {
    let pairs = pairs(&[(100.0, 49.0), (100.0, 51.0)].repeat(5));
    let looks = Confidence {
        is_sequential: true,
        ..Confidence::SINGLE
    };
    let [low, _] = pairs.interval(looks).unwrap();
    let once = 2.262_157 / 3.0 / 100.0;
    assert_near(low, 0.5 - once * looks.z(10.0) / 1.959_964);
}

#[test]
fn the_standard_error_is_the_samples_deviation_over_the_root_of_its_size() {
    // The squares around 5 add up to 32, and the root of 32 / 7 / 8 is 0.755929.
    let values = [2.0, 4.0, 4.0, 4.0, 5.0, 5.0, 7.0, 9.0];
    assert_near(standard_error(&values), 0.755_929);
    assert_eq!(standard_error(&[3.0]), 0.0);
    assert_eq!(standard_error(&[]), 0.0);
}

#[test]
fn a_saving_is_a_ratio_of_means_and_no_mean_of_ratios() {
    let pairs = pairs(&[(10.0, 9.0), (30.0, 1.0)]);
    assert_eq!(pairs.means(), Some((20.0, 5.0)));
    assert_eq!(pairs.saving(), Some(0.75));
}

#[test]
fn the_interval_is_the_roots_of_fiellers_quadratic() {
    // The means are 12 and 5, the variances 4 and 1, and the covariance is 1. With t = 4.302653
    // and k = t² / 3, the ratio R solves (144 - 4k) R² - 2 (60 - k) R + (25 - k) = 0.
    let interval = pairs(&[(10.0, 4.0), (12.0, 6.0), (14.0, 5.0)]).interval(Confidence::SINGLE);
    let [low, high] = interval.unwrap();
    assert_near(low, 1.0 - 0.664_980);
    assert_near(high, 1.0 - 0.237_312);
}

#[test]
fn the_interval_widens_by_the_published_points_of_students_t() {
    // Around a steady baseline of 100, an arm at 49 and 51 in turn has a standard error of
    // 1 / root(n - 1).
    for (size, t) in [(2, 12.706_205), (4, 3.182_446), (10, 2.262_157)] {
        let blocks = [(100.0, 49.0), (100.0, 51.0)].repeat(size / 2);
        let [low, high] = Pairs(blocks).interval(Confidence::SINGLE).unwrap();
        let half = t / (size as f64 - 1.0).sqrt() / 100.0;
        assert_near(low, 0.5 - half);
        assert_near(high, 0.5 + half);
    }
}

#[test]
fn values_that_never_vary_give_an_interval_without_width() {
    let pairs = pairs(&[(0.3, 0.1); 7]);
    assert_eq!(
        pairs.interval(Confidence::SINGLE),
        Ok([pairs.saving().unwrap(); 2])
    );
}

#[test]
fn a_missing_interval_says_why() {
    let why = |blocks: &[_]| pairs(blocks).interval(Confidence::SINGLE).unwrap_err();
    assert_eq!(why(&[]), NoInterval::NoRatio);
    assert_eq!(why(&[(0.0, 1.0), (0.0, 2.0)]), NoInterval::NoRatio);
    assert_eq!(why(&[(2.0, 1.0)]), NoInterval::OnePair);
    // Two blocks bound it only while the mean is above 12.706 standard errors, here of 1.
    assert_eq!(why(&[(11.7, 1.0), (13.7, 1.0)]), NoInterval::Unbounded);
    assert!(
        pairs(&[(11.8, 1.0), (13.8, 1.0)])
            .interval(Confidence::SINGLE)
            .is_ok()
    );
}

#[test]
fn repeats_are_needed_until_t_times_the_noise_is_below_their_root() {
    let needed = |blocks: &[_]| pairs(blocks).repeats_to_tell(Confidence::SINGLE);
    // The differences deviate by 1.414 of their mean: 2.262 x 1.414 > root 10, 2.228 x 1.414 is
    // below root 11.
    assert_eq!(needed(&[(1.0, 1.0), (9.0, 2.0)]), Some(11));
    assert_eq!(needed(&[(10.0, 10.0), (10.0, 17.0)]), Some(11));
    // The baseline deviates by 1.131: 2.447 x 1.131 > root 7, and 2.365 x 1.131 < root 8.
    assert_eq!(needed(&[(1.0, 0.0), (9.0, 8.0)]), Some(8));
}

#[test]
fn the_repeats_needed_are_more_than_were_run_and_at_most_a_thousand() {
    let needed = |blocks: &[_]| pairs(blocks).repeats_to_tell(Confidence::SINGLE);
    assert_eq!(needed(&[(10.0, 5.0), (10.0, 5.1), (10.0, 4.9)]), Some(4));
    // A noise of 28.3 would take over 3,000.
    assert_eq!(needed(&[(100.0, 79.0), (100.0, 119.0)]), None);
    assert_eq!(needed(&[(10.0, 9.0), (10.0, 11.0)]), None);
}
