//! `routebench-check`: the checker as a shell script, for agents in other processes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::checker::{AMBIENT, LOCALE, arguments};
use crate::model::{CheckerSettings, RelPath, bytes_to_text, text_to_bytes, text_to_os};
use crate::workspace::process::quote;

fn word(text: impl AsRef<OsStr>) -> String {
    bytes_to_text(&quote(text))
}

fn command(templates: &[String], item: &[RelPath]) -> String {
    let words = arguments(templates, item).unwrap_or_default();
    let words: Vec<_> = words.iter().map(|text| word(text_to_os(text))).collect();
    words.join(" ")
}

/// Ends the script unless a settings file has this content, or is absent if it has none.
fn guard(path: &RelPath, content: Option<Vec<u8>>) -> String {
    let file = word(path.under(Path::new(".")));
    let test = match content {
        // The dot keeps the shell from dropping newlines at the end.
        Some(content) => format!(
            "[ \"$(cat {file} 2>&1; echo .)\" = {}. ]",
            word(OsStr::from_bytes(&content))
        ),
        None => format!("[ ! -e {file} ]"),
    };
    format!("{test} || {{ echo {file} 'is not as in the seed. Restore it.'; exit 2; }}\n")
}

fn check(settings: &CheckerSettings, item: &[RelPath]) -> String {
    let accepts = |parser: &Vec<String>| {
        let parser = command(parser, item);
        format!("[ -z \"$({parser} 2>&1 >/dev/null || echo failed)\" ]")
    };
    let parsers = settings.parse.iter().map(accepts);
    let parses = parsers.reduce(|one, other| format!("{one} || {other}"));
    format!(
        "{} 2>&1\n\
         echo \"exit code: $?\"\n\
         {} && echo 'parse check: ok' || echo 'parse check: failed'\n",
        command(&settings.run, item),
        parses.as_deref().unwrap_or("true"),
    )
}

/// It prints what the built-in agent's tool does, as long as `configs` are as in the seed.
pub fn write(
    settings: &CheckerSettings,
    root: &Path,
    items: &[RelPath],
    configs: impl Iterator<Item = (RelPath, Option<Vec<u8>>)>,
) -> Vec<u8> {
    let mut script = format!(
        "#!/bin/sh\nunset {}\nexport LC_ALL={LOCALE}\ncd {} || exit\n",
        AMBIENT.join(" "),
        word(root),
    );
    script.extend(configs.map(|(path, content)| guard(&path, content)));
    script.extend(items.chunks(1).map(|item| check(settings, item)));
    text_to_bytes(&script)
}
