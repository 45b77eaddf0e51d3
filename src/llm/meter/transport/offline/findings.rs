//! A checker's report as the offline model reads it from a tool's answer.

use crate::model::list;
use serde_json::Value;

/// A line and a column, both from 1.
pub type LineColumn = (usize, usize);

/// One edit of a fix that the checker suggests.
pub struct Replacement {
    pub from: LineColumn,
    pub to: LineColumn,
    pub text: String,
}

/// One thing that the checker objects to.
pub struct Finding {
    pub code: String,
    pub from: LineColumn,
    pub to: LineColumn,
    /// The checker's own repair, if it has one.
    pub fix: Vec<Replacement>,
}

/// What the checker said of one file.
pub struct Report {
    pub findings: Vec<Finding>,
    pub is_shell: bool,
    pub exit_code: i64,
    pub parses: bool,
}

/// `keys` name the line and the column of the start, then of the end.
fn span(value: &Value, keys: [&str; 4]) -> (LineColumn, LineColumn) {
    let [line, column, end_line, end_column] =
        keys.map(|key| value[key].as_u64().map(|number| number as usize));
    let from = (line.unwrap_or(1), column.unwrap_or(1));
    (
        from,
        (end_line.unwrap_or(from.0), end_column.unwrap_or(from.1)),
    )
}

fn replacement((from, to): (LineColumn, LineColumn), text: &Value) -> Replacement {
    Replacement {
        from,
        to,
        text: text.as_str().unwrap_or_default().to_owned(),
    }
}

fn from_shellcheck(comment: &Value) -> Finding {
    let span = |value| span(value, ["line", "column", "endLine", "endColumn"]);
    let fix = list(&comment["fix"]["replacements"])
        .iter()
        .map(|one| replacement(span(one), &one["replacement"]))
        .collect();
    Finding {
        code: format!("SC{}", comment["code"]),
        from: span(comment).0,
        to: span(comment).1,
        fix,
    }
}

fn from_sarif(result: &Value) -> Finding {
    let span = |value| span(value, ["startLine", "startColumn", "endLine", "endColumn"]);
    let (from, to) = span(&result["locations"][0]["physicalLocation"]["region"]);
    let fix = list(&result["fixes"][0]["artifactChanges"][0]["replacements"]).iter();
    let fix = fix
        .map(|one| replacement(span(&one["deletedRegion"]), &one["insertedContent"]["text"]))
        .collect();
    Finding {
        code: result["ruleId"].as_str().unwrap_or_default().to_owned(),
        from,
        to,
        fix,
    }
}

impl Report {
    pub fn read(answer: &str) -> Self {
        let json = answer.find('{').and_then(|at| {
            serde_json::Deserializer::from_str(&answer[at..])
                .into_iter()
                .next()?
                .ok()
        });
        let json: Value = json.unwrap_or_default();
        let sarif = list(&json["runs"])
            .iter()
            .flat_map(|run| list(&run["results"]).iter())
            .map(from_sarif);
        let code = answer
            .rsplit_once("exit code: ")
            .and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
        Self {
            findings: list(&json["comments"])
                .iter()
                .map(from_shellcheck)
                .chain(sarif)
                .collect(),
            is_shell: json["comments"].is_array(),
            exit_code: code.unwrap_or(-1),
            parses: answer.contains("parse check: ok"),
        }
    }

    /// A report that it cannot read is not a clean one.
    pub fn count(&self) -> usize {
        self.findings.len().max((self.exit_code != 0).into())
    }
}
