//! A document as plain text of 80 columns. It has no colour, and so no escape codes.

use comfy_table::{CellAlignment, ContentArrangement, LineStyle, Table, TableStyle};
use textwrap::core::display_width;

use super::document::{self, Block, Document, is_numeric};

const WIDTH: usize = 80;

fn wrap(text: &str, first: &str, rest: &str) -> String {
    let options = textwrap::Options::new(WIDTH)
        .break_words(false)
        .initial_indent(first)
        .subsequent_indent(rest);
    textwrap::fill(
        text,
        options.word_splitter(textwrap::WordSplitter::NoHyphenation),
    )
}

/// Cells are wrapped to fit the width, if one is given.
fn grid(rows: &[Vec<String>], first_column: usize, width: Option<usize>) -> String {
    let mut table = Table::new();
    table.load_style(TableStyle::new().header_separator(LineStyle::none().fill('-')));
    if let Some(width) = width {
        table
            .set_content_arrangement(ContentArrangement::Dynamic)
            .set_width(width as u16);
    }
    table.set_header(&rows[0][first_column..]);
    table.add_rows(rows[1..].iter().map(|row| &row[first_column..]));
    for (index, column) in (first_column..).zip(table.column_iter_mut()) {
        column.set_padding((if index == 0 { 0 } else { 2 }, 0));
        if is_numeric(rows, index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// How many lines a text takes on a screen, where a long one wraps.
pub(in crate::report) fn height(text: &str) -> usize {
    text.lines()
        .map(|line| display_width(line).div_ceil(WIDTH).max(1))
        .sum()
}

fn fits(text: &str) -> bool {
    text.lines().all(|line| display_width(line) <= WIDTH)
}

/// Each row's name on a line of its own, where it stays whole and can be copied.
fn stacked(rows: &[Vec<String>]) -> String {
    let figures = grid(rows, 1, None);
    let mut figures = figures.lines().map(str::to_owned);
    let mut lines: Vec<_> = figures.by_ref().take(2).collect();
    for (row, figures) in rows[1..].iter().zip(figures) {
        lines.extend((!row[0].is_empty()).then(|| wrap(&row[0], "", "")));
        lines.push(figures);
    }
    lines.join("\n")
}

fn table(table: &document::Table) -> String {
    let rows = &table.rows;

    match table.is_by_arm() && !fits(&grid(rows, 0, None)) {
        true if fits(&grid(rows, 1, None)) => stacked(rows),
        _ => grid(rows, 0, Some(WIDTH)),
    }
}

impl Document {
    pub fn terminal(&self) -> String {
        let block = |block: &Block| {
            Some(match block {
                Block::Lead(text) | Block::Paragraph(text) => wrap(text, "", ""),
                Block::Notice(text) => wrap(text, "! ", "  "),
                Block::Heading(text) => wrap(text, "== ", "   "),
                Block::List(items) => items
                    .iter()
                    .map(|item| wrap(item, "- ", "  "))
                    .collect::<Vec<_>>()
                    .join("\n"),
                Block::Note(text) => wrap(text, "    ", "    "),
                Block::Table(rows) => table(rows),
                Block::Code { text, .. } => text.clone(),
                Block::Fold(fold) => {
                    let title = wrap(&fold.title, "-- ", "   ");
                    format!("{title}\n\n{}", fold.inner.terminal().trim_end())
                }
                Block::Chart { .. } | Block::Finder(_) => return None,
            })
        };
        let together =
            |one: &Block, next: &Block| matches!((one, next), (Block::Notice(_), Block::Notice(_)));
        let lines = |blocks: &[Block]| {
            Some(
                blocks
                    .iter()
                    .map(block)
                    .collect::<Option<Vec<_>>>()?
                    .join("\n"),
            )
        };
        Vec::from_iter(self.0.chunk_by(together).filter_map(lines)).join("\n\n") + "\n"
    }
}
