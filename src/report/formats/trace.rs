//! A run in Chrome's trace format, which Perfetto opens: a process per trial and a thread per slot.

use serde_json::json;

use super::json::json as to_text;
use crate::analysis::{Record, Summary, slots};
use crate::report::wording::warnings::caveats;
use crate::results::{Usage, span};

pub fn trace(record: &Record, summary: &Summary) -> String {
    let mut events = Vec::new();
    let model = if summary.simulated {
        " (simulated model)"
    } else {
        ""
    };
    for (index, trial) in summary.trials.iter().enumerate() {
        let pid = index + 1;
        let replayed = if trial.replayed_requests > 0 {
            " (replayed)"
        } else {
            ""
        };
        let results = &record.results.trials[index];
        let all_steps = results.steps();
        let steps = results.on_last_clock(&all_steps);
        let name = format!(
            "{} at cap {}, repeat {}{model}{replayed}",
            trial.arm, trial.cap, trial.repeat
        );
        events.push(
            json!({ "ph": "M", "name": "process_name", "pid": pid, "args": { "name": name } }),
        );
        let (slot_of, peak) = slots(steps.iter().map(|step| (step.start, step.end)));
        // Slices of one thread must nest, and one node's requests may overlap, so they get threads
        // of their own.
        let requests: Vec<_> = steps
            .iter()
            .flat_map(|step| step.requests.iter().map(move |request| (step, *request)))
            .collect();
        let (lane_of, lanes) = slots(requests.iter().map(|(_, request)| span(request)));
        let names = (1..=peak)
            .map(|slot| format!("slot {slot}"))
            .chain((1..=lanes).map(|n| format!("requests {n}")));
        events.extend(names.zip(1..).map(
            |(name, tid)| json!({ "ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": { "name": name } }),
        ));
        events.extend(steps.iter().zip(slot_of).map(|(step, slot)| {
            let tokens = Usage::of_steps([step].into_iter()).total();
            json!({
                "ph": "X", "cat": "node", "name": step.node, "pid": pid, "tid": slot + 1, "ts": step.start,
                "dur": step.duration(), "args": { "item": step.item, "tokens": tokens, "idle": step.is_idle },
            })
        }));
        events.extend(requests.iter().zip(lane_of).map(|((step, request), lane)| {
            let (start, end) = span(request);
            let tokens = Usage::new([*request].into_iter(), true).total();
            let status = request.end.as_ref().map(|end| end.status);
            json!({
                "ph": "X", "cat": "request", "name": "request", "pid": pid, "tid": peak + lane + 1, "ts": start,
                "dur": end - start, "args": { "node": step.node, "item": step.item, "status": status, "tokens": tokens },
            })
        }));
    }
    let about = json!({ "caveats": caveats(summary) });
    to_text(&json!({ "traceEvents": events, "displayTimeUnit": "ms", "otherData": about }))
}
