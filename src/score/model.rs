//! A model as the judge: of one reply under a rubric, or of an arm's reply beside the baseline's.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use regex::Regex;
use serde_json::Value;

use super::answer::{Answer, FinalAnswer, Rival, Scorer, answer_text, end_of, no_verdict};
use super::error::Error;
use crate::config::template::render;
use crate::model::{Fields, Flaw, Hash, JudgeNotes, ModelJudge, Row, Score, cell_text, extracted};

const OUR_PROMPT: &str = include_str!("compare.md");

/// Asks the judge, and never the same thing twice.
pub struct ModelScorer {
    judge: ModelJudge,
    extract: Regex,
    /// The offline model gives no verdicts, so a rehearsal takes every reply for a good one.
    is_rehearsal: bool,
    /// By the prompt's hash. A slot is locked while its request is in flight.
    replies: Mutex<HashMap<Hash, Arc<Mutex<Option<String>>>>>,
}

fn message_text(message: &Value) -> String {
    let content = match &message["content"] {
        Value::Array(parts) => Vec::from_iter(
            parts
                .iter()
                .map(|part| cell_text(part.get("text").unwrap_or(&part["type"]))),
        )
        .join("\n"),
        other => cell_text(other),
    };
    let calls = message["tool_calls"].as_array().into_iter().flatten();
    let calls = calls.map(|call| {
        format!(
            "[calls {} with {}]",
            call["function"]["name"],
            cell_text(&call["function"]["arguments"])
        )
    });
    format!(
        "{}: {content}{}",
        cell_text(&message["role"]),
        Vec::from_iter(calls).join("\n")
    )
}

/// A row's columns for a judge or a labeller to read, with a conversation written out.
pub fn row_text(row: &Row) -> String {
    let shown = |(name, cell): (&String, &Value)| {
        let text = match cell.as_array() {
            Some(list) if list.iter().all(|entry| entry.get("role").is_some()) => {
                Vec::from_iter(list.iter().map(message_text)).join("\n\n")
            }
            _ => cell_text(cell),
        };
        let is_id = text == row.id.as_str();
        (!text.is_empty() && !is_id).then(|| format!("{name}:\n{text}"))
    };
    Vec::from_iter(row.columns.iter().filter_map(shown)).join("\n\n")
}

/// Keeps a text from closing its tag in our prompt, or from reading as a verdict if the judge quotes it.
fn quoted(text: &str) -> Value {
    static MARKS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [r"(?i)(verdict)[\s*_`]*:", r"(?i)<(/?(?:input|reply_[ab]))>"]
            .map(|text| Regex::new(text).expect("a valid pattern"))
    });
    let [verdict, tag] = &*MARKS;
    tag.replace_all(&verdict.replace_all(text, "$1 -"), "[$1]")
        .into()
}

impl ModelScorer {
    pub fn new(judge: ModelJudge, is_rehearsal: bool) -> Result<Self, Error> {
        Ok(Self {
            extract: Regex::new(&judge.extract)?,
            judge,
            is_rehearsal,
            replies: Mutex::default(),
        })
    }

    fn slot(&self, prompt: Hash) -> Arc<Mutex<Option<String>>> {
        let mut replies = self.replies.lock();
        replies.entry(prompt).or_default().clone()
    }

    /// The verdict in lower case, which is empty if there is none. The reply goes into `notes`.
    fn verdict(
        &self,
        answer: &Answer,
        view: &Fields,
        notes: &mut JudgeNotes,
    ) -> Result<String, String> {
        let template = self.judge.prompt.as_deref().unwrap_or(OUR_PROMPT);
        let prompt = render(
            template
                .strip_suffix('\n')
                .filter(|_| !template.contains('{'))
                .unwrap_or(template),
            view,
        )
        .map_err(|why| format!("the judge's prompt cannot be filled in: {why}"))?;
        let key = Hash::of(&prompt);
        let slot = self.slot(key);
        let mut known = slot.lock();
        let reply = match (&*known, answer.models) {
            (Some(reply), _) => reply.clone(),
            (None, Some(admit)) => admit
                .admit(&answer.row.id)
                .ask(&prompt)
                .map_err(|why| format!("the judge's request failed: {why}"))?,
            (None, None) => return Err("the journal has no verdict on this reply".into()),
        };
        let verdict = extracted(&self.extract, "verdict", known.insert(reply.clone()));
        notes.replies.push((key, reply));
        Ok(verdict.trim().to_lowercase())
    }

    fn by_rubric(&self, answer: &Answer, notes: &mut JudgeNotes) -> Result<Option<f64>, String> {
        let verdict = self.verdict(answer, &answer.view(), notes)?;
        Ok(self
            .judge
            .scores
            .get(&verdict)
            .copied()
            .or(self.is_rehearsal.then_some(1.0)))
    }

    /// 1 if the judge prefers `a`, and -1 if `b`.
    fn preference(
        &self,
        answer: &Answer,
        [a, b]: [&str; 2],
        notes: &mut JudgeNotes,
    ) -> Result<Option<i8>, String> {
        let mut view = Fields::from_iter([("item".to_owned(), answer.row.id.as_str().into())]);
        let texts = match self.judge.prompt {
            Some(_) => {
                view.extend(answer.row.columns.clone());
                [a, b].map(Value::from)
            }
            None => {
                view.insert("input".into(), quoted(&row_text(answer.row)));
                [a, b].map(quoted)
            }
        };
        view.extend(
            ["reply_a", "reply_b"]
                .map(String::from)
                .into_iter()
                .zip(texts),
        );
        Ok(match self.verdict(answer, &view, notes)?.as_str() {
            "a" => Some(1),
            "b" => Some(-1),
            "tie" => Some(0),
            _ => self.is_rehearsal.then_some(0),
        })
    }

    fn by_comparison(
        &self,
        answer: &Answer,
        ours: &str,
        notes: &mut JudgeNotes,
    ) -> Result<Option<f64>, String> {
        let theirs = match answer.rival {
            Rival::None => return Ok(Some(ModelJudge::TIE)),
            Rival::Baseline(None) => {
                return Err("the baseline has no reply to compare it with".into());
            }
            Rival::Baseline(Some(FinalAnswer::Failed)) => return Ok(Some(1.0)),
            Rival::Baseline(Some(FinalAnswer::Text(theirs))) if theirs == ours => {
                return Ok(Some(ModelJudge::TIE));
            }
            Rival::Baseline(Some(FinalAnswer::Text(theirs))) => theirs,
        };
        let as_second = self.preference(answer, [theirs, ours], notes)?;
        let as_first = self.preference(answer, [ours, theirs], notes)?;
        let Some((as_first, as_second)) = as_first.zip(as_second) else {
            return Ok(None);
        };
        notes.order_mattered = as_first != -as_second;
        let preference = if notes.order_mattered { 0 } else { as_first };
        Ok(Some(ModelJudge::TIE * f64::from(1 + preference)))
    }
}

impl Scorer for ModelScorer {
    fn score(&self, answer: &Answer) -> Result<Score, Error> {
        let text = answer_text(answer.state, answer.field);
        let mut notes = JudgeNotes {
            length: text.chars().count() as u64,
            ..JudgeNotes::default()
        };
        let value = match self.judge.is_pairwise {
            true => self.by_comparison(answer, &text, &mut notes),
            false => self.by_rubric(answer, &mut notes),
        };
        let score = match value {
            Ok(Some(value)) => answer.scored(value),
            Ok(None) => {
                let last = notes.replies.last().map_or("", |(_, reply)| reply);
                let why = format!(
                    "`[judge] extract` finds no known verdict in {:?}",
                    end_of(&last.into())
                );
                Score {
                    flaw: Some(Flaw::UnreadableVerdict),
                    ..no_verdict(why)
                }
            }
            Err(why) => no_verdict(why),
        };
        Ok(Score {
            judge: Some(Box::new(notes)),
            ..score
        })
    }

    fn score_failure(&self, why: &str, rival: Rival) -> Score {
        let value = match rival {
            _ if !self.judge.is_pairwise => Some(0.0),
            Rival::None | Rival::Baseline(Some(FinalAnswer::Failed)) => Some(ModelJudge::TIE),
            Rival::Baseline(theirs) => theirs.map(|_| 0.0),
        };
        Score {
            value,
            ..no_verdict(format!("failed: {why}"))
        }
    }

    fn remember(&self, score: &Score) {
        for (prompt, reply) in score.judge.iter().flat_map(|notes| &notes.replies) {
            *self.slot(*prompt).lock() = Some(reply.clone());
        }
    }
}
