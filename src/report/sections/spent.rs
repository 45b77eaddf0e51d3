//! What the whole run has cost, in a sentence.

use crate::analysis::Summary;
use crate::report::wording::words::{dollars, plural};
use crate::results::Usage;

fn bill(usage: &Usage) -> String {
    let at_least = |is_lower_bound| if is_lower_bound { "at least " } else { "" };
    let unmetered = usage.unmetered_requests;
    let mut requests = plural(usage.requests, "request");
    if unmetered > 0 {
        requests += &format!(" ({unmetered} unmetered)");
    }
    let tokens = usage.total().map_or("unknown tokens".into(), |tokens| {
        format!("{}{}", at_least(unmetered > 0), plural(tokens, "token"))
    });
    let cost = usage.cost_usd.map_or("dollars unknown".into(), |usd| {
        format!("{}{}", at_least(usage.cost_is_lower_bound), dollars(usd))
    });
    format!("{requests}, {tokens}, {cost}")
}

pub fn spent(summary: &Summary) -> String {
    let basis = match summary.assumed_prices() {
        _ if summary.simulated => " (simulated)",
        [_, ..] if summary.spent.requests > 0 => " (at assumed prices)",
        _ => "",
    };
    let mut text = format!("{}{basis}.", bill(&summary.spent.all));
    if summary.has_tapes() {
        text += " Replayed requests are free, and are not counted here.";
    } else if let [only] = &summary.replayed[..] {
        let repeated = plural(only.requests, "more request");
        text += &format!(" {repeated} repeated an earlier one, and cost nothing.");
    }
    if summary.spent.abandoned.requests > 0 {
        let part = bill(&summary.spent.abandoned);
        text += &format!(" Of that, on attempts that were cut off and count in no trial: {part}.");
    }
    if summary.spent.judging.requests > 0 {
        let part = bill(&summary.spent.judging);
        text += &format!(" Of that, on scoring the answers: {part}.");
    }
    text
}
