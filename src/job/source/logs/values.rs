//! Reading a logged JSON value, in the forms that different libraries write it.

use std::borrow::Cow;

use serde_json::Value;

/// The first of these fields that has a value.
pub fn first<'a>(object: &'a Value, names: &[&str]) -> &'a Value {
    let mut values = names.iter().map(|name| &object[*name]);
    values.find(|value| !value.is_null()).unwrap_or_default()
}

pub fn text(value: &Value) -> Option<String> {
    value
        .as_str()
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}

/// JSON that a log keeps as a string, however often it was encoded. Anything else stays as it is.
pub fn decoded(value: &Value) -> Cow<'_, Value> {
    let encoded = value
        .as_str()
        .filter(|text| text.starts_with(['{', '[', '"']));
    match encoded.and_then(|text| serde_json::from_str(text).ok()) {
        Some(inner @ Value::String(_)) => Cow::Owned(decoded(&inner).into_owned()),
        Some(inner) => Cow::Owned(inner),
        None => Cow::Borrowed(value),
    }
}

pub fn number(value: &Value) -> Option<f64> {
    value
        .as_f64()
        .or_else(|| value.as_str()?.parse().ok())
        .filter(|number: &f64| number.is_finite())
}

/// Seconds since 1970. A date without a zone is in UTC.
pub fn moment(value: &Value) -> Option<f64> {
    number(value).or_else(|| {
        let text = value.as_str()?;
        let time: jiff::Timestamp = text.parse().or_else(|_| format!("{text}Z").parse()).ok()?;
        Some(time.as_duration().as_secs_f64())
    })
}

pub fn period(start: &Value, end: &Value) -> Option<[f64; 2]> {
    let start = moment(start)?;
    Some([start, moment(end).unwrap_or(start)])
}
