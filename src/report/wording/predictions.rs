//! What limits a prediction, in words.

use super::words::{percent, plural};
use crate::plan::simulate::{Advice, Gain, PredictionWarning};

pub const ASSUMPTION: &str = "These are predictions. They assume that each node computes and \
                              waits as long, and gives the same result, as it did in the recorded \
                              run. Its waits for a core or a rate limit are simulated.";

pub fn warning(warning: &PredictionWarning) -> String {
    match warning {
        PredictionWarning::Program { arm } => {
            format!("{arm} cannot be simulated: it is a program, which does its own scheduling.")
        }
        PredictionWarning::Unfinished { arm } => format!(
            "{arm} cannot be simulated: none of its trials has finished, or its recordings have \
             no latency."
        ),
        PredictionWarning::WouldFillCores { arm, cap } => format!(
            "From cap {cap}, {arm} would start nodes so fast that routebench's own work, which \
             is not recorded, would take much of the cores. A live run would be slower than \
             predicted."
        ),
        PredictionWarning::FilledCores { arm, cap } => format!(
            "At cap {cap}, {arm} kept the cores busy, so how long its nodes take by themselves is \
             an estimate. A lower cap or more cores may be predicted badly: record a trial at a \
             lower cap."
        ),
        PredictionWarning::RateLimited {
            arm,
            cap,
            has_limit: false,
        } => format!(
            "{arm} met 429s at cap {cap}. Those waits are left out, so this is what it would take \
             without that limit. Give the limit with --rpm or --tpm."
        ),
        PredictionWarning::RateLimited {
            arm,
            cap,
            has_limit: true,
        } => format!(
            "{arm} met 429s at cap {cap}. The shortest waits that the limits allow are predicted \
             in their place. A client that backs off loses more, so set [limits] in the experiment."
        ),
        PredictionWarning::FailedCheck { arm, cap, error } => format!(
            "No cap is advised for {arm}: the prediction for cap {cap} misses the measured time by {}. \
             Measure the caps that you care about with --cap.",
            percent(error.abs())
        ),
        PredictionWarning::Scaled { arm } => format!(
            "{arm} has a node that runs once for all items. Its time and tokens are taken to grow \
             in step with their number."
        ),
        PredictionWarning::UnknownTokens { model } => format!(
            "The tokens of some requests to {model} are not known, so its token limit may bind \
             sooner than predicted."
        ),
        PredictionWarning::TooLarge { model } => format!(
            "A request to {model} counts for more tokens than its limit allows in a minute. It is \
             predicted to wait for a full bucket, but a provider would refuse it."
        ),
    }
}

/// What a sweep would save, in a sentence.
pub fn gain(advice: &Advice) -> String {
    let calls = plural(advice.idle_calls, "call");
    let time = percent(advice.time_saving);
    match advice.answer_code {
        Gain::Nothing => {
            "Routing would not help: no call was idle, and a sweep would save little or no time."
                .into()
        }
        Gain::Time => {
            format!("No call was idle, but a sweep is predicted to save {time} of the wall clock.")
        }
        Gain::Calls => format!(
            "A sweep is predicted to save {calls}, but it would not help the wall clock at this \
             cap."
        ),
        Gain::CallsAndTime => {
            format!("A sweep is predicted to save {calls} and {time} of the wall clock.")
        }
    }
}
