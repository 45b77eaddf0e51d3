//! A document as GitHub's Markdown, for a pull-request comment or a job summary.

use super::document::{Block, Document, Span, is_numeric, spans};
use super::html;

/// GitHub refuses a comment of more than 65,536 characters. The rest is left for the user's own.
const MOST_BYTES: usize = 60_000;
const CUT: &str = "The rest is left out, so that this fits a comment. `--format html` has it.";

fn escape(text: &str) -> String {
    let mut safe = String::new();
    let number = text.len() - text.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    for (at, c) in text.char_indices() {
        let before = &text[..at];
        let after = &text[at + c.len_utf8()..];
        let is_markup = match c {
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' => true,
            // These start a list, a rule or a link only in some places.
            '-' | '+' | '=' => at == 0 && !after.starts_with(|c: char| c.is_ascii_digit()),
            '.' | ')' => at == number && after.starts_with(' ') || before.ends_with("www"),
            ':' => after.starts_with("//"),
            _ => false,
        };
        match c {
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '&' => safe.push_str("&amp;"),
            // No escape keeps GitHub from notifying the user of that name; a word joiner does.
            '@' => safe.push_str("@&#8288;"),
            _ if is_markup => safe.extend(['\\', c]),
            _ => safe.push(c),
        }
    }
    safe
}

fn sentence(text: &str) -> String {
    let span = |span| match span {
        Span::Plain(text) => escape(text),
        Span::Code(text) => format!("`{text}`"),
    };
    spans(text.trim_start()).into_iter().map(span).collect()
}

fn table(rows: &[Vec<String>]) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let mut lines: Vec<_> = rows
        .iter()
        .map(|row| line(row.iter().map(|cell| escape(cell.trim_start())).collect()))
        .collect();
    let rule = |column| {
        if is_numeric(rows, column) {
            "---:"
        } else {
            "---"
        }
        .to_owned()
    };
    lines.insert(1, line((0..rows[0].len()).map(rule).collect()));
    lines.join("\n")
}

fn block(block: &Block) -> Option<String> {
    Some(match block {
        Block::Lead(text) => format!("**{}**", sentence(text)),
        Block::Notice(text) => format!("> {}", sentence(text)),
        Block::Heading(text) => format!("### {}", escape(text)),
        Block::Paragraph(text) => sentence(text),
        Block::Note(text) => format!("*{}*", sentence(text)),
        Block::List(items) => {
            let items = items.iter().map(|item| format!("- {}", sentence(item)));
            items.collect::<Vec<_>>().join("\n")
        }
        Block::Table(cells) => table(&cells.rows),
        Block::Code { language, text } => {
            let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
            format!("{0}{language}\n{text}\n{0}", "`".repeat(longest.max(2) + 1))
        }
        Block::Fold(fold) => format!(
            "<details><summary>{}</summary>\n\n{}\n</details>",
            html::escape(&fold.title).replace('@', "@&#8288;"),
            fold.inner.markdown()
        ),
        Block::Chart { .. } | Block::Finder(_) => return None,
    })
}

impl Document {
    pub fn markdown(&self) -> String {
        let mut blocks = Vec::new();
        let mut size = 0;
        for block in self.0.iter().filter_map(block) {
            size += block.len() + 2;
            if size > MOST_BYTES {
                blocks.push(CUT.into());
                break;
            }
            blocks.push(block);
        }
        blocks.join("\n\n") + "\n"
    }
}
