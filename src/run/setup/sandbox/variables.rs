//! The variables of the user's environment that look like secrets.

use std::sync::LazyLock;

use regex::{Regex, regex};

use crate::graph::node::LOGIN_VARIABLES;

fn looks_secret(name: &str, value: &str) -> bool {
    fn pattern(text: &str) -> Regex {
        Regex::new(text).expect("a valid pattern")
    }
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let endings = "TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|(?:API|ACCESS|PRIVATE|SECRET)KEY|CREDENTIALS?";
        let words = "KEYS?|PASS|PAT|PW|AUTH|AUTHORIZATION|BEARER|COOKIES?|CREDS|DSN|JWT|WEBHOOK|CONNECTION_STRING";
        pattern(&format!(
            r"(?i)(?:{endings}|(?:^|_)(?:{words}))(?:_|$|\d)|_PWD$|^(?:OP|BW)_SESSION|^OTEL_\w*HEADERS$"
        ))
    });
    static VALUE: LazyLock<Regex> = LazyLock::new(|| {
        let tokens = r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|npm_|pypi-|[sr]k_(?:live|test)_|sk-|AKIA|ASIA|AIza|eyJ)[A-Za-z0-9][A-Za-z0-9_-]{15,}";
        pattern(&format!(
            r"://[^/\s:@]*:[^/\s@]+@|(?i:\b(?:password|pwd)=|[?&](?:api_?key|key|\w*token|secret|sig)=)|PRIVATE KEY-----|(?:^|[\s=:\x22']|://){tokens}"
        ))
    });
    // A switch or a count is no secret, and git fails without the names of its settings.
    let harmless = regex!(r"(?i)^(?:\d{0,3}|true|false|yes|no|on|off)$");
    let is_harmless = harmless.is_match(value) || name.starts_with("GIT_CONFIG_KEY_");
    !is_harmless && (NAME.is_match(name) || VALUE.is_match(value))
}

/// Their names, sorted. A CLI's login has rules of its own.
pub fn secret_variables() -> Vec<String> {
    let variables =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    let secrets = variables.filter(|(name, value)| looks_secret(name, &value.to_string_lossy()));
    let mut names: Vec<_> = secrets.map(|(name, _)| name).collect();
    names.retain(|name| !LOGIN_VARIABLES.contains(&name.as_str()));
    names.sort();
    names
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_known_by_its_name_or_its_value() {
        for name in [
            "GITHUB_TOKEN",
            "AWS_SECRET_ACCESS_KEY",
            "PGPASSWORD",
            "MYSQL_PWD",
            "stripe_key",
            "SSH_AUTH_SOCK",
            "SENTRY_DSN",
        ] {
            assert!(looks_secret(name, "made-up"), "{name}");
        }
        for value in [
            "postgres://ann:made-up@db/shop",
            "Server=db;Password=made-up",
            "https://ghp_madeup0123456789abcdef@example.com/repo",
            r#"{"t": "ghp_madeup0123456789abcdef"}"#,
            "https://example.com/?api_key=made-up",
            "ghp_madeup0123456789abcdef",
        ] {
            assert!(looks_secret("SETTING", value), "{value}");
        }
        for (name, value) in [
            ("PWD", "/work"),
            ("PATH", "/opt/npm_global_installed_tools/bin"),
            ("TOKENIZERS_PARALLELISM", "maybe"),
            ("MAX_TOKENS", "4096"),
            ("GIT_AUTHOR_NAME", "Ann"),
            ("GIT_CONFIG_KEY_0", "user.name"),
            ("USE_AUTH", "1"),
            ("DATABASE_URL", "postgres://db:5432/shop"),
        ] {
            assert!(!looks_secret(name, value), "{name}");
        }
    }
}
