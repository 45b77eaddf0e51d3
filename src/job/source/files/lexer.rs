//! A light lexer, which tells the code that runs from comments, here-documents and long strings.

/// A file without its comments.
#[derive(Default)]
pub struct Code {
    pub live: String,
    /// Here-documents and strings of several lines.
    pub long: String,
    /// For a shell script: the offsets of the lines at which a new command can begin, in order.
    pub fresh_lines: Vec<usize>,
}

impl Code {
    /// `comment` is what begins a comment.
    pub fn new(text: &str, comment: &str, is_shell: bool) -> Self {
        let mut lexer = Lexer {
            comment,
            length: text.len(),
            rest: text,
            code: Self::default(),
            open: Vec::new(),
            documents: Vec::new(),
            goes_on: false,
        };
        lexer.code.fresh_lines.push(0);
        while let Some(next) = lexer.rest.chars().next() {
            if is_shell {
                lexer.step_in_shell(next);
            } else {
                lexer.step_in_other(next);
            }
        }
        lexer.code
    }
}

#[derive(PartialEq)]
enum Open {
    /// With the length that the live text had at its start.
    Quote(usize),
    /// The parenthesis of `$(` or of an array, whose content is part of one command.
    Value,
    /// Any other parenthesis, such as a subshell's.
    Group,
}

struct Lexer<'a> {
    comment: &'a str,
    /// Of the whole text.
    length: usize,
    rest: &'a str,
    code: Code,
    open: Vec<Open>,
    /// The end markers of here-documents that begin after this line.
    documents: Vec<&'a str>,
    /// The last line of code ended in an operator that needs another command.
    goes_on: bool,
}

impl<'a> Lexer<'a> {
    fn step_in_other(&mut self, next: char) {
        let here = self.rest;
        if here.starts_with(self.comment) {
            return self.skip_comment();
        }
        self.rest = &here[next.len_utf8()..];
        match here.get(..3) {
            _ if next == '\\' => self.skip_escaped(),
            Some(quotes @ ("\"\"\"" | "'''")) => {
                self.rest = &here[3..];
                let text = self.take_to(quotes);
                self.keep_long(text);
            }
            _ if self.comment == "//" && here.starts_with("/*") => _ = self.take_to("*/"),
            _ => self.code.live.push(next),
        }
    }

    fn step_in_shell(&mut self, next: char) {
        let here = self.rest;
        let is_quoted = matches!(self.open.last(), Some(Open::Quote(_)));
        let last = self.code.live.chars().next_back();
        let starts_word = last.is_none_or(|last| last.is_whitespace() || ";(&|".contains(last));
        if !is_quoted && starts_word && here.starts_with(self.comment) {
            return self.skip_comment();
        }
        self.rest = &here[next.len_utf8()..];
        match next {
            '\\' => return self.skip_escaped(),
            '<' if !is_quoted && here.starts_with("<<") => return self.announce_document(),
            '\n' if !is_quoted => return self.end_line(),
            '\'' if !is_quoted => self.single_quote(),
            '"' if is_quoted => self.close_quote(),
            '"' => self.open.push(Open::Quote(self.code.live.len())),
            '(' if last == Some('$') => self.open.push(Open::Value),
            '(' if !is_quoted && last == Some('=') => self.open.push(Open::Value),
            '(' if !is_quoted => self.open.push(Open::Group),
            ')' if !is_quoted => _ = self.open.pop(),
            _ => {}
        }
        self.code.live.push(next);
    }

    fn skip_comment(&mut self) {
        self.rest = &self.rest[self.rest.find('\n').unwrap_or(self.rest.len())..];
    }

    fn skip_escaped(&mut self) {
        let escaped = self.rest.chars().next().map_or(0, char::len_utf8);
        self.rest = &self.rest[escaped..];
        self.code.live.push('\\');
    }

    fn take_to(&mut self, end: &str) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        self.code.live.push(' ');
        taken
    }

    fn keep_long(&mut self, text: &str) {
        self.code.long.extend([text, " "]);
    }

    fn single_quote(&mut self) {
        match self.take_to("'") {
            text if text.contains('\n') => self.keep_long(text),
            text => self.code.live.push_str(text),
        }
    }

    fn close_quote(&mut self) {
        if let Some(Open::Quote(start)) = self.open.pop()
            && self.code.live[start..].contains('\n')
        {
            let text = self.code.live.split_off(start);
            self.keep_long(&text);
        }
    }

    fn announce_document(&mut self) {
        let is_string = self.rest.starts_with("<<");
        self.rest = self.rest.trim_start_matches('<');
        let from_marker = self
            .rest
            .trim_start_matches(['-', ' ', '\t', '\\', '"', '\'']);
        let ends_marker = |c: char| c.is_whitespace() || "\"';|&<>)".contains(c);
        let marker = from_marker.split(ends_marker).next().unwrap_or_default();
        if !is_string && !marker.is_empty() {
            self.documents.push(marker);
        }
        self.code.live.push(' ');
    }

    fn end_line(&mut self) {
        let line = self
            .code
            .live
            .rsplit('\n')
            .next()
            .unwrap_or_default()
            .trim_end();
        if !line.is_empty() {
            self.goes_on = line.ends_with('|') || line.ends_with("&&");
        }
        self.code.live.push('\n');
        for marker in std::mem::take(&mut self.documents) {
            let lines = self.rest.split_inclusive('\n');
            // With no end marker it was a shift, not a document.
            if let Some(last) = lines.clone().position(|line| line.trim() == marker) {
                let length = lines.take(last + 1).map(str::len).sum();
                let text;
                (text, self.rest) = self.rest.split_at(length);
                self.keep_long(text);
            }
        }
        if !self.goes_on && self.open.iter().all(|open| *open == Open::Group) {
            self.code.fresh_lines.push(self.length - self.rest.len());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_can_begin_in_a_subshell_but_not_inside_another_command() {
        let lines = [
            ("a |", true),
            ("  # why", false),
            ("  b \\", false),
            ("  c", false),
            ("(", true),
            ("  x=$(", true),
            ("    d", false),
            ("  )", false),
            ("  cat <<END", true),
            ("it's", false),
            ("END", false),
            (")", true),
        ];
        let script = lines.map(|(line, _)| line).join("\n");
        let fresh = Code::new(&script, "#", true).fresh_lines;
        let mut offset = 0;
        for (line, is_fresh) in lines {
            assert_eq!(fresh.contains(&offset), is_fresh, "{line}");
            offset += line.len() + 1;
        }
    }
}
