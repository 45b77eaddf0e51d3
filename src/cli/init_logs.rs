//! `routebench init --logs`: an experiment on one step of a logged app.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::exit::invalid;
use super::init_rows::Starter;
use crate::analysis::profile::{Requests, Sample};
use crate::config::nearest;
use crate::error::Error;
use crate::job::logs::Message;
use crate::llm::endpoint::Vendor;
use crate::llm::price::Prices;
use crate::llm::price::discounts::{maker, smaller_model};
use crate::llm::protocol::fault_in_messages;
use crate::model::Provider;
use crate::report::words::plural;

/// Enough to decide at a margin of two points.
const MOST_ROWS: usize = 5000;
/// A reply of no more words is a label or a short answer.
const SHORT_WORDS: usize = 5;
/// Agreement scores a step if this share of its replies are short, JSON or tool calls.
const MOSTLY: f64 = 0.9;

/// Which step of which logs.
#[derive(clap::Args)]
pub struct Logs {
    /// Write them for one step of an app, from these logs
    #[arg(long, value_name = "LOG", num_args = 1.., conflicts_with_all = ["rows", "demo", "demo_logs"])]
    pub logs: Vec<PathBuf>,
    /// The step, as `routebench profile` names it
    #[arg(long, value_name = "NAME", requires = "logs")]
    step: Option<String>,
    /// The model of the requests for which the log names none
    #[arg(long, value_name = "NAME", requires = "logs")]
    model: Option<String>,
    /// Pay to ask the logged model again, to learn how often it agrees with itself
    #[arg(long, requires = "logs")]
    ask_again: bool,
}

/// A request that can be sent again.
struct Case<'a> {
    sample: &'a Sample<'a>,
    messages: Value,
    reply: &'a Message,
}

impl<'a> Case<'a> {
    fn new(sample: &'a Sample) -> Option<Self> {
        let messages = sample
            .exchange
            .messages
            .iter()
            .map(Message::to_chat)
            .collect();
        let reply = sample
            .exchange
            .reply
            .as_ref()
            .filter(|reply| !reply.text.trim().is_empty() || !reply.calls.is_empty())?;
        (sample.usage.is_some_and(|usage| !usage.is_partial)
            && fault_in_messages(&messages).is_none())
        .then_some(Self {
            sample,
            messages,
            reply,
        })
    }

    fn is_comparable(&self) -> bool {
        let text = &self.reply.text;
        let is_short = text.split_whitespace().count() <= SHORT_WORDS
            && text.chars().count() <= 10 * SHORT_WORDS;
        !self.reply.calls.is_empty() || is_short || serde_json::from_str::<Value>(text).is_ok()
    }

    /// A judge reads every column, so the logged reply is there only where agreement scores.
    fn row(&self, id: &str, shows_reply: bool) -> Value {
        let trace = self
            .sample
            .trace
            .map_or(id.to_owned(), |trace| format!("trace-{trace:x}"));
        let mut row = json!({ "id": id, "trace": trace, "messages": self.messages, "tools": self.sample.exchange.tools });
        if shows_reply {
            let calls = self
                .reply
                .calls
                .iter()
                .map(|call| json!({ "name": call.name, "arguments": call.arguments }));
            row["logged"] =
                json!({ "reply": self.reply.text, "tool_calls": Value::from_iter(calls) });
        }
        row
    }

    fn recording(&self, id: &str, model: &str) -> Value {
        let buckets = self.sample.usage.unwrap_or_default().buckets;
        json!({
            "model": model,
            "item": id,
            "messages": self.messages,
            "tools": self.sample.exchange.tools,
            "text": self.reply.text,
            "tool_calls": self.reply.to_chat()["tool_calls"],
            "input_tokens": buckets.all_input(),
            "cache_read_tokens": buckets.cache_read,
            "cache_write_tokens": buckets.cache_write,
            "output_tokens": buckets.output,
            "latency_s": self.sample.latency_s,
        })
    }
}

/// The provider and the name that it knows. Any other model is taken to speak OpenAI's Chat.
fn addressed(model: &str) -> (&str, &str) {
    let is_provider =
        |(name, _): &(&str, &str)| Provider::named(name).is_some() || Vendor::named(name).is_some();
    model
        .split_once('/')
        .filter(is_provider)
        .unwrap_or_else(|| match maker(model) {
            Some(provider) => (provider.name(), model.rsplit('/').next().unwrap_or(model)),
            None => (Provider::Openai.name(), model),
        })
}

fn arm(agent: &str) -> String {
    format!(
        "start = \"ask\"\n\n[nodes.ask]\nkind = \"ask\"\nagent = \"{agent}\"\nmessages = \"messages\"\ntools = \"tools\"\n"
    )
}

impl Logs {
    fn step(&self, requests: &Requests) -> Result<(String, u64), Error> {
        let profile = requests.profile(Prices::with_custom(BTreeMap::new()));
        let names = profile.steps.iter().map(|step| step.name.as_str());
        let found = match (&self.step, &profile.steps[..]) {
            (Some(name), steps) => {
                steps
                    .iter()
                    .find(|step| step.name == *name)
                    .ok_or_else(|| {
                        invalid(format!(
                            "the log has no step {name:?}; {}",
                            nearest(name, names)
                        ))
                    })?
            }
            (None, [only]) => only,
            (None, _) => {
                return Err(invalid(format!(
                    "choose a step with --step: {}",
                    crate::report::words::few_of(names, 20)
                )));
            }
        };
        Ok((found.name.clone(), found.bill.requests))
    }

    fn experiment(&self, step: &str, model: &str, cases: &[Case], by_agreement: bool) -> String {
        let quoted = |text: &str| toml::Value::from(text).to_string();
        let (provider, name) = addressed(model);
        let logged = quoted(&format!("{provider}/{name}"));
        let small =
            smaller_model(name).map_or("offline".into(), |small| format!("{provider}/{small}"));
        let replay = match self.ask_again {
            true => {
                "# The logged model is asked again, so its own agreement with the log is the baseline."
            }
            false => {
                "# The baseline's replies come from the log, and cost nothing. All others are paid for.\n\
                      replay = [\"logged.jsonl\"]\non_miss = \"live\""
            }
        };
        let is_estimate = !self.ask_again
            && cases
                .iter()
                .any(|case| case.sample.usage.is_some_and(|usage| usage.is_estimate));
        let judge = match by_agreement {
            true => "# Agreement with the logged reply, which need not have been right.\nagree_with = \"logged\"".into(),
            false => format!("# The replies are free text, so a model compares them.\ncompare = true\n\n[agents.judge]\nmodel = {logged}"),
        };
        format!(
            "arms = [\"logged.toml\", \"small.toml\"]\ncaps = [8]\n{replay}\n\n\
             [corpus]\nrows = \"rows.jsonl\"\ngroup = \"trace\"\nlogged_step = {}\n{}\n\
             [judge]\n{judge}\n\n\
             [agents.logged]\nmodel = {logged}\n\n\
             # The model to try, as PROVIDER/NAME.\n[agents.small]\nmodel = {}\n",
            quoted(step),
            if is_estimate {
                "estimated_tokens = true\n"
            } else {
                ""
            },
            quoted(&small),
        )
    }

    pub fn starter(&self, dir: &Path) -> Result<Starter, Error> {
        let requests = Requests::read(&self.logs, self.model.as_deref())?;
        let (step, logged) = self.step(&requests)?;
        let samples = requests.samples(|name| name == step, MOST_ROWS)?;
        let mut by_model = BTreeMap::<_, Vec<_>>::new();
        for case in samples.iter().filter_map(Case::new) {
            by_model.entry(case.sample.model).or_default().push(case);
        }
        let (model, cases) = by_model.into_iter().max_by_key(|(_, cases)| cases.len()).ok_or_else(|| {
            invalid(format!("no request of {step} has its messages, reply and usage in the log. `routebench profile` says what is lacking"))
        })?;
        let model = model.ok_or_else(|| invalid("the log names no model. Give it with --model"))?;
        let by_agreement = cases.iter().filter(|case| case.is_comparable()).count() as f64
            >= MOSTLY * cases.len() as f64;
        let lines = |line: &dyn Fn(&Case, &str) -> Value| {
            let numbered = cases.iter().zip(1..);
            numbered
                .map(|(case, number)| format!("{}\n", line(case, &format!("request-{number}"))))
                .collect::<String>()
        };
        let mut files = vec![
            (
                "experiment.toml",
                self.experiment(&step, model, &cases, by_agreement),
            ),
            ("logged.toml", arm("logged")),
            ("small.toml", arm("small")),
            ("rows.jsonl", lines(&|case, id| case.row(id, by_agreement))),
            (
                "logged.jsonl",
                lines(&|case, id| case.recording(id, addressed(model).1)),
            ),
        ];
        let names: String = files.iter().map(|(name, _)| format!("/{name}\n")).collect();
        files.push((
            ".gitignore",
            format!("# These hold what users wrote, or lead to it.\n/.gitignore\n{names}"),
        ));
        let left_out = match logged - cases.len() as u64 {
            0 => String::new(),
            more => format!(
                "Left out: {} of another model, without whole content or usage, or beyond an even sample of {MOST_ROWS}.\n",
                plural(more, "request")
            ),
        };
        let scoring = if by_agreement {
            "agreement with the log"
        } else {
            "a model that compares the replies"
        };
        Ok(Starter {
            files: files
                .into_iter()
                .map(|(name, text)| (dir.join(name), text.into()))
                .collect(),
            assumed: format!(
                "{} of {step}, scored by {scoring}",
                plural(cases.len(), "row")
            ),
            preview: format!(
                "{left_out}The files hold your users' words, so only you can read them, and git ignores them.\n"
            ),
        })
    }
}
