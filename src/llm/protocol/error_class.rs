//! Classifies a provider's error by what it means for the run's other requests. Error codes take
//! precedence over the message's text.

use serde_json::Value;

const SPENT: [&str; 11] = [
    // OpenAI
    "billing_hard_limit_reached",
    "billing_not_active",
    "credit_balance_exhausted",
    "insufficient_quota",
    "organization_usage_limit_exceeded",
    "usage_limit_reached",
    // Anthropic
    "billing_error",
    "enforced_spend_limit_reached",
    // Google, and LiteLLM's gateway
    "billing_disabled",
    "quota_exceeded",
    "budget_exceeded",
];
const NO_ACCESS: [&str; 7] = [
    "account_deactivated",
    "api_key_invalid",
    "authentication_error",
    "failed_precondition",
    "invalid_api_key",
    "model_not_found",
    "permission_error",
];
const BAD_SETTING: [&str; 3] = [
    "unknown_parameter",
    "unsupported_parameter",
    "unsupported_value",
];
const OF_THE_PROMPT: [&str; 8] = [
    "content_filter",
    "content_policy_violation",
    "context_length_exceeded",
    "exceed_context_size_error",
    "invalid_prompt",
    "moderation_blocked",
    "request_too_large",
    "string_above_max_length",
];
const PASSING: [&str; 3] = ["overloaded_error", "rate_limit_exceeded", "slow_down"];

/// For the errors that come with no code of their own.
const SPENT_WORDS: [&str; 4] = [
    "check your plan and billing",
    "credit balance",
    "api usage limits",
    "spending cap",
];
const PROMPT_WORDS: [&str; 7] = [
    "context length",
    "context size",
    "context window",
    "exceeds the maximum number of tokens",
    "flagged",
    "request too large",
    "too long",
];

/// With one of these, such words are about the server's time or the account.
const NOT_THE_PROMPT: [&str; 8] = [
    "took too long",
    "taking too long",
    "too long to respond",
    "waited",
    "timed out",
    "timeout",
    "account",
    "organization",
];

/// Whom an error concerns, and whether waiting helps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorClass {
    /// An outage or a rate limit.
    Transient,
    /// It came of this request's content, and says nothing of the next.
    RequestSpecific,
    /// Every request would get it.
    Fatal(Cause),
    /// Only other requests can show which it is.
    Unclear,
}

/// Why every request would fail.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Credit,
    Access,
    Setting,
    /// One request is above the account's limit for a whole minute.
    Size,
}

impl Cause {
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Credit => "Check the account's credit and its spending limits",
            Self::Access => "Check the key, the model's name and the base URL",
            Self::Size => {
                "No wait lets that request pass. Raise the account's limit, or shorten the prompt or `max_output_tokens`"
            }
            Self::Setting => "Change the agent's settings for this model",
        }
    }
}

/// Each text that an error holds under one of these keys, at any depth, in lower case.
fn texts_under(keys: &[&str], error: &Value) -> Vec<String> {
    let of_field = |(key, value): (&String, &Value)| match value.as_str() {
        Some(text) if keys.contains(&key.as_str()) => vec![text.to_lowercase()],
        _ => texts_under(keys, value),
    };
    match error {
        Value::Object(fields) => fields.iter().flat_map(of_field).collect(),
        Value::Array(all) => all.iter().flat_map(|one| texts_under(keys, one)).collect(),
        _ => Vec::new(),
    }
}

/// Gemini words a rate limit and a spent quota alike, and names the quota in the details.
fn by_quota(body: &Value) -> Option<ErrorClass> {
    let quotas = texts_under(&["quotaId"], body);
    let is_spent = quotas.iter().any(|quota| quota.contains("perday"))
        || texts_under(&["quotaValue"], body).contains(&"0".to_owned());
    match quotas.first()? {
        _ if is_spent => Some(ErrorClass::Fatal(Cause::Credit)),
        _ => Some(ErrorClass::Transient),
    }
}

fn by_code(body: &Value) -> Option<ErrorClass> {
    let codes = texts_under(&["code", "error_code", "reason", "status", "type"], body);
    let has = |known: &[&str]| codes.iter().any(|code| known.contains(&code.as_str()));
    if has(&SPENT) || codes.iter().any(|code| code.contains("spend_limit")) {
        Some(ErrorClass::Fatal(Cause::Credit))
    } else if has(&OF_THE_PROMPT) {
        Some(ErrorClass::RequestSpecific)
    } else if has(&NO_ACCESS) {
        Some(ErrorClass::Fatal(Cause::Access))
    } else if has(&BAD_SETTING) {
        Some(ErrorClass::Fatal(Cause::Setting))
    } else {
        has(&PASSING).then_some(ErrorClass::Transient)
    }
}

/// OpenAI and Groq name both sizes, as in "Limit 4000, Requested 9100".
fn is_above_the_limit(message: &str) -> bool {
    let number_after = |word: &str| {
        let (_, rest) = message.rsplit_once(word)?;
        rest.split(|letter: char| !letter.is_ascii_digit())
            .next()?
            .parse::<u64>()
            .ok()
    };
    let sizes = number_after(": limit ").zip(number_after("requested "));
    sizes.map_or(
        message.contains("request too large") && message.contains("per min"),
        |(limit, requested)| requested > limit,
    )
}

impl ErrorClass {
    /// An error inside a stream comes with status 200.
    pub fn classify(status: u16, body: &Value, message: &str) -> Self {
        let message = message.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        if matches!(status, 413 | 429) && is_above_the_limit(&message) {
            return Self::Fatal(Cause::Size);
        }
        // A limit on output that no prompt leaves room for reads like a prompt that is too long.
        let blames_the_limit = body["error"]["param"]
            .as_str()
            .is_some_and(|field| field.starts_with("max_"));
        if status == 400
            && says(&PROMPT_WORDS)
            && (blames_the_limit
                || says(&["max_tokens", "max_completion_tokens", "in the completion"]))
        {
            return Self::Unclear;
        }
        if let Some(known) = by_quota(body).or_else(|| by_code(body)) {
            return known;
        }
        // OpenRouter sends an error under 200, with its status as the code.
        let inner = body["error"]["code"].as_u64().filter(|_| status == 200);
        match inner.unwrap_or(status.into()) {
            402 => Self::Fatal(Cause::Credit),
            _ if says(&SPENT_WORDS) && !says(&["retry in"]) => Self::Fatal(Cause::Credit),
            200 if says(&["pup_limited"]) => Self::Fatal(Cause::Access),
            413 => Self::RequestSpecific,
            200 | 400 | 403 | 422 | 500 if says(&PROMPT_WORDS) && !says(&NOT_THE_PROMPT) => {
                Self::RequestSpecific
            }
            300..400 | 401 | 403..=405 => Self::Fatal(Cause::Access),
            400 if says(&["api key", "invalid model", "unknown model"]) => {
                Self::Fatal(Cause::Access)
            }
            200..300 | 408 | 409 | 429 | 500.. => Self::Transient,
            _ => Self::Unclear,
        }
    }
}

/// How long an answer asks its client to wait, in seconds.
pub fn asked_wait<'a>(header: impl Fn(&str) -> Option<&'a str>, body: &Value) -> Option<f64> {
    let number = |name| header(name)?.trim().parse::<f64>().ok();
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(header("retry-after")?).ok()?;
        Some(
            date.timestamp()
                .duration_since(jiff::Timestamp::now())
                .as_secs_f64(),
        )
    };
    let in_body = || {
        texts_under(&["retryDelay"], body)
            .pop()?
            .strip_suffix('s')?
            .parse()
            .ok()
    };
    number("retry-after-ms")
        .map(|milliseconds| milliseconds / 1e3)
        .or(number("retry-after"))
        .or_else(until_date)
        .or_else(in_body)
        .filter(|seconds| (0.0..1e9).contains(seconds))
}
