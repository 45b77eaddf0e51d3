//! A document as one page with nothing to fetch. Only the search box needs a script.

use base64::Engine;
use sha2::{Digest, Sha256};

use super::document::{Anchor, Block, Document, Fold, Span, Table, is_numeric, one_line, spans};
use crate::report::charts::curves as charts;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("find.js");
/// On a phone, a table with so many columns gives its first a line of its own.
const WIDE: usize = 5;
const PHONE_CHARS: usize = 48;

fn id(anchor: Anchor) -> String {
    match anchor {
        Anchor::Arm(arm) => format!("part-{arm}"),
        Anchor::Item { arm, item } => format!("item-{arm}-{item}"),
    }
}

pub(in crate::report) fn escape(text: &str) -> String {
    quick_xml::escape::escape(text).into_owned()
}

fn sentence(text: &str) -> String {
    let span = |span| match span {
        Span::Plain(text) => escape(text),
        Span::Code(text) => format!("<code>{}</code>", escape(text)),
    };
    spans(text).into_iter().map(span).collect()
}

/// Whether a phone's line is too short for the figures of a row, so that each needs its own heading.
fn is_dense(rows: &[Vec<String>]) -> bool {
    let words = rows[1..]
        .iter()
        .flat_map(|row| &row[1..])
        .flat_map(|cell| cell.split(' '));
    let longest = words.map(|word| word.chars().count()).max().unwrap_or(0);
    rows[0].len() >= WIDE && longest * (rows[0].len() - 1) > PHONE_CHARS
}

fn table(table: &Table) -> String {
    let Table { rows, links } = table;
    let class = |column| {
        if is_numeric(rows, column) {
            " class=n"
        } else {
            ""
        }
    };
    let classes: Vec<_> = (0..rows[0].len()).map(class).collect();
    let is_dense = is_dense(rows);
    let row = |tag: &str, row: &[String], link: Option<Anchor>| {
        let mut cells: Vec<_> = row.iter().map(|cell| escape(cell)).collect();
        if let Some(anchor) = link {
            cells[0] = format!("<a href=\"#{}\">{}</a>", id(anchor), cells[0]);
        }
        let head = |column: usize| match is_dense && column > 0 && tag == "td" {
            true => format!(" data-head=\"{}\"", escape(&rows[0][column])),
            false => String::new(),
        };
        let cells = (cells.iter().zip(&classes).enumerate())
            .map(|(column, (cell, class))| format!("<{tag}{class}{}>{cell}</{tag}>", head(column)));
        format!("<tr>{}</tr>\n", cells.collect::<String>())
    };
    let body: String = (rows[1..].iter().enumerate())
        .map(|(index, cells)| row("td", cells, links.get(index).copied().flatten()))
        .collect();

    let class = match table.is_by_arm() || rows[0].len() >= WIDE {
        _ if is_dense => " class=\"wide dense\"",
        true => " class=wide",
        false => "",
    };
    format!(
        "<div class=scroll><table{class}><thead>{}</thead><tbody>{body}</tbody></table></div>",
        row("th", &rows[0], None)
    )
}

/// The anchor is inside the fold, since a browser opens a fold to show a link's target.
fn fold(fold: &Fold) -> String {
    let id = fold.anchor.map(|anchor| format!(" id={}", id(anchor)));
    format!(
        "<details><summary>{}</summary><div{}>{}</div></details>",
        escape(&fold.title),
        id.unwrap_or_default(),
        fold.inner.body()
    )
}

fn code(language: &str, text: &str) -> String {
    let line = |line: &str| match line.chars().next().filter(|_| language == "diff") {
        Some('+') => format!("<ins>{}</ins>\n", escape(line)),
        Some('-') => format!("<del>{}</del>\n", escape(line)),
        _ => escape(line) + "\n",
    };
    format!("<pre>{}</pre>", text.lines().map(line).collect::<String>())
}

impl Document {
    pub(in crate::report) fn body(&self) -> String {
        let block = |block: &Block| match block {
            Block::Lead(text) => format!("<p class=lead>{}</p>", sentence(text)),
            Block::Notice(text) => format!("<p class=notice>{}</p>", sentence(text)),
            Block::Heading(text) => format!("<h2>{}</h2>", escape(text)),
            Block::Paragraph(text) => format!("<p>{}</p>", sentence(text)),
            Block::Note(text) => format!("<p class=note>{}</p>", sentence(text)),
            Block::List(items) => {
                let items = items
                    .iter()
                    .map(|item| format!("<li>{}</li>", sentence(item)));
                format!("<ul>{}</ul>", items.collect::<String>())
            }
            Block::Table(rows) => table(rows),
            Block::Code { language, text } => code(language, text),
            Block::Finder(json) => format!(
                "<search id=find></search>\n<script id=index type=application/json>{json}</script>"
            ),
            Block::Chart {
                svg,
                caption,
                alternative,
            } => {
                let labelled = format!("<svg role=\"img\" aria-label=\"{}\" ", escape(alternative));
                let svg = svg.replacen("<svg ", &labelled, 1);
                let caption = escape(caption);
                format!("<figure>{svg}<figcaption>{caption}</figcaption></figure>")
            }
            Block::Fold(rows) => fold(rows),
        };
        self.0.iter().map(block).collect::<Vec<_>>().join("\n")
    }

    pub fn html(&self, title: &str) -> String {
        let title = escape(&one_line(title));
        let mut body = self.body();
        // The script comes last, since it looks for the folds.
        if self.0.iter().any(|block| matches!(block, Block::Finder(_))) {
            body += &format!("\n<script>{SCRIPT}</script>");
        }
        let chart_style = charts::STYLE;
        // No other script can run, whatever the rows hold.
        let script_hash = base64::prelude::BASE64_STANDARD.encode(Sha256::digest(SCRIPT));
        format!(
            "<!doctype html>\n<html lang=en>\n<head>\n<meta charset=utf-8>\n\
             <meta name=viewport content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'\">\n\
             <title>{title}</title>\n<style>\n{STYLE}{chart_style}</style>\n</head>\n\
             <body>\n<main>\n<h1>{title}</h1>\n{body}\n</main>\n</body>\n</html>\n"
        )
    }
}
