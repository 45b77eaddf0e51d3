//! Why an arm is not advised, in words.

use crate::analysis::{LostClass, Objection, PassedOver, Rule, ScoreGap};
use crate::report::focus::Focus;
use crate::report::sections::quality::score;
use crate::report::wording::reasons::{note, reason};
use crate::report::wording::words::{count, percent, plural, points, start_of};

const MOST_CLASS_CHARS: usize = 60;

/// As in `on the 30 rows whose answer is "fraud" it scores 0.0% against 100.0%`.
pub fn lost_class(lost: &LostClass) -> String {
    format!(
        "on the {} whose {} is \"{}\" it scores {} against {}",
        plural(lost.items, "row"),
        lost.column,
        start_of(&lost.class, MOST_CLASS_CHARS),
        percent(lost.score),
        percent(lost.baseline_score)
    )
}

/// A clause about the arm, to follow "since".
pub fn objection(objection: &Objection) -> String {
    match objection {
        Objection::NotComparable(why) | Objection::IncompleteBill(why) => reason(why),
        Objection::ChangedTests => "it changed the tests that then scored it".into(),
        Objection::SameModel(model) => format!(
            "one model, {model}, answered both arms, so the saving comes only from the prices of \
             its two names"
        ),
        Objection::SolvedNothing => "it solved nothing".into(),
        Objection::ClassLost(lost) => lost_class(lost),
        Objection::FailedAtOtherCap(cap, why) => format!("at cap {cap} {}", self::objection(why)),
        Objection::NotJudged => "nothing scored the items".into(),
        Objection::Worse => "it loses more than the margin".into(),
        Objection::LikelyWorse => "its score lies beyond the margin".into(),
        Objection::NoSaving => "it saves nothing".into(),
        Objection::NoSavingAsBilled(saving) if *saving < 0.0 => {
            format!(
                "as the provider billed it, it cost {} more",
                percent(-saving)
            )
        }
        Objection::NoSavingAsBilled(_) => "as the provider billed it, it saved nothing".into(),
        Objection::NoCandidate => "no variant came near".into(),
        Objection::Unfinished => "the run is incomplete".into(),
        Objection::CostUnknown(why) => why.map_or("its cost is unknown", note).into(),
        Objection::NeedsLabels => {
            "only a model has judged it, and `routebench label` has yet to confirm that".into()
        }
        Objection::QualityNotShown => "it is not yet shown to be as good".into(),
        Objection::SavingNotShown => "its saving is not yet shown".into(),
    }
}

/// What a table says of an arm whose reading does not decide, in place of that.
pub fn veto_cell(objection: &Objection) -> Option<&'static str> {
    Some(match objection {
        Objection::ChangedTests => "changed tests",
        Objection::SameModel(_) => "same model",
        Objection::NeedsLabels => "needs labels",
        Objection::SolvedNothing => "solved nothing",
        Objection::ClassLost(_) => "loses a class",
        Objection::FailedAtOtherCap(..) => "fails at another cap",
        _ => return None,
    })
}

/// Says which safeguard changed the advice. `None` if the first sentence has said so.
pub fn passed_over(focus: &Focus, passed: &PassedOver) -> Option<String> {
    let arm = passed.arm.as_str();
    if passed.rules.is_empty() {
        let veto = focus.objection(arm).filter(|_| focus.rival != Some(arm))?;
        return Some(format!(
            "{arm} would save more, but is ruled out, since {}.",
            objection(veto)
        ));
    }
    let gap = focus.gap(arm)?;
    let clauses: Vec<_> = passed
        .rules
        .iter()
        .map(|rule| clause(focus, gap, *rule))
        .collect();
    Some(format!(
        "{arm} would be advised, but {}.",
        clauses.join("; and ")
    ))
}

fn clause(focus: &Focus, gap: &ScoreGap, rule: Rule) -> String {
    let noun = focus.noun();
    match rule {
        Rule::Comparisons => format!(
            "the intervals are widened for {}, since the best of many is also the luckiest",
            comparisons(focus, gap)
        ),
        Rule::Groups => groups(focus, gap),
        Rule::SmallerMargin => format!(
            "the baseline scores only {}, so the margin is a tenth of that, {}",
            score(gap.baseline_score),
            points(gap.margin)
        ),
        Rule::LongTail => format!(
            "one unseen {noun} at twice the cost of its most expensive one would put the saving in \
             doubt"
        ),
        Rule::InheritedCache => {
            "its saving depends on which trial found a prompt cache warm".into()
        }
    }
}

/// As in "5 comparisons on these rows, 4 of them in runs that were replayed".
pub fn comparisons(focus: &Focus, gap: &ScoreGap) -> String {
    let all = format!(
        "{} on these {}s",
        plural(gap.comparisons, "comparison"),
        focus.noun()
    );
    match gap.comparisons + 1 - focus.summary.arms.len() as u64 {
        0 => all,
        earlier => format!(
            "{all}, {} of them in runs that were replayed",
            count(earlier as f64)
        ),
    }
}

/// As in "the 240 rows count as 12 groups, since rows that share their document fail together".
pub fn groups(focus: &Focus, gap: &ScoreGap) -> String {
    let noun = focus.noun();
    let cause = match &focus.summary.group {
        Some(column) => format!("{noun}s that share their {column} tend to fail together"),
        None => format!("{noun}s with the same input are no new evidence"),
    };
    format!(
        "the {} count as {}, since {cause} (see `[corpus] group`)",
        plural(gap.items, noun),
        plural(gap.groups, "group")
    )
}
