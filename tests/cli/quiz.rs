//! Rows that say what each model replies to them, so that a test knows every score and bill.

use serde_json::{Value, json};

use crate::bench::Bench;
use crate::upstream::{Reply, Request, Upstream, chat};

/// What one request costs, in dollars.
pub const BIG: f64 = 0.001;
pub const SMALL: f64 = 0.0001;

const PRICES: &str = "[agents.big]\nmodel = 'openai/big'\n[agents.small]\nmodel = 'openai/small'\n\
                      [prices.big]\ninput = 10\noutput = 0\n[prices.small]\ninput = 1\noutput = 0\n";
const ESCALATE: &str = "extract = '(?P<value>\\d+)'\n\
    routes = [{ when = { value = { empty = true } }, to = 'big' }, { to = 'end' }]\n";

fn node(agent: &str) -> String {
    format!("[nodes.{agent}]\nkind = 'ask'\nagent = '{agent}'\nprompt = 'prompt.md'\n")
}

/// `rows.csv` with `id`, `kind`, `big`, `small` and `answer`, from runs of equal rows: how many,
/// and each model's reply. The right answer is always 1, and `kind` is the run's place.
pub fn table(runs: &[(usize, &str, &str)]) -> String {
    let kinds = runs.iter().enumerate();
    let rows = kinds.flat_map(|(kind, run)| std::iter::repeat_n((kind, run), run.0));
    let line = |(id, (kind, (_, big, small))): (usize, (usize, &(_, &str, &str)))| {
        format!("q{id:03},{kind},{big},{small},1\n")
    };
    "id,kind,big,small,answer\n".to_owned() + &rows.enumerate().map(line).collect::<String>()
}

/// Chat, with the part of the prompt that is meant for the model as the reply.
pub fn answer(request: &Request) -> Reply {
    let model = request.body["model"].as_str().unwrap();
    let prompt = request.body["messages"][0]["content"].as_str().unwrap();
    let parts: Vec<_> = prompt.split('|').collect();
    let mut reply = chat(
        model,
        json!({ "prompt_tokens": 100, "completion_tokens": 10 }),
    );
    reply["choices"][0]["message"]["content"] = json!(parts[usize::from(model != "big")]);
    Reply::json(200, &reply)
}

pub struct Quiz {
    pub bench: Bench,
    pub upstream: Upstream,
}

impl Quiz {
    /// With the arms `big`, `small` and `cascade`, of which `e.toml` runs the first two once.
    pub fn new(runs: &[(usize, &str, &str)]) -> Self {
        let bench = Bench::new().env("OPENAI_API_KEY", "sk-made-up-for-tests");
        bench.write("rows.csv", table(runs));
        bench.write("prompt.md", "{{ big }}|{{ small }}|{{ id }}\n");
        for agent in ["big", "small"] {
            bench.write(
                format!("{agent}.toml"),
                format!("start = '{agent}'\n{}", node(agent)),
            );
        }
        let cascade = format!(
            "start = 'small'\n{}{ESCALATE}{}",
            node("small"),
            node("big")
        );
        bench.write("cascade.toml", cascade);
        let head = "arms = ['big.toml', 'small.toml']\nrepeat = 1\ncaps = [8]\n";
        let rest = "[corpus]\nrows = 'rows.csv'\n[judge]\nexpect = 'answer'\n";
        bench.write("e.toml", format!("{head}{PRICES}{rest}"));
        Self {
            bench,
            upstream: Upstream::new(answer),
        }
    }

    /// Replaces some text of `e.toml`.
    #[track_caller]
    pub fn with(self, old: &str, new: &str) -> Self {
        let text = self.bench.read("e.toml");
        assert!(text.contains(old), "{old:?} is not in {text}");
        self.bench.write("e.toml", text.replace(old, new));
        self
    }

    pub fn command(&self, flags: &str) -> String {
        format!("run e.toml --base-url {} {flags}", self.upstream.url)
    }

    /// The summary of a run into `run`.
    #[track_caller]
    pub fn run(&self, code: i32, flags: &str) -> Value {
        self.bench
            .json(code, &self.command(&format!("--out run {flags}")))
    }
}

/// Each item's score in the folder `run`, as its CSV has it.
#[track_caller]
pub fn scores(bench: &Bench) -> Vec<String> {
    let rows = bench.rows("run", "item").into_iter();
    rows.map(|row| row["score"].clone()).collect()
}

#[track_caller]
pub fn near(value: &Value, expected: f64) {
    let value = value.as_f64().unwrap();
    assert!((value - expected).abs() < 1e-6, "{value} is not {expected}");
}
