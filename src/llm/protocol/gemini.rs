//! Gemini's `generateContent`.

use serde_json::{Value, json};

use super::conversation::{Dialect, RequestOptions, Tool, confidence};
use super::json::{declared, string, text_of, tool, without_unset};
use super::usage::{ParsedUsage, UsageEvent, Vocabulary, count, extra};
use super::{Call, Conversation, Reply, Turn};
use crate::model::list;
use crate::model::{Buckets, Extra, Stop, Unit, sorted_json};

const VOCABULARY: Vocabulary = Vocabulary {
    covered: &[
        "cacheTokensDetails",
        "cachedContentTokenCount",
        "candidatesTokenCount",
        "candidatesTokensDetails",
        "promptTokenCount",
        "promptTokensDetails",
        "thoughtsTokenCount",
        "toolUsePromptTokenCount",
        "toolUsePromptTokensDetails",
        "totalTokenCount",
    ],
    priced: &[],
};

fn stop(event: &Value) -> Option<Stop> {
    match event["candidates"][0]["finishReason"].as_str() {
        _ if event["promptFeedback"]["blockReason"].is_string() => Some(Stop::Refused),
        Some("MAX_TOKENS" | "CONTINUATION" | "TOO_MANY_TOOL_CALLS") => Some(Stop::CutOff),
        Some("SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII") => {
            Some(Stop::Refused)
        }
        Some("IMAGE_SAFETY" | "IMAGE_PROHIBITED_CONTENT" | "IMAGE_RECITATION") => {
            Some(Stop::Refused)
        }
        Some("LANGUAGE" | "ESCALATION" | "MODEL_ARMOR") => Some(Stop::Refused),
        _ => None,
    }
}

/// Gemini 3 bills each query of a grounded reply, and earlier models the reply as one.
fn searches(event: &Value) -> Option<Extra> {
    let queries = list(&event["candidates"][0]["groundingMetadata"]["webSearchQueries"]).len();
    let is_earlier = string(&event["modelVersion"]).contains("gemini-2");
    let billed = if is_earlier { queries.min(1) } else { queries };
    extra(
        "groundingMetadata.webSearchQueries",
        billed as u64,
        Some(Unit::WebSearch),
    )
}

/// The tokens that are no text.
fn modalities(usage: &Value) -> Vec<Extra> {
    let mut extras = Vec::new();
    for field in [
        "promptTokensDetails",
        "cacheTokensDetails",
        "candidatesTokensDetails",
    ] {
        for detail in list(&usage[field]) {
            let modality = string(&detail["modality"]);
            let unit = match (field, modality.as_str()) {
                (_, "TEXT" | "DOCUMENT" | "MODALITY_UNSPECIFIED" | "") => continue,
                ("cacheTokensDetails", "IMAGE" | "VIDEO") => continue,
                ("cacheTokensDetails", "AUDIO") => Some(Unit::CachedAudioInput),
                ("promptTokensDetails", "AUDIO") => Some(Unit::AudioInput),
                ("promptTokensDetails", "IMAGE") => Some(Unit::ImageInput),
                ("promptTokensDetails", "VIDEO") => Some(Unit::VideoInput),
                (_, "AUDIO") => Some(Unit::AudioOutput),
                (_, "IMAGE") => Some(Unit::ImageOutput),
                _ => None,
            };
            let tokens = count(detail, &["/tokenCount"]).unwrap_or(0);
            extras.extend(extra(&format!("{field}.{modality}"), tokens, unit));
        }
    }
    extras
}

pub fn usage_event(event: &Value) -> UsageEvent<'_> {
    let stopped = list(&event["candidates"])
        .iter()
        .any(|candidate| candidate["finishReason"].is_string());
    UsageEvent {
        usage: &event["usageMetadata"],
        model: &event["modelVersion"],
        tier: &Value::Null,
        failed: false,
        finished: stopped || event["promptFeedback"]["blockReason"].is_string(),
        stop: stop(event),
        beside: searches(event).into_iter().collect(),
    }
}

/// A count of zero is left out.
pub fn reading(usage: &Value) -> ParsedUsage {
    let get = |place| count(usage, &[place]).unwrap_or(0);
    let buckets = Buckets {
        input: get("/toolUsePromptTokenCount"),
        cache_read: get("/cachedContentTokenCount"),
        output: get("/candidatesTokenCount") + get("/thoughtsTokenCount"),
        reasoning: get("/thoughtsTokenCount"),
        ..Buckets::default()
    };
    let mut terms = VOCABULARY.terms(usage);
    terms.extras.extend(modalities(usage));
    ParsedUsage::checked(
        count(usage, &["/promptTokenCount"]),
        buckets,
        count(usage, &["/totalTokenCount"]),
        terms,
    )
}

pub fn conversation(request: &Value) -> Conversation {
    let mut turns = Vec::new();
    for content in list(&request["contents"]) {
        for part in list(&content["parts"]) {
            if let Some(call) = part.get("functionCall") {
                let id = string(&call["id"]);
                let name = string(&call["name"]);
                turns.push(Turn::Call(Call {
                    id,
                    name,
                    input: call["args"].clone(),
                }));
            } else if let Some(answer) = part.pointer("/functionResponse/response") {
                turns.push(Turn::Answer(
                    answer["output"]
                        .as_str()
                        .map_or_else(|| sorted_json(answer), str::to_owned),
                ));
            }
        }
        let said = if content["role"] == "model" {
            Turn::Model
        } else {
            Turn::User
        };
        turns.extend(
            Some(text_of(&content["parts"]))
                .filter(|text| !text.is_empty())
                .map(said),
        );
    }
    let declared = list(&request["tools"])
        .iter()
        .flat_map(|group| list(&group["functionDeclarations"]));
    let schema_key = |one: &Value| {
        if one["parameters"].is_null() {
            "parametersJsonSchema"
        } else {
            "parameters"
        }
    };
    let config = &request["generationConfig"];
    Conversation {
        system: text_of(&request["systemInstruction"]["parts"]),
        turns,
        tools: declared.map(|one| tool(one, schema_key(one))).collect(),
        schema: config
            .get("responseJsonSchema")
            .or(config.get("responseSchema"))
            .cloned(),
    }
}

pub fn reply(reply: &Reply, model: &str, usage: Buckets) -> Value {
    let text = (!reply.text.is_empty()).then(|| json!({ "text": reply.text }));
    let calls = reply
        .calls
        .iter()
        .map(|call| json!({ "functionCall": { "name": call.name, "args": call.input } }));
    let content =
        json!({ "role": "model", "parts": text.into_iter().chain(calls).collect::<Value>() });
    let reason = match reply.stop {
        Some(Stop::Refused) => "SAFETY",
        Some(Stop::CutOff) => "MAX_TOKENS",
        None => "STOP",
    };
    let mut candidate = json!({ "index": 0, "content": content, "finishReason": reason });
    if let Some(logarithm) = reply.log_confidence() {
        let token = json!({ "token": reply.text, "logProbability": logarithm });
        candidate["logprobsResult"] = json!({ "chosenCandidates": [token] });
    }
    json!({
        "candidates": [candidate],
        "modelVersion": model,
        "usageMetadata": {
            "promptTokenCount": usage.input,
            "candidatesTokenCount": usage.output,
            "totalTokenCount": usage.total(),
        },
    })
}

pub static DIALECT: Dialect = Dialect {
    path: |model| format!("/v1beta/models/{model}:generateContent"),
    user_message: |text| json!({ "role": "user", "parts": [{ "text": text }] }),
    schema: |schema, _| Some(schema.clone()),
    body,
    read,
    answers,
};

fn body(options: &RequestOptions, messages: &[Value]) -> Value {
    let declare = |tool: &Tool| {
        json!({
            "name": tool.name,
            "description": tool.description,
            "parametersJsonSchema": tool.schema,
        })
    };
    let sampling = options.sampling;
    let config = json!({
        "maxOutputTokens": sampling.max_output_tokens,
        "temperature": sampling.temperature,
        "thinkingConfig": sampling.effort.as_ref().map(|level| json!({ "thinkingLevel": level })),
        "responseMimeType": options.schema.map(|_| "application/json"),
        "responseJsonSchema": options.schema,
        "responseLogprobs": options.wants_confidence.then_some(true),
    });
    let system = json!({ "parts": [{ "text": options.system }] });
    let tools =
        declared(options.tools, declare).map(|all| json!([{ "functionDeclarations": all }]));
    json!({
        "systemInstruction": (!options.system.is_empty()).then_some(system),
        "contents": messages,
        "tools": tools,
        "generationConfig": without_unset(config, 1),
    })
}

fn read(body: &Value) -> Option<(Reply, Vec<Value>)> {
    let candidate = &body["candidates"][0];
    // A prompt that is blocked gets no candidate at all.
    if candidate.is_null() && stop(body).is_none() {
        return None;
    }
    let parts = list(&candidate["content"]["parts"]);
    let call = |call: &Value| Call {
        id: string(&call["id"]),
        name: string(&call["name"]),
        input: call["args"].clone(),
    };
    let spoken = parts.iter().filter(|part| part["thought"] != true);
    let tokens = list(&candidate["logprobsResult"]["chosenCandidates"]);
    let text: String = spoken.filter_map(|part| part["text"].as_str()).collect();
    let reply = Reply {
        confidence: confidence(tokens, "logProbability", &text),
        text,
        calls: parts
            .iter()
            .filter_map(|part| part.get("functionCall"))
            .map(call)
            .collect(),
        stop: stop(body),
        lost_a_call: matches!(
            candidate["finishReason"].as_str(),
            Some("MALFORMED_FUNCTION_CALL" | "UNEXPECTED_TOOL_CALL" | "MALFORMED_RESPONSE")
        ),
    };
    // Whole, since Gemini 3 refuses a call that comes back without its `thoughtSignature`.
    Some((reply, vec![candidate["content"].clone()]))
}

fn answers(answers: &[(&Call, String)]) -> Vec<Value> {
    let part = |(call, text): &(&Call, String)| {
        let id = Some(&call.id).filter(|id| !id.is_empty());
        let response = json!({ "id": id, "name": call.name, "response": { "output": text } });
        json!({ "functionResponse": without_unset(response, 1) })
    };
    vec![json!({ "role": "user", "parts": answers.iter().map(part).collect::<Value>() })]
}
