//! Our own terms. A finished report is searched for them, and each is explained at the end of the
//! section in which it first appears, so that no new sentence can bring one in unexplained.

use std::collections::BTreeSet;

use crate::report::formats::document::{Block, Document, Span, spans};

/// The words that call for an explanation, in the singular, and that explanation.
type Term = (&'static [&'static str], &'static str);

#[rustfmt::skip]
const TERMS: &[Term] = &[
    (&["arm"], "An arm is one way of doing the job."),
    (&["baseline"], "The baseline is the arm that the others are held against."),
    (&["variant"], "A variant is an arm with one choice of settings."),
    (&["item"], "An item is one row, task or file of the job."),
    (&["score"], "The score is the share of the job that was done right."),
    (&["margin"], "The margin is the loss of score that still counts as good enough."),
    (&["frontier"], "The frontier is the arms that no other beats on both cost and score."),
    (&["hold-out"], "The hold-out is the rows that a search sets aside until it has chosen."),
    (&["race"], "In a search's race, variants drop out as they fall behind."),
(&["verified", "verification"], "Verified means that the result passed every check."),
    (&["not comparable"], "Not comparable means that one is not shown to do as well as the other, or that a bill has gaps."),
    (&["trade"], "A trade is a saving that is paid for in quality."),
    (&["no spread"], "No spread means that the figure did not vary enough to give an interval."),
    (&["repeat"], "A repeat runs the whole job again."),
    (&["trial"], "A trial is one arm doing the whole job once."),
    (&["node"], "A node is one step of an arm."),
    (&["route"], "A route is the nodes that an item passed through."),
    (&["router"], "A router is a node that decides where an item goes next."),
    (&["call"], "A call is one run of a node that uses a model, and may make many requests."),
    (&["cap", "slot"], "The cap is how many nodes may run at once, each in a slot."),
    (&["wall clock"], "Wall clock is the time from start to finish."),
    (&["critical path"], "The critical path is the chain of nodes that set the wall clock."),
    (&["p50", "p95"], "A time such as p95 is the one that 95% of the cases stay within."),
    (&["adjusted"], "Adjusted cost is the bill without the discount for a cache that another trial had filled."),
    (&["uncached"], "Uncached cost is the cost without the provider's discount for caching."),
    (&["finding"], "A finding is a problem that the job's checker reports in a file."),
    (&["dirty", "clean"], "A file is dirty if it has findings, and clean if it never had any."),
    (&["suppressed"], "Suppressed means that a finding was silenced, and not fixed."),
    (&["stray"], "A stray change is one to a file that the job does not let change."),
    (&["behaviour check"], "The behaviour check is your own command that tests the result."),
    (&["seed"], "The seed is the job's files before any change."),
    (&["meter", "unmetered"], "The meter is routebench's proxy, which counts what each request uses."),
    (&["offline"], "The offline model is routebench's own script, which stands in for a real one."),
    (&["sweep"], "A sweep runs the checker over all files, with no model."),
    (&["barrier", "pipeline"], "With a barrier all items finish a node before any goes on, and in a pipeline each goes on alone."),
    (&["shard"], "A shard is the part of a run that one machine makes."),
];

/// The indices in `TERMS` of those that a text uses.
fn terms_in(text: &str) -> BTreeSet<usize> {
    let text = text.to_lowercase();
    // A name such as `my-arm.toml` or `a/node` is the user's, and no term.
    let words = text.split([' ', '(', ')', '"']);
    let words = words.map(|word| {
        word.trim_end_matches(['.', ',', ':', ';'])
            .trim_end_matches("'s")
    });
    let text = format!(" {} ", Vec::from_iter(words).join(" "));
    let is_used =
        |word: &&str| text.contains(&format!(" {word} ")) || text.contains(&format!(" {word}s "));
    let places = 0..TERMS.len();
    places
        .filter(|place| TERMS[*place].0.iter().any(is_used))
        .collect()
}

/// A block's own words. Of a fold, only the title is seen at first.
fn text_of(block: &Block) -> String {
    let prose = |text: &str| -> String {
        let plain = spans(text).into_iter().map(|span| match span {
            Span::Plain(text) => text,
            Span::Code(_) => " ",
        });
        plain.collect()
    };
    match block {
        Block::Lead(text)
        | Block::Notice(text)
        | Block::Heading(text)
        | Block::Paragraph(text)
        | Block::Note(text)
        | Block::Chart { caption: text, .. } => prose(text),
        Block::List(items) => prose(&items.join(" ")),
        Block::Table(table) => table.rows.concat().join(" "),
        Block::Fold(fold) => fold.title.clone(),
        Block::Code { .. } | Block::Finder(_) => String::new(),
    }
}

/// Explains the terms that are not yet known, and those that their explanations use.
fn explanation(text: &str, known: &mut BTreeSet<usize>) -> Option<Block> {
    let mut fresh = BTreeSet::new();
    let mut waiting = terms_in(text);
    while let Some(place) = waiting.pop_first() {
        if known.insert(place) {
            fresh.insert(place);
            waiting.extend(terms_in(TERMS[place].1));
        }
    }
    let sentences: Vec<_> = fresh.into_iter().map(|place| TERMS[place].1).collect();
    (!sentences.is_empty()).then(|| Block::Note(sentences.join(" ")))
}

/// `folds` says that a fold may stay shut, so that what it explains does not count outside it.
pub fn explain(doc: &mut Document, folds: bool) {
    explain_within(doc, &mut BTreeSet::new(), folds, true);
}

fn explain_within(doc: &mut Document, known: &mut BTreeSet<usize>, folds: bool, is_top: bool) {
    let mut unexplained = String::new();
    for mut block in std::mem::take(&mut doc.0) {
        let is_first = matches!(doc.0.last(), None | Some(Block::Heading(_)));
        if !is_first && matches!(block, Block::Heading(_) | Block::Fold(_)) {
            doc.0
                .extend(explanation(&std::mem::take(&mut unexplained), known));
        }
        let text = text_of(&block);
        match &mut block {
            // A fold within a fold holds an item, whose words are the user's.
            Block::Fold(_) if !is_top => {}
            Block::Fold(fold) => {
                unexplained += &format!(" {text}");
                doc.0
                    .extend(explanation(&std::mem::take(&mut unexplained), known));
                let mut inside = known.clone();
                explain_within(&mut fold.inner, &mut inside, folds, false);
                if !folds {
                    *known = inside;
                }
            }
            _ => unexplained += &format!(" {text}"),
        }
        doc.0.push(block);
    }
    doc.0.extend(explanation(&unexplained, known));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_is_explained_once_with_the_terms_that_its_explanation_needs() {
        let mut doc = Document::default();
        doc.paragraph("Two trials of my-cap.toml, with `--repeat 2`.");
        doc.heading("More");
        doc.paragraph("The arm's trial.");
        explain(&mut doc, false);
        assert_eq!(
            Vec::from_iter(doc.terminal().split_whitespace()).join(" "),
            "Two trials of my-cap.toml, with `--repeat 2`. An arm is one way of doing the job. \
             A trial is one arm doing the whole job once. == More The arm's trial."
        );
    }
}
