//! Why a saving does not count, or a file does not pass, in words.
use std::collections::BTreeMap;

use super::words::plural;
use super::words::{count, percent};
use crate::analysis::{Estimate, Judgment};
use crate::analysis::{Note, Reason, Side};
use crate::model::Grade;

impl Estimate {
    pub(crate) fn reason(&self) -> Option<String> {
        self.shortfall.as_ref().map(reason)
    }

    pub(crate) fn note(&self) -> Option<String> {
        self.note_code.map(|code| note(code).to_owned())
    }
}

impl Judgment {
    /// By path, why an item is not simply clean or fixed, or why a change is stray.
    pub(crate) fn reasons(&self) -> BTreeMap<String, String> {
        let mut reasons = BTreeMap::<_, Vec<_>>::new();
        let graded = self.verdict.items.iter().flatten();
        for (path, item) in graded.filter(|(_, item)| item.grade != Grade::Fixed) {
            let left = || format!("{} left", plural(item.findings.unwrap_or(0), "finding"));
            let why = item.reason.clone().unwrap_or_else(left);
            reasons
                .entry(path)
                .or_default()
                .push(format!("{}: {why}", item.grade.name()));
        }
        for (path, why) in &self.verdict.stray {
            reasons
                .entry(path)
                .or_default()
                .push(format!("stray: {why}"));
        }
        reasons
            .into_iter()
            .map(|(path, all)| (path.to_string(), all.join("; ")))
            .collect()
    }
}

/// The end of a sentence that starts "ARM is not comparable with BASELINE:".
pub fn reason(reason: &Reason) -> String {
    let against = |what: &str, (arm, baseline): (f64, f64)| {
        format!("it {what} ({} against {})", count(arm), count(baseline))
    };
    let whose = |side: Side| match side {
        Side::Arm => "its",
        Side::Baseline => "the baseline's",
    };
    match *reason {
        Reason::MoreUndone(counts) => against("left more items undone or broken", counts),
        Reason::MoreBroken(counts) => against("broke more items", counts),
        Reason::MoreWithoutVerdict(counts) => against("left more items with no verdict", counts),
        Reason::FailedBehaviour((arm, baseline)) if arm > baseline => {
            against("failed the behaviour check more often", (arm, baseline))
        }
        Reason::FailedBehaviour(_) => "both failed the behaviour check".into(),
        Reason::Crashed => "its program failed".into(),
        Reason::Stray => "it made stray changes".into(),
        Reason::MoreSuppressed(counts) => against("suppressed findings in more items", counts),
        Reason::MoreFailures(counts) => against("had more items end in a failure", counts),
        Reason::FailedVerification(counts) => against("failed verification more often", counts),
        Reason::Worse((arm, baseline)) => format!(
            "it scores worse ({} against {})",
            percent(arm),
            percent(baseline)
        ),
        Reason::Spoiled => "the provider failed some of the work in every repeat".into(),
        Reason::UsageMissing(side) => format!("{} usage is missing for some requests", whose(side)),
        Reason::Unpriced(side) => format!("{} cost is only a lower bound", whose(side)),
        Reason::MoreSilentCalls(counts) => {
            against("had more calls that sent nothing through the meter", counts)
        }
        Reason::NothingMetered(side) => {
            format!("{} agents sent nothing through the meter", whose(side))
        }
        Reason::NotJudged => {
            "the results were not judged, so nothing shows that it did the work".into()
        }
        Reason::BlindCheck => "the only check passes even with every item broken".into(),
        Reason::NoSignOfWork => "the only check also passes on the untouched seed, and it changed \
                                 no file, or fewer than the baseline"
            .into(),
        Reason::UnjudgedAnswers => "their answers differ, and nothing judged those".into(),
        Reason::OneSimulated => "only one of the runs used the simulated model".into(),
        Reason::OtherFindings => "their checkers found different things in the seed".into(),
        Reason::OtherJudge => "the runs were judged differently".into(),
        Reason::NoFinishedTrial => "one of the runs has no finished trial of it".into(),
    }
}

pub fn note(note: Note) -> &'static str {
    match note {
        Note::NoBlock => "no repeat has finished for both",
        Note::AllResumed => "no repeat ran both arms back to back without a pause",
        Note::Replayed => "a replayed trial has none; `simulate` predicts it",
        Note::AllDelayed => "the provider's failures delayed every repeat",
        Note::Unlabelled => "a program does not label its requests",
        Note::NoUsage => "no usage went through the meter",
        Note::NoPrice => "a model has no price, or no usage went through the meter",
        Note::ZeroBaseline => "the baseline's mean is 0, so there is no ratio",
        Note::NothingSolved => "a trial solved no item, or has an item with no verdict",
        Note::OneRepeat => "one repeat gives no interval",
        Note::OneItem => "one item, or one group of them, gives no interval",
        Note::BaselineVaries => "the baseline varies too much for a bounded interval",
    }
}
