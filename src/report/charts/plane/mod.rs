//! The chart of cost against quality, laid out once for its two forms.
//!
//! An arm's bars are the intervals of its difference from the baseline, drawn around the baseline's
//! figures. So they show what the decision rests on: an arm is as good if its whole bar lies above
//! the floor. The baseline has none.

mod axis;
mod labels;
mod svg;
mod text;

use crate::report::focus::Focus;
use crate::report::short_names::short_names;
use crate::report::standings::Standing;
use crate::report::wording::common::has_width;
use crate::report::wording::words::percent;
use axis::Axis;

/// The dots, bars and axes of the chart.
pub struct Plane {
    /// The frontier comes first, from left to right.
    dots: Vec<Dot>,
    curves: Vec<Curve>,
    /// The lowest score that counts as good enough, if intervals decide.
    floor: Option<f64>,
    cost: Axis,
    score: Axis,
    /// The chart in words.
    alternative: String,
}

/// A line through costs and scores that no arm has.
pub struct Curve {
    pub name: &'static str,
    pub points: Vec<(f64, f64)>,
}

struct Dot {
    key: Option<char>,
    name: String,
    is_baseline: bool,
    is_on_frontier: bool,
    cost: f64,
    score: f64,
    cost_bar: Option<[f64; 2]>,
    score_bar: Option<[f64; 2]>,
}

impl Dot {
    /// `None` for an arm whose place on the chart would mislead.
    fn new(standing: &Standing) -> Option<Self> {
        let is_baseline = standing.index == 0;
        let is_fair = is_baseline || standing.gap.is_some() && standing.shown_saving().is_some();
        if standing.cost_is_lower_bound || !is_fair {
            return None;
        }
        // A hundred arms' bars would hide each other.
        let barred = Some(standing).filter(|standing| standing.key.is_some());
        let cost_bar = barred.and_then(|barred| {
            let saving = barred.saving?;
            let [low, high] = saving
                .leading_interval
                .filter(|interval| has_width(*interval))?;
            let whole = saving.baseline_mean?;
            Some([whole * (1.0 - high), whole * (1.0 - low)])
        });
        let score_bar = barred.and_then(|barred| {
            let gap = barred.gap.filter(|gap| !gap.strict)?;
            let baseline = gap.baseline_score?;
            Some(gap.interval?.map(|end| (baseline + end).clamp(0.0, 1.0)))
        });
        Some(Self {
            key: standing.key,
            name: standing.arm.into(),
            is_baseline,
            is_on_frontier: standing.is_on_frontier,
            cost: standing.cost?,
            score: standing.score?,
            cost_bar,
            score_bar,
        })
    }
}

impl Plane {
    /// `None` unless two arms have both a cost and a score.
    pub fn new(focus: &Focus, standings: &[Standing], mut curves: Vec<Curve>) -> Option<Self> {
        let mut dots: Vec<_> = standings.iter().filter_map(Dot::new).collect();
        let names = short_names(&focus.record.journal.header.settings.arms);
        let factor = focus.unit.as_ref().map_or(1.0, |unit| unit.factor);
        for dot in &mut dots {
            if let Some(short) = names.get(dot.name.as_str()) {
                dot.name.clone_from(short);
            }
            dot.cost *= factor;
            dot.cost_bar = dot.cost_bar.map(|ends| ends.map(|end| end * factor));
        }
        for (cost, _) in curves.iter_mut().flat_map(|curve| &mut curve.points) {
            *cost *= factor;
        }
        let says_something = dots.len() > 1 && dots.iter().any(|dot| dot.score > 0.0);
        let baseline = dots.iter().find(|dot| dot.is_baseline && says_something)?;
        let mut gaps = standings.iter().filter_map(|standing| standing.gap);
        let floor = gaps
            .find(|gap| !gap.strict)
            .map(|gap| baseline.score - gap.margin);
        let floor = floor.filter(|floor| *floor > 0.0);
        let points = curves.iter().flat_map(|curve| &curve.points);
        let costs: Vec<_> = dots
            .iter()
            .map(|dot| dot.cost)
            .chain(points.clone().map(|point| point.0))
            .collect();
        let cost_ends = dots.iter().flat_map(|dot| dot.cost_bar).flatten();
        let score_ends = dots.iter().flat_map(|dot| dot.score_bar).flatten();
        let scores = dots
            .iter()
            .map(|dot| dot.score)
            .chain(points.map(|point| point.1))
            .chain(score_ends)
            .chain(floor);
        let keyed = standings
            .iter()
            .filter(|standing| standing.key.is_some() && Dot::new(standing).is_some());
        let figures = keyed.map(|standing| {
            let cost = focus.cost(standing.cost, false);
            format!(
                "{}: {cost} and {}",
                standing.arm,
                standing.score.map(percent).unwrap_or_default()
            )
        });
        Some(Self {
            alternative: format!(
                "A chart of {} against score. {}.",
                focus.cost_label(),
                Vec::from_iter(figures).join("; ")
            ),
            cost: Axis::of_costs(focus.cost_label(), focus.metric, &costs, cost_ends),
            score: Axis::of_scores(&Vec::from_iter(scores)),
            floor,
            dots,
            curves,
        })
    }

    fn has_bars(&self) -> bool {
        let mut dots = self.dots.iter();
        dots.any(|dot| dot.cost_bar.or(dot.score_bar).is_some())
    }

    /// From left to right.
    fn frontier(&self) -> Vec<&Dot> {
        self.dots.iter().filter(|dot| dot.is_on_frontier).collect()
    }

    /// The sentences that hold of this chart, after the one that holds of all.
    fn caption(sentences: &[(bool, &str)]) -> String {
        let kept = sentences.iter().filter(|(holds, _)| *holds);
        let kept = kept.map(|(_, sentence)| format!(" {sentence}"));
        "Higher and further left is better.".to_owned() + &kept.collect::<String>()
    }
}
