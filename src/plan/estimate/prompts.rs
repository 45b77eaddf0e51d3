//! What an item would cost by its prompts alone: from the shortest route with short replies to the
//! longest with replies at their limit.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::amount::{Amount, Range};
use crate::config::template::render;
use crate::graph::arm::{Ask, Exit, Graph, Question, Work};
use crate::llm::endpoint::Endpoint;
use crate::llm::price::{Prices, Served};
use crate::llm::tape::each_recording;
use crate::model::{
    AgentSettings, Buckets, Fields, Hash, Model, Row, Settings, StoredArm, Terms, cell_text,
};
use crate::score::row_text;

/// Assumed: a reply's tokens where it has no limit of its own, and how fast a model writes them.
const REPLY_TOKENS: Range = [1.0, 200.0, 4096.0];
const TOKENS_PER_SECOND: Range = [200.0, 60.0, 20.0];
const FIRST_TOKEN_SECONDS: f64 = 0.5;
/// What a chat template adds, and the length of our own prompt for a judge.
const FRAME_TOKENS: f64 = 8.0;
const JUDGE_PROMPT_TOKENS: f64 = 130.0;
/// Of a longer text, the rest is taken to be as dense.
const COUNTED_BYTES: usize = 4096;

/// Prices the requests of a sample of the rows.
pub struct Prompts<'a> {
    settings: &'a Settings,
    rows: Vec<&'a Row>,
    prices: Prices,
    /// By model, repeat and last message.
    recorded: HashSet<Hash>,
}

fn tokens(text: &str) -> f64 {
    let counted = &text[..text.floor_char_boundary(COUNTED_BYTES)];
    tiktoken_rs::o200k_base_singleton()
        .encode_ordinary(counted)
        .len() as f64
        * text.len() as f64
        / counted.len().max(1) as f64
}

fn key(model: &str, repeat: u32, last_message: &str) -> Hash {
    Hash::of_parts([model, &repeat.to_string(), last_message.trim()])
}

/// All that an `ask` node sends, and its last message. What an earlier node would set is left out.
fn texts(ask: &Ask, view: &Fields) -> (String, String) {
    let row = || Vec::from_iter(view.values().map(cell_text)).join("\n");
    let templates = ask
        .templates()
        .map(|source| render(&source.text, view).unwrap_or_else(|_| source.text.clone() + &row()));
    let cells = ask
        .sent_fields()
        .filter(|(name, _)| ask.images.as_deref() != Some(name))
        .filter_map(|(name, _)| view.get(name));
    let all: Vec<_> = templates.chain(cells.map(cell_text)).collect();
    let last = match &ask.question {
        Question::Prompt(_) => all.get(usize::from(ask.system.is_some())).cloned(),
        Question::Messages(name) => view
            .get(name)
            .and_then(|messages| Some(cell_text(&messages.as_array()?.last()?["content"]))),
    };
    (all.concat(), last.unwrap_or_default())
}

impl<'a> Prompts<'a> {
    pub fn new(settings: &'a Settings, rows: &[&'a Row]) -> Self {
        let mut recorded = HashSet::new();
        for source in &settings.tapes.replay {
            // The plan has read each tape already, and has refused a bad one.
            let _ = each_recording(Path::new(source), |recording| {
                let last = recording
                    .question
                    .messages
                    .last()
                    .map(|message| cell_text(&message["content"]));
                recorded.insert(key(
                    &recording.question.model,
                    recording.place.repeat,
                    &last.unwrap_or_default(),
                ));
            });
        }
        let rows = rows
            .iter()
            .copied()
            .step_by(rows.len().div_ceil(200).max(1))
            .collect();
        Self {
            settings,
            rows,
            prices: Prices::new(settings),
            recorded,
        }
    }

    fn request(&self, agent: &AgentSettings, input: Range, limit: Option<u32>) -> Option<Amount> {
        let Model::Named(provider, model) = &agent.model else {
            return None;
        };
        let endpoint = Endpoint::new(agent, *provider);
        let most = limit
            .or(agent.sampling.max_output_tokens)
            .map_or(REPLY_TOKENS[2], f64::from);
        let output = [REPLY_TOKENS[0], REPLY_TOKENS[1].min(most), most];
        let usd = |end: usize| {
            let buckets = Buckets {
                input: (input[end] + FRAME_TOKENS) as u64,
                output: output[end] as u64,
                ..Buckets::default()
            };
            Some(
                self.prices
                    .charge(Served::at(model, &endpoint), buckets, Terms::default())
                    .cost?
                    .usd(),
            )
        };
        Some(Amount {
            usd: [usd(0)?, usd(1)?, usd(2)?],
            seconds: [0, 1, 2]
                .map(|end| FIRST_TOKEN_SECONDS + output[end] / TOKENS_PER_SECOND[end]),
        })
    }

    fn ask(&self, ask: &Ask, arm: &StoredArm, params: Option<&Fields>) -> Option<Amount> {
        let agent = &self.settings.agents[arm.variant.agent(&ask.agent)];
        let (mut paid, mut input) = (0.0, 0.0);
        for row in &self.rows {
            let mut view = self.settings.rows.as_ref()?.visible(row);
            view.entry("item").or_insert(row.id.as_str().into());
            view.extend(params.map(|params| ("params".to_owned(), params.clone().into())));
            let (all, last) = texts(ask, &view);
            let model = agent.model.name()?;
            let repeats = (1..=self.settings.repeat)
                .filter(|repeat| !self.recorded.contains(&key(model, *repeat, &last)));
            let share = repeats.count() as f64 / f64::from(self.settings.repeat);
            paid += share;
            input += share * tokens(&all);
        }
        if paid == 0.0 {
            return (!self.rows.is_empty()).then(Amount::default);
        }
        let request = self.request(agent, [input / paid; 3], ask.max_output_tokens)?;
        Some(request.times([paid / self.rows.len() as f64; 3]))
    }

    /// From this node to the end. `known` has 0 for a node that is under way, which ends a loop.
    fn route(
        &self,
        graph: &Graph,
        index: usize,
        arm: &StoredArm,
        known: &mut HashMap<usize, Amount>,
    ) -> Option<Amount> {
        if let Some(amount) = known.get(&index) {
            return Some(*amount);
        }
        known.insert(index, Amount::default());
        let node = &graph.nodes[index];
        let of_node = match &node.work {
            Work::Agent { .. } | Work::Program(_) => return None,
            _ if node.each.is_some() => return None,
            Work::Ask(ask) => self.ask(ask, arm, node.params.as_ref())?,
            Work::Graph { graph, .. } => self.arm(graph, arm)?,
            Work::Command(_) | Work::Predict(_) | Work::Sweep | Work::Pass => Amount::default(),
        };
        let ways: Vec<_> = match &node.exit {
            Exit::Next(targets) => vec![targets],
            Exit::Routes(table) => table.rows.iter().map(|row| &row.to).collect(),
        };
        let mut way = |targets: &Vec<usize>| {
            targets.iter().try_fold(Amount::default(), |sum, target| {
                Some(sum.plus(self.route(graph, *target, arm, known)?))
            })
        };
        let ways: Vec<_> = ways
            .into_iter()
            .chain(&node.on_limit)
            .map(&mut way)
            .collect::<Option<_>>()?;
        let either = |one: Range, other: Range| {
            [
                one[0].min(other[0]),
                one[1].midpoint(other[1]),
                one[2].max(other[2]),
            ]
        };
        let rest = ways
            .into_iter()
            .reduce(|one, other| one.zip(other, either))
            .unwrap_or_default();
        let amount = of_node
            .plus(rest)
            .times([1.0, 1.0, node.max_visits.unwrap_or(1).into()]);
        known.insert(index, amount);
        Some(amount)
    }

    /// `None` where a program or an agent decides what is asked, or a model has no price.
    pub fn arm(&self, graph: &Graph, arm: &StoredArm) -> Option<Amount> {
        self.route(graph, graph.start, arm, &mut HashMap::new())
    }

    /// Equal replies need no verdict of their own, so the low end is that of a single reply.
    pub fn judge(&self) -> Option<Amount> {
        let judge = self.settings.model_judge()?;
        let row = self
            .rows
            .iter()
            .map(|row| tokens(&row_text(row)))
            .sum::<f64>()
            / self.rows.len() as f64;
        let arms = self.settings.arms.len() as f64;
        let (replies, requests) = if judge.is_pairwise {
            (2.0, [0.0, 2.0 * (arms - 1.0), 2.0 * (arms - 1.0)])
        } else {
            (1.0, [1.0, arms, arms])
        };
        let input = REPLY_TOKENS.map(|reply| {
            judge.prompt.as_deref().map_or(JUDGE_PROMPT_TOKENS, tokens) + row + replies * reply
        });
        Some(
            self.request(self.settings.judge.agent.as_ref()?, input, None)?
                .times(requests),
        )
    }
}
