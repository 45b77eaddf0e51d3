//! The offline model's embeddings: each word adds to one dimension, so texts that share words lie close.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::tokens::{MODEL, tokens};
use crate::model::{Hash, cell_text};

const MOST_DIMENSIONS: u64 = 16_384;

/// An app's index was built for its real model's size.
fn usual_dimensions(model: &str) -> u64 {
    match () {
        () if model.contains("3-large") || model.contains("gemini-embedding") => 3072,
        () if model.contains("embedding-00") => 768,
        () => 1536,
    }
}

fn vector(text: &str, asked: &Value, model: &str) -> Vec<f32> {
    let dimensions = asked
        .as_u64()
        .unwrap_or(usual_dimensions(model))
        .clamp(1, MOST_DIMENSIONS);
    let mut vector = vec![0.0_f32; dimensions as usize];
    for word in text
        .to_lowercase()
        .split(|letter: char| !letter.is_alphanumeric())
    {
        let [high, low, ..] = Hash::of(word).0;
        vector[usize::from(u16::from_be_bytes([high, low])) % dimensions as usize] += 1.0;
    }
    let length = vector.iter().map(|part| part * part).sum::<f32>().sqrt();
    vector.iter().map(|part| part / length).collect()
}

fn of_openai(request: &Value, model: &str) -> Value {
    // A list of numbers is one text, as tokens.
    let inputs = request["input"]
        .as_array()
        .filter(|all| !all.iter().any(Value::is_number));
    let inputs = inputs.map_or(std::slice::from_ref(&request["input"]), Vec::as_slice);
    let entry = |(index, input): (usize, &Value)| {
        let vector = vector(&cell_text(input), &request["dimensions"], model);
        let embedding = match request["encoding_format"].as_str() {
            Some("base64") => json!(BASE64_STANDARD.encode(Vec::from_iter(
                vector.iter().flat_map(|part| part.to_le_bytes())
            ))),
            _ => json!(vector),
        };
        json!({ "object": "embedding", "index": index, "embedding": embedding })
    };
    let count: u64 = inputs
        .iter()
        .map(|input| {
            input
                .as_array()
                .map_or_else(|| tokens(&cell_text(input)), |all| all.len() as u64)
        })
        .sum();
    json!({
        "object": "list",
        "model": MODEL,
        "data": inputs.iter().enumerate().map(entry).collect::<Value>(),
        "usage": { "prompt_tokens": count, "total_tokens": count },
    })
}

fn of_gemini(request: &Value, model: &str) -> Value {
    let text = |one: &Value| -> String {
        let parts = one["content"]["parts"].as_array().into_iter().flatten();
        parts.filter_map(|part| part["text"].as_str()).collect()
    };
    let entry =
        |one: &Value| json!({ "values": vector(&text(one), &one["outputDimensionality"], model) });
    let (mut reply, count) = match request["requests"].as_array() {
        Some(all) => (
            json!({ "embeddings": all.iter().map(entry).collect::<Value>() }),
            all.iter().map(|one| tokens(&text(one))).sum(),
        ),
        None => (
            json!({ "embedding": entry(request) }),
            tokens(&text(request)),
        ),
    };
    reply["modelVersion"] = MODEL.into();
    reply["usageMetadata"] = json!({ "promptTokenCount": count });
    reply
}

pub fn reply(request: &Value, model: &str) -> Value {
    match request.get("input") {
        Some(_) => of_openai(request, model),
        None => of_gemini(request, model),
    }
}
