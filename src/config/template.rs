//! Prompts and arguments as templates. An unknown variable is an error, never a blank.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io;
use std::sync::LazyLock;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind, UndefinedBehavior};

use regex::{Regex, regex};
use serde_json::Value;

use super::bounds;
use crate::model::{Fields, RelPath, lettered_options};

/// `{#` opens a comment in Jinja, but `${#list[@]}` belongs in prompts about shell scripts.
static SYNTAX: LazyLock<SyntaxConfig> = LazyLock::new(|| {
    SyntaxConfig::builder()
        .comment_delimiters("{##", "##}")
        .build()
        .expect("the delimiters are distinct")
});

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_syntax(SYNTAX.clone());
    environment.add_filter("lettered", lettered);
    bounds::install(&mut environment);
    environment
});

/// A question's options as lines, from "A. " on.
fn lettered(options: minijinja::Value) -> Result<String, minijinja::Error> {
    let options = serde_json::to_value(options).ok();
    let options = options.as_ref().and_then(lettered_options);
    let why = "`lettered` needs a list of at most 26 options";
    let options = options.ok_or(minijinja::Error::new(ErrorKind::InvalidOperation, why))?;
    let lines = ('A'..='Z')
        .zip(options)
        .map(|(letter, option)| format!("{letter}. {option}"));
    Ok(Vec::from_iter(lines).join("\n"))
}

/// A null would be printed as a word, so it is a blank unless the template asks about it.
fn without_nulls<'a>(template: &str, view: &'a Fields) -> Cow<'a, Fields> {
    let asks = regex!(r"(\bis|\bnot|[=!]=)\s*[nN]one\b|\|\s*tojson");
    fn has_null(value: &Value) -> bool {
        match value {
            Value::Array(values) => values.iter().any(has_null),
            Value::Object(fields) => fields.values().any(has_null),
            other => other.is_null(),
        }
    }
    fn blank(value: &mut Value) {
        match value {
            Value::Null => *value = "".into(),
            Value::Array(values) => values.iter_mut().for_each(blank),
            Value::Object(fields) => fields.values_mut().for_each(blank),
            _ => {}
        }
    }
    if !view.values().any(has_null) || asks.is_match(template) {
        return Cow::Borrowed(view);
    }
    let mut view = view.clone();
    view.values_mut().for_each(blank);
    Cow::Owned(view)
}

/// Takes a rendering, and refuses one that grows too long.
struct Text(Vec<u8>);

impl io::Write for Text {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > bounds::MAX_TEXT {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn render(template: &str, view: &Fields) -> Result<String, String> {
    if !template.contains('{') {
        return Ok(template.to_owned());
    }
    let counted = bounds::counted(template, &SYNTAX).map_err(|(why, _)| why)?;
    let mut text = Text(Vec::new());
    let view = &*without_nulls(template, view);
    bounds::reset();
    ENVIRONMENT
        .template_from_str(&counted)
        .and_then(|compiled| compiled.render_captured_to(Serde(view), &mut text))
        .map_err(|error| match error.kind() {
            ErrorKind::WriteFailure => bounds::too_large(),
            ErrorKind::OutOfFuel => "the template loops for too long".to_owned(),
            _ => error.to_string(),
        })?;
    String::from_utf8(text.0).map_err(|error| error.to_string())
}

/// What `item` and `items` name in a command line.
#[derive(Clone, Copy)]
pub enum ItemKind {
    /// A path, which must not be taken for an option.
    File,
    /// An id, which is passed as it was written.
    Row,
}

/// Renders a command line. An argument that is `{{ items }}` alone becomes one argument for each
/// item, and an `{% if %}` that gives nothing is no argument.
pub fn render_arguments(
    templates: &[String],
    view: &Fields,
    kind: ItemKind,
) -> Result<Vec<String>, String> {
    let argument = |item: &Value| match kind {
        ItemKind::File => Some(
            RelPath::try_from(item.as_str()?.to_owned())
                .ok()?
                .argument(),
        ),
        ItemKind::Row => Some(
            item.as_str()
                .map_or_else(|| item.to_string(), str::to_owned),
        ),
    };
    let mut arguments = Vec::new();
    for template in templates {
        let alone = template
            .strip_prefix("{{")
            .and_then(|rest| rest.strip_suffix("}}"))
            .map(str::trim);
        match alone.and_then(|name| Some((name, view.get(name)?))) {
            Some(("items", items)) => {
                arguments.extend(items.as_array().into_iter().flatten().filter_map(argument))
            }
            Some(("item", item)) => arguments.extend(argument(item)),
            _ => arguments.extend(
                Some(render(template, view)?)
                    .filter(|text| !text.is_empty() || !template.starts_with("{%")),
            ),
        }
    }
    if arguments.is_empty() {
        Err("the command is empty".into())
    } else {
        Ok(arguments)
    }
}

/// The variables that a template reads. An error comes with its line.
pub fn variables(template: &str) -> Result<BTreeSet<String>, (String, usize)> {
    bounds::counted(template, &SYNTAX)?;
    let parsed = ENVIRONMENT.template_from_str(template);
    let parsed = parsed.map_err(|error| {
        (
            error.detail().unwrap_or("bad syntax").to_owned(),
            error.line().unwrap_or(1),
        )
    })?;
    let builtin = |name: &String| ENVIRONMENT.globals().any(|(global, _)| global == name);
    Ok(parsed
        .undeclared_variables(false)
        .into_iter()
        .filter(|name| !builtin(name))
        .collect())
}

/// Whether the template provides for `name` being unset, as one in a loop must on the first visit.
pub fn guards(template: &str, name: &str) -> bool {
    let pattern = format!(
        r"\b{}\s*(is\s+(not\s+)?(un)?defined|\|\s*d(efault)?\b)",
        regex::escape(name)
    );
    Regex::new(&pattern).is_ok_and(|guard| guard.is_match(template))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rendered(template: &str) -> Result<String, String> {
        let view = json!({ "n": 3, "names": ["a", "b"] });
        render(template, view.as_object().unwrap())
    }

    #[test]
    fn counting_changes_no_result() {
        for (template, text) in [
            ("{{ -n + 2 * n ** 2 }}", "15"),
            ("{{ names|join('é' ~ n)|upper }}", "AÉ3B"),
            ("{{ unset|default('x') ~ (names + ['c'])|length }}", "x3"),
            ("{% filter upper|trim %} a {% endfilter %}", "A"),
            ("{{ range(*[1, n])|list|tojson }}", "[1, 2]"),
            ("{% raw %}{{ a ~ b }}{% endraw %}", "{{ a ~ b }}"),
        ] {
            assert_eq!(rendered(template).as_deref(), Ok(text), "{template}");
        }
    }

    #[test]
    fn a_null_is_never_printed_as_a_word() {
        let view = json!({ "gap": null, "list": ["a", null] });
        for (template, text) in [
            ("<{{ gap }}{{ 'x' ~ gap }}{{ gap|upper }}>", "<x>"),
            ("{{ list|join('-') }}", "a-"),
            ("{% if gap is none %}unset{% endif %}{{ gap }}", "unset"),
            ("{{ list|tojson }}", r#"["a", null]"#),
        ] {
            assert_eq!(
                render(template, view.as_object().unwrap()).as_deref(),
                Ok(text)
            );
        }
    }

    #[test]
    fn a_template_without_a_bound_is_refused() {
        let repeated = |step: &str| {
            let start = "{% set ns = namespace(s='xx') %}{% for _ in range(99) %}";
            format!("{start}{{% set ns.s = {step} %}}{{% endfor %}}")
        };
        for template in [
            "{% for _ in range(99) %}{{ 'x' * 9000000 }}{% endfor %}".to_owned(),
            "{% macro m(s) %}{{ m(s ~ s) }}{% endmacro %}{{ m('x') }}".to_owned(),
            "{% for _ in range(99999) %}{% for _ in range(99999) %}{% endfor %}{% endfor %}".into(),
            repeated("ns.s ~ ns.s"),
            repeated("[ns.s, ns.s]|join"),
            format!("{{{{ n{} }}}}", " ~ n".repeat(100_000)),
            format!("{{% if n %}}{}{{% endif %}}", "{% elif n %}".repeat(9999)),
        ] {
            assert!(rendered(&template).is_err(), "{template:.80}");
        }
    }
}
