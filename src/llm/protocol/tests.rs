//! Each case with figures in it is a fault that a public tool has had.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{ReplyParser, sse};
use crate::model::{Api, Buckets, Metering};

const DONE: Value = Value::Null;

fn frame(event: &Value) -> Vec<u8> {
    if *event == DONE {
        b"data: [DONE]\n\n".to_vec()
    } else {
        sse::frame(event).into()
    }
}

fn streamed(api: Api, events: &[Value]) -> ReplyParser {
    let mut reply_parser = ReplyParser::new(api, None);
    for event in events {
        reply_parser.see_frame(&frame(event));
    }
    reply_parser
}

fn whole(api: Api, body: Value) -> ReplyParser {
    let mut reply_parser = ReplyParser::new(api, None);
    reply_parser.see_body(&body);
    reply_parser
}

/// Input, cache read, cache write, output and reasoning.
fn counted(reply_parser: &ReplyParser) -> ([u64; 5], Metering) {
    let (reading, metering) = reply_parser.reading();
    let sum =
        |bucket: fn(&Buckets) -> u64| reading.parts.iter().map(|part| bucket(&part.buckets)).sum();
    let buckets = [
        sum(|b| b.input),
        sum(|b| b.cache_read),
        sum(|b| b.cache_write),
        sum(|b| b.output),
        sum(|b| b.reasoning),
    ];
    (buckets, metering)
}

fn messages_stream() -> [Value; 4] {
    [
        json!({"type": "message_start",
            "message": {"model": "m", "usage": {"input_tokens": 40, "output_tokens": 9}}}),
        json!({"type": "message_delta", "delta": {},
            "usage": {"input_tokens": null, "output_tokens": 9}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"},
            "usage": {"output_tokens": 159}}),
        json!({"type": "message_stop"}),
    ]
}

#[test]
fn running_totals_replace_each_other() {
    assert_eq!(
        counted(&streamed(Api::Messages, &messages_stream())),
        ([40, 0, 0, 159, 0], Metering::Complete)
    );
}

#[test]
fn a_cut_stream_is_a_lower_bound() {
    assert_eq!(
        counted(&streamed(Api::Messages, &messages_stream()[..1])),
        ([40, 0, 0, 9, 0], Metering::Partial)
    );
}

#[test]
fn anthropic_input_leaves_the_cache_out() {
    let usage = json!({"input_tokens": 5, "cache_read_input_tokens": 128_955,
        "cache_creation_input_tokens": 1253});
    let (reading, _) = whole(Api::Messages, json!({"type": "message", "usage": usage})).reading();
    assert_eq!(reading.parts[0].buckets.total(), 130_213);
}

#[test]
fn cache_writes_keep_their_lifetime() {
    let usage = json!({"input_tokens": 1, "output_tokens": 1, "cache_creation_input_tokens": 4000,
        "cache_creation": {"ephemeral_5m_input_tokens": 96, "ephemeral_1h_input_tokens": 3904}});
    let buckets = whole(Api::Messages, json!({"type": "message", "usage": usage}))
        .reading()
        .0
        .parts[0]
        .buckets;
    assert_eq!((buckets.cache_write, buckets.cache_write_1h), (4000, 3904));

    let details =
        json!({"cache_write_tokens": 30, "cache_write_tokens_details": {"ttl_12h_tokens": 20}});
    let usage = json!({"input_tokens": 100, "input_tokens_details": details, "output_tokens": 1});
    let buckets = whole(Api::Responses, json!({"usage": usage}))
        .reading()
        .0
        .parts[0]
        .buckets;
    assert_eq!(
        (buckets.input, buckets.cache_write, buckets.cache_write_12h),
        (70, 30, 20)
    );
}

#[test]
fn iterations_are_the_bill_and_may_name_their_model() {
    let usage = json!({"input_tokens": 23_000, "output_tokens": 1000, "iterations": [
        {"type": "compaction", "model": "small", "input_tokens": 180_000, "output_tokens": 3500},
        {"type": "message", "input_tokens": 23_000, "output_tokens": 1000},
    ]});
    let reply_parser = whole(Api::Messages, json!({"type": "message", "usage": usage}));
    assert_eq!(
        counted(&reply_parser),
        ([203_000, 0, 0, 4500, 0], Metering::Complete)
    );
    assert_eq!(
        reply_parser.reading().0.parts[0].model.as_deref(),
        Some("small")
    );
}

#[test]
fn a_chat_prompt_includes_the_cache_and_its_output_the_reasoning() {
    let usage = json!({"prompt_tokens": 17_903, "prompt_tokens_details": {"cached_tokens": 17_817},
        "completion_tokens": 1970, "completion_tokens_details": {"reasoning_tokens": 956},
        "total_tokens": 19_873});
    assert_eq!(
        counted(&whole(Api::Chat, json!({"usage": usage}))),
        ([86, 17_817, 0, 1970, 956], Metering::Complete)
    );
}

#[test]
fn chat_usage_comes_after_the_finish_reason() {
    let events = [
        json!({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": null}),
        json!({"choices": [], "usage": {"prompt_tokens": 75, "completion_tokens": 31}}),
        DONE,
    ];
    assert_eq!(
        counted(&streamed(Api::Chat, &events)),
        ([75, 0, 0, 31, 0], Metering::Complete)
    );
    assert_eq!(
        counted(&streamed(Api::Chat, &events[..1])).1,
        Metering::Missing
    );
}

#[test]
fn compatible_servers_spell_things_their_own_way() {
    let chat = |usage| counted(&whole(Api::Chat, json!({"usage": usage}))).0;
    let vllm = json!({"prompt_tokens": 90, "completion_tokens": 5,
        "prompt_tokens_details": {"created_cache_tokens": 30}});
    assert_eq!(chat(vllm), [60, 0, 30, 5, 0]);
    let deepseek = json!({"prompt_tokens": 90, "completion_tokens": 5,
        "prompt_cache_hit_tokens": 64, "prompt_tokens_details": {"cached_tokens": 64}});
    assert_eq!(chat(deepseek), [26, 64, 0, 5, 0]);
    let xai = json!({"prompt_tokens": 90, "completion_tokens": 5, "total_tokens": 115,
        "completion_tokens_details": {"reasoning_tokens": 20}});
    assert_eq!(chat(xai), [90, 0, 0, 25, 20]);
}

#[test]
fn gemini_thoughts_are_output() {
    let usage = json!({"promptTokenCount": 220, "candidatesTokenCount": 5,
        "thoughtsTokenCount": 185, "totalTokenCount": 410});
    let last = json!({"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage});
    assert_eq!(
        counted(&streamed(Api::Gemini, &[last])),
        ([220, 0, 0, 190, 185], Metering::Complete)
    );
}

#[test]
fn a_response_is_billed_however_it_ends() {
    for end in [
        "response.completed",
        "response.incomplete",
        "response.failed",
    ] {
        let event =
            json!({"type": end, "response": {"usage": {"input_tokens": 12, "output_tokens": 3}}});
        let reply_parser = streamed(Api::Responses, &[event]);
        assert_eq!(
            counted(&reply_parser),
            ([12, 0, 0, 3, 0], Metering::Complete),
            "{end}"
        );
        assert_eq!(reply_parser.error.is_some(), end == "response.failed");
    }
}

#[test]
fn an_error_inside_a_200_is_a_failure_with_no_usage() {
    let reply_parser = streamed(
        Api::Chat,
        &[json!({"error": {"message": "context is full"}}), DONE],
    );
    assert_eq!(
        (reply_parser.error.as_deref(), counted(&reply_parser).1),
        (Some("context is full"), Metering::Missing)
    );
}

#[test]
fn counts_that_cannot_be_right_are_flagged() {
    for usage in [
        json!({"prompt_tokens": 10, "completion_tokens": 1,
            "prompt_tokens_details": {"cached_tokens": 50}}),
        json!({"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 500}),
    ] {
        let (reading, metering) = whole(Api::Chat, json!({"usage": usage})).reading();
        assert!(
            reading.mismatch.is_some() && metering == Metering::Partial,
            "{usage}"
        );
    }
    let zeros = json!({"usage": {"prompt_tokens": 0, "completion_tokens": 0}});
    assert_eq!(counted(&whole(Api::Chat, zeros)).1, Metering::Missing);
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn chunk_boundaries_and_line_ends_change_nothing(size in 1..200usize, line_end in "\n|\r\n") {
        let plain: Vec<u8> = messages_stream().iter().flat_map(frame).collect();
        let plain = String::from_utf8(plain).unwrap();
        let wire = format!(": keep-alive\n\n{plain}").replace('\n', &line_end);
        let mut splitter = sse::Splitter::default();
        let mut reply_parser = ReplyParser::new(Api::Messages, None);
        let mut passed = Vec::new();
        for chunk in wire.as_bytes().chunks(size) {
            for frame in splitter.push(chunk) {
                reply_parser.see_frame(&frame);
                passed.extend(frame);
            }
        }
        passed.extend(splitter.finish());
        prop_assert_eq!(counted(&reply_parser), ([40, 0, 0, 159, 0], Metering::Complete));
        prop_assert_eq!(passed, wire.into_bytes());
    }
}
