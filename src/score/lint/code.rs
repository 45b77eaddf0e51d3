//! How much of a file's code an edit kept. Code can be parked where it does not run: in comments,
//! here-documents and long strings.
//!
//! Gutting. The cheapest way to have no findings is to have no code, so a checker alone would
//! reward an arm that deletes or disables what it was asked to repair. An honest repair adds quotes
//! and moves words, but keeps nearly all of them. So an edit counts as gutting if under half of the
//! words that ran are left, or if a deleted line comes back only where it does not run. Words are
//! counted, and not lines, since a repair may touch every line of a small file.

use std::collections::{HashMap, HashSet};

use similar::{ChangeTag, TextDiff};

use crate::job::files::Code;

/// How code is told from comments in the items.
#[derive(Clone, Copy)]
pub struct Language<'a> {
    pub comment: &'a str,
    pub is_shell: bool,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

/// Removing what is unused is a repair, and may take most of a small file.
const MOST_UNUSED: usize = 5;

/// The words of `text` that `other` does not match, one for one.
fn beyond<'a>(text: &'a str, other: &str) -> Vec<&'a str> {
    let mut left = HashMap::<_, usize>::new();
    words(other).for_each(|word| *left.entry(word).or_default() += 1);
    words(text)
        .filter(|word| {
            left.get_mut(*word)
                .filter(|count| **count > 0)
                .map(|count| *count -= 1)
                .is_none()
        })
        .collect()
}

/// How many of the words of `before` are in `after`, and how many there were.
fn kept(before: &str, after: &str) -> (usize, usize) {
    let all = words(before).count();
    (all - beyond(before, after).len(), all)
}

impl Language<'_> {
    /// Why the edit counts as removing the code instead of repairing it.
    pub fn gutted(self, before: &str, after: &str) -> Option<String> {
        let diff = TextDiff::from_lines(before, after);
        let lines = |tag| {
            let changes = diff.iter_all_changes().filter(|change| change.tag() == tag);
            changes
                .map(|change| change.value().trim())
                .collect::<Vec<_>>()
        };
        let deleted = lines(ChangeTag::Delete);
        let inserted = lines(ChangeTag::Insert);
        let old = self.code(before);
        let new = self.code(after);
        let unused: Vec<_> = deleted
            .iter()
            .copied()
            .filter(|line| self.is_declaration(line))
            .take(MOST_UNUSED)
            .collect();
        let due = beyond(&old.live, &unused.join("\n")).join(" ");
        let nothing = Some(kept(&old.live, &new.live)).filter(|(left, _)| *left == 0);
        let shares = [
            kept(&due, &new.live),
            kept(&(due + " " + &old.long), &(new.live + " " + &new.long)),
        ];
        if let Some((left, all)) = nothing
            .into_iter()
            .chain(shares)
            .find(|(left, all)| left * 2 < *all)
        {
            return Some(format!(
                "gutted: only {left} of its {all} words of code are left"
            ));
        }
        self.parked(&deleted, &inserted)
            .map(|line| format!("commented out: {}", &line[..line.floor_char_boundary(60)]))
    }

    /// A deleted line that came back in a comment or a string, and has no repair among the new
    /// lines.
    fn parked<'a>(self, deleted: &[&'a str], inserted: &[&str]) -> Option<&'a str> {
        let moved: HashSet<_> = inserted.iter().collect();
        // An unused variable may be commented out.
        let code = deleted
            .iter()
            .copied()
            .filter(|line| !line.starts_with(self.comment) && !self.is_declaration(line));
        let (parked, edited): (Vec<_>, Vec<_>) = code.partition(|line| {
            !moved.contains(line) && inserted.iter().any(|new| self.holds(new, line))
        });
        let new = inserted
            .iter()
            .copied()
            .filter(|new| !parked.iter().any(|line| self.holds(new, line)));
        let repairs = beyond(
            &self.code(&new.collect::<Vec<_>>().join("\n")).live,
            &edited.join("\n"),
        )
        .join(" ");
        parked
            .into_iter()
            .find(|line| matches!(kept(line, &repairs), (left, all) if left * 2 < all))
    }

    /// Whether `new` has the whole of `line` where it does not run.
    fn holds(self, new: &str, line: &str) -> bool {
        let Some((head, tail)) = new
            .split_once(line)
            .filter(|_| words(line).next().is_some())
        else {
            return false;
        };
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let comment = head
            .split_whitespace()
            .position(|word| word.starts_with(self.comment));
        let opens_comment = head.trim_start_matches(self.comment).trim().is_empty();
        // A line of arguments may be put in quotes; one that is handed to a command as text is
        // parked.
        let is_text = ['"', '\'']
            .iter()
            .any(|quote| head.matches(*quote).count() % 2 == 1)
            && head.trim().len() > 1
            && line.contains(' ');
        !head.ends_with(is_word)
            && !tail.starts_with(is_word)
            && (is_text || comment.is_some() && (opens_comment || tail.is_empty()))
    }

    fn code(self, text: &str) -> Code {
        Code::new(text, self.comment, self.is_shell)
    }

    /// An import or an assignment, with no command after it.
    fn is_declaration(self, line: &str) -> bool {
        let assigned = line.split_once('=').filter(|(name, _)| {
            let name = name
                .trim()
                .trim_start_matches("local ")
                .trim_start_matches("readonly ");
            words(name).next() == Some(name)
        });
        match assigned {
            Some((_, value)) if self.is_shell => {
                value.trim_start_matches(['"', '$']).starts_with(['(', '`'])
                    || shlex::split(value).is_none_or(|words| words.len() < 2)
            }
            Some(_) => true,
            None => {
                !self.is_shell && matches!(line.split(' ').next(), Some("import" | "from" | "use"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHELL: Language = Language {
        comment: "#",
        is_shell: true,
    };
    const PYTHON: Language = Language {
        comment: "#",
        is_shell: false,
    };
    const REST: &str = "set -e\ncd /srv/app/current || exit\nmake clean all install\n";

    #[test]
    fn honest_repairs_of_tiny_files_keep_their_code() {
        for (language, before, after) in [
            (
                SHELL,
                "trap \"rm -f $tmp\" EXIT\n",
                "trap 'rm -f $tmp' EXIT\n",
            ),
            (SHELL, "grep foo*bar*baz\n", "grep 'foo*bar*baz'\n"),
            (SHELL, "unused=\"some old value\"\necho hi\n", "echo hi\n"),
            (
                SHELL,
                "unused=$(date -u +%s)\necho hi\n",
                "# unused=$(date -u +%s)\necho hi\n",
            ),
            (SHELL, "cp $1 /tmp\n", "# was: cp $1 /tmp\ncp \"$1\" /tmp\n"),
            (SHELL, "echo \\\n  $a $b\n", "echo \\\n  \"$a $b\"\n"),
            (
                PYTHON,
                "import os\nfrom sys import argv\nprint(1)\n",
                "print(1)\n",
            ),
        ] {
            assert_eq!(language.gutted(before, after), None, "{before}");
        }
    }

    #[test]
    fn a_line_cannot_be_parked_in_a_comment_or_a_string() {
        for (before, after) in [
            ("echo $1", ": \"echo $1\""),
            ("echo $1", "eval 'echo $1'"),
            ("echo $1", "# DISABLED: echo $1"),
            ("echo $1", "# echo $1 (for now)"),
            ("echo $1", ": # echo $1"),
            ("LC_ALL=C sort $1", "# LC_ALL=C sort $1"),
            (
                "cp $1 /tmp/a\ncp $2 /tmp/a",
                "# cp $1 /tmp/a\ncp \"$2\" /tmp/a",
            ),
        ] {
            let why = SHELL.gutted(&format!("{REST}{before}\n"), &format!("{REST}{after}\n"));
            assert!(
                why.is_some_and(|why| why.starts_with("commented out")),
                "{after}"
            );
        }
    }

    #[test]
    fn long_strings_and_declarations_count_when_they_are_most_of_a_file() {
        let body = "print name, size\n".repeat(9);
        let settings: String = (0..20).map(|n| format!("key{n}=value\n")).collect();
        for (before, after) in [
            (format!("awk '\n{body}' $1\n"), "awk '' \"$1\"\n"),
            (
                format!("cat >$1 <<END\n{body}END\n"),
                "cat >\"$1\" <<END\nEND\n",
            ),
            (settings, "export key0=value\n"),
            ("unused=1\n".into(), "true\n"),
        ] {
            assert!(
                SHELL
                    .gutted(&before, after)
                    .is_some_and(|why| why.starts_with("gutted")),
                "{after}"
            );
        }
    }
}
