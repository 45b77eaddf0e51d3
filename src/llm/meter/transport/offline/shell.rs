//! Where a comment can go in a shell script: above a whole command, never inside a string or a
//! here-document.

use crate::job::files::Code;

/// The lines of a script on which a whole command starts.
pub struct Commands<'a> {
    lines: &'a [&'a str],
    /// Whether each line begins outside of any quote, document or continued command.
    fresh: Vec<bool>,
}

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

impl<'a> Commands<'a> {
    pub fn new(lines: &'a [&'a str]) -> Self {
        let code = Code::new(&lines.join("\n"), "#", true);
        let mut fresh = Vec::new();
        let mut offset = 0;
        for line in lines {
            fresh.push(code.fresh_lines.binary_search(&offset).is_ok());
            offset += line.len() + 1;
        }
        Self { lines, fresh }
    }

    fn is_code(&self, number: usize) -> bool {
        self.fresh[number]
            && self.lines[number]
                .trim_start()
                .starts_with(|first| first != '#')
    }

    pub fn first(&self) -> Option<usize> {
        (0..self.lines.len()).find(|number| self.is_code(*number))
    }

    /// The line at which the command that covers this one begins.
    pub fn start_of(&self, number: usize) -> Option<usize> {
        let number = (0..=number).rev().find(|number| self.is_code(*number))?;
        let line = self.lines[number].trim_start();
        let is_branch = line
            .split_once(')')
            .is_some_and(|(pattern, _)| !pattern.contains('('));
        let openers: &[&str] = match line.split([' ', '\t', ';']).next() {
            Some("elif" | "else" | "then" | "fi") => &["if "],
            Some("do" | "done") => &["for ", "while ", "until "],
            Some("}") => &["{"],
            _ if is_branch => &["case "],
            _ => return Some(number),
        };
        let opens = |above: &usize| {
            let line = self.lines[*above];
            self.is_code(*above)
                && indent(line) <= indent(self.lines[number])
                && openers
                    .iter()
                    .any(|word| line.contains(word) && !line.contains("elif "))
        };
        self.start_of((0..number).rev().find(opens)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_directive_goes_above_the_whole_command() {
        let script =
            "#!/bin/sh\ncat <<E\n$a\nE\nls |\n  wc\ncase $1 in\n  a) b ;;\nesac\necho \"x\ny\"";
        let lines: Vec<_> = script.lines().collect();
        let starts = [0, 2, 5, 7, 10].map(|line| Commands::new(&lines).start_of(line));
        assert_eq!(starts, [None, Some(1), Some(4), Some(6), Some(9)]);
    }
}
