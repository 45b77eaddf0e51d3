//! Reading a checker's output. Whatever is not plainly a count is an error, never zero.

use std::path::Path;

use reqwest::Url;
use serde_json::Value;

use crate::model::list;
use crate::model::{CheckerFormat, RelPath};
use crate::workspace::process::Output;

/// Each finding's file, as the checker names it.
type Files = Vec<Option<String>>;

enum Unread {
    /// The output is not a report in this format.
    Malformed,
    /// The report says that a file could not be checked.
    Reported(String),
}

/// The number of findings in each of `items`, which one process checked in `root`.
pub fn count(
    format: CheckerFormat,
    output: &Output,
    root: &Path,
    items: &[RelPath],
) -> Result<Vec<u32>, String> {
    // With any other code, output that looks whole may leave out files that were never read.
    let Some(code @ (0 | 1)) = output.code() else {
        return Err(format!("the checker {}", output.describe()));
    };
    // A name that is not UTF-8 comes back as it is.
    let text = String::from_utf8_lossy(&output.stdout);
    let report = serde_json::from_str(&text).unwrap_or_default();
    let files = match format {
        CheckerFormat::ExitCode => return Ok(vec![code as u32; items.len()]),
        _ if output.truncated => Err(Unread::Malformed),
        CheckerFormat::Shellcheck => shellcheck(&report),
        CheckerFormat::Sarif => sarif(&report, root),
        CheckerFormat::Eslint => eslint(&report),
        CheckerFormat::Bandit => bandit(&report),
    };
    match files {
        // Alone, a file gets every finding, however the checker spells its name.
        Ok(files) if code == 0 || !files.is_empty() => match items {
            [_] => Ok(vec![files.len() as u32]),
            _ => by_item(&files, root, items),
        },
        Err(Unread::Reported(why)) => Err(format!("the checker could not check it: {why}")),
        _ => Err(format!(
            "the checker {}, and its output is not a whole report in its format",
            output.describe()
        )),
    }
}

fn by_item(files: &Files, root: &Path, items: &[RelPath]) -> Result<Vec<u32>, String> {
    let index_of = |file: &str| {
        let file = root.join(file);
        items.iter().position(|item| item.under(root) == file)
    };
    let mut counts = vec![0; items.len()];
    for file in files {
        let index = file.as_deref().and_then(index_of);
        counts[index.ok_or("a finding names no file of its batch")?] += 1;
    }
    Ok(counts)
}

fn required(list: &Value) -> Result<&Vec<Value>, Unread> {
    list.as_array().ok_or(Unread::Malformed)
}

fn name(file: &Value) -> Option<String> {
    file.as_str().map(str::to_owned)
}

fn reported(message: &Value) -> Unread {
    Unread::Reported(name(message).unwrap_or("it reported an error".into()))
}

fn shellcheck(report: &Value) -> Result<Files, Unread> {
    let comments = required(report.get("comments").unwrap_or(report))?;
    Ok(comments.iter().map(|one| name(&one["file"])).collect())
}

fn eslint(report: &Value) -> Result<Files, Unread> {
    let mut files = Files::new();
    for file in required(report)? {
        for message in required(&file["messages"])? {
            // It says so, without a place, of a file that its settings leave out.
            if message["fatal"] == true || message["line"].is_null() {
                return Err(reported(&message["message"]));
            }
            files.push(name(&file["filePath"]));
        }
    }
    Ok(files)
}

fn bandit(report: &Value) -> Result<Files, Unread> {
    if let Some(error) = required(&report["errors"])?.first() {
        return Err(reported(&error["reason"]));
    }
    let results = required(&report["results"])?;
    Ok(results.iter().map(|one| name(&one["filename"])).collect())
}

fn sarif(report: &Value, root: &Path) -> Result<Files, Unread> {
    let file = |result: &Value| {
        let uri = result.pointer("/locations/0/physicalLocation/artifactLocation/uri")?;
        let url = Url::from_directory_path(root)
            .ok()?
            .join(uri.as_str()?)
            .ok()?;
        url.to_file_path().ok()?.into_os_string().into_string().ok()
    };
    let runs = required(&report["runs"])?;
    if runs.is_empty() {
        return Err(Unread::Malformed);
    }
    let mut files = Files::new();
    for run in runs {
        list(&run["invocations"]).iter().try_for_each(went_well)?;
        let results = required(&run["results"])?.iter();
        files.extend(results.filter(|result| is_finding(result)).map(file));
    }
    Ok(files)
}

/// An error in a batch fails all of it, and then each file is checked alone.
fn went_well(invocation: &Value) -> Result<(), Unread> {
    let error = [
        "toolExecutionNotifications",
        "toolConfigurationNotifications",
    ]
    .iter()
    .flat_map(|kind| list(&invocation[kind]))
    .find(|notification| notification["level"] == "error");
    match error {
        Some(error) => Err(reported(&error["message"]["text"])),
        None if invocation["executionSuccessful"] == false => Err(Unread::Malformed),
        None => Ok(()),
    }
}

fn is_finding(result: &Value) -> bool {
    let is_accepted = |one: &Value| matches!(one["status"].as_str(), None | Some("accepted"));
    let suppressions = list(&result["suppressions"]);
    let is_suppressed = !suppressions.is_empty() && suppressions.iter().all(is_accepted);
    let is_no_fault = matches!(
        result["kind"].as_str(),
        Some("pass" | "notApplicable" | "informational")
    );
    !is_suppressed && !is_no_fault && result["baselineState"] != "absent"
}
