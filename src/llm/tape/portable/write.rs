//! A recording as a line of a portable tape.

use serde_json::{Value, json};

use crate::llm::protocol::{ReplyParser, Turn};
use crate::llm::tape::question::message;
use crate::llm::tape::recording::{RecordedReply, Recording};
use crate::model::{Api, Stop};

/// Whether the line's counts of tokens give the whole bill: no fee, tier or second model.
fn has_plain_bill(reply_parser: &ReplyParser) -> bool {
    let (reading, _) = reply_parser.reading();
    let [part] = &reading.parts[..] else {
        return false;
    };
    let long_writes = part.buckets.cache_write_1h + part.buckets.cache_write_12h;
    part.terms.is_plain() && part.model.is_none() && long_writes == 0
}

/// Whether a text and calls of functions are all that a client acts on.
fn has_plain_content(answer: &RecordedReply) -> bool {
    let body = answer.json();
    let all = |key: &str| body[key].as_array().into_iter().flatten();
    match answer.api {
        Api::Chat => {
            let choice = &body["choices"][0];
            let has = |place| choice.pointer(place).is_some();
            all("choices").count() == 1
                && !has("/message/annotations/0")
                && !has("/logprobs/content/0/top_logprobs/0")
        }
        Api::Gemini => {
            all("candidates").count() <= 1 && body["candidates"][0]["groundingMetadata"].is_null()
        }
        Api::Messages => all("content").all(|block| block["citations"][0].is_null()),
        Api::Responses => all("output").all(|item| {
            let kind = item["type"].as_str();
            matches!(kind, Some("message" | "function_call" | "reasoning"))
                && item["namespace"].is_null()
                && item["content"][0]["annotations"][0].is_null()
        }),
    }
}

/// `None` for an error, a late reply or one without usage, which this form has no room for.
pub fn line(recording: &Recording) -> Option<Value> {
    let Recording {
        question,
        place,
        answer,
        ..
    } = recording;
    let is_embedding = answer.is_embedding();
    let reply = answer
        .reply()
        .or(is_embedding.then(Default::default))
        .filter(|_| !answer.came_late)?;
    let reply_parser = answer.reply_parser(Some(question.model.clone()));
    // Gemini may report none for an embedding.
    let usage = (reply_parser.usage.is_some() || is_embedding).then(|| reply_parser.buckets())?;
    let call = |call| message(&Turn::Call(call))["tool_calls"][0].take();
    let calls: Vec<_> = reply.calls.into_iter().map(call).collect();
    let mut settings = question.settings.clone();
    let overlapped = |waited: &crate::model::Micros| {
        answer
            .latency
            .is_some_and(|latency| waited.seconds() < 0.9 * latency.seconds() - 0.01)
    };
    let some = |count: u64| (count > 0).then_some(count);
    let is_plain = !is_embedding && has_plain_bill(&reply_parser) && has_plain_content(answer);
    let native = || json!({ "api": answer.api, "body": answer.json(), "tier": answer.tier });
    let mut line = json!({
        "model": question.model,
        "messages": question.messages,
        "text": reply.text,
        "input_tokens": usage.all_input(),
        "output_tokens": usage.output,
        "cache_read_tokens": some(usage.cache_read),
        "cache_write_tokens": some(usage.cache_write),
        "reasoning_tokens": some(usage.reasoning),
        "answered_by": reply_parser.model.filter(|model| *model != question.model),
        "tools": (!question.tools.is_empty()).then_some(&question.tools),
        "tool_calls": (!calls.is_empty()).then_some(&calls),
        "stop": reply.stop.map(|stop| if stop == Stop::Refused { "refused" } else { "cut_off" }),
        "temperature": settings.remove("temperature"),
        "settings": recording.has_all_settings.then_some(&settings),
        "confidence": reply.confidence,
        "latency_s": answer.latency.map(|latency| latency.seconds()),
        "busy_s": answer.busy.map(|busy| busy.seconds()),
        "waited_s": answer.waited.filter(overlapped).map(|waited| waited.seconds()),
        "repeat": place.repeat,
        "arm": place.arm,
        "item": place.item,
        "cap": place.cap,
        "node": place.node,
        "simulated": answer.simulated.then_some(true),
        "recording": recording.id,
        "native": (!is_plain).then(native),
    });
    line.as_object_mut()?.retain(|_, value| !value.is_null());
    Some(line)
}
