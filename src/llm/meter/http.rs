//! What any proxy does with headers, and the meter's own errors.

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::json;

/// These describe one connection, and end at a proxy.
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-connection",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "host",
    "expect",
];

pub fn remove(headers: &mut HeaderMap, names: &[&str]) {
    for name in names {
        headers.remove(*name);
    }
}

pub fn end_to_end(mut headers: HeaderMap) -> HeaderMap {
    remove(&mut headers, &HOP_BY_HOP);
    headers
}

/// An error of the meter's own, in a shape that each SDK can show.
pub fn error(status: StatusCode, message: &str) -> Response {
    let error = json!({
        "type": "routebench",
        "code": status.as_u16(),
        "message": format!("routebench: {message}"),
    });
    let retry = if status.is_server_error() {
        "true"
    } else {
        "false"
    };
    let headers = [
        ("content-type", "application/json"),
        ("x-should-retry", retry),
    ];
    let body = json!({ "type": "error", "error": error }).to_string();
    (status, headers, body).into_response()
}
