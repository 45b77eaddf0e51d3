//! What a run in rounds says while it goes on.

use super::wording::words::{count, dollars, percent, plural};
use crate::analysis::{RoundProgress, SmallHoldout};

pub fn standing(now: &RoundProgress) -> Option<String> {
    let batches = &now.round.batches;
    let first = batches.first()?;
    let doing = match (now.is_search, now.round.is_last) {
        (true, true) => format!("the hold-out of {}", plural(first.end, "item")),
        (true, false) => format!(
            "{} of {}",
            batches.iter().filter(|batch| batch.arm != 0).count(),
            plural(now.arms - 1, "variant")
        ),
        (false, _) if now.number == 1 => format!("the first {}", plural(first.end, "item")),
        (false, _) => format!("on to {}", plural(first.end, "item")),
    };
    let spent = match now.spent.cost_usd {
        _ if now.spent.requests == 0 => "nothing".into(),
        Some(usd) if now.spent.cost_is_lower_bound => format!("at least {}", dollars(usd)),
        Some(usd) => dollars(usd),
        None => format!("{} tokens", count(now.spent.tokens as f64)),
    };
    let simulated = if now.is_simulated { " (simulated)" } else { "" };
    Some(format!(
        "round {}: {doing}, {spent}{simulated} spent",
        now.number
    ))
}

pub fn small_holdout(small: &SmallHoldout) -> String {
    let remedy = match small.reach.items_needed.zip(small.rows_needed) {
        Some((items, rows)) => format!(
            "That takes a hold-out of about {}, which is {} in all at this share.",
            plural(items, "item"),
            plural(rows, "row")
        ),
        None => "That would take over a million items.".into(),
    };
    format!(
        "The hold-out of {} is too small to confirm a variant at a margin of {}, if it is as good \
         as the baseline but disagrees with it on a tenth of the items. {remedy} These can \
         confirm it at a margin of about {}.",
        plural(small.items, "item"),
        percent(small.reach.wanted),
        percent(small.reach.usual)
    )
}
