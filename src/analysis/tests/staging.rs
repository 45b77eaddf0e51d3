//! Journals made in memory. Only this file spells out the model's types in full, so a new field
//! gets its plain value here and nowhere else.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::analysis::stats::method::Method;
use crate::analysis::{Confidence, Record, Summary, Trial, summarise};

use crate::model::*;
use crate::store::RunFolder;

pub const FIRST: TrialId = TrialId {
    repeat: 1,
    cap: 1,
    arm: 0,
    round: 0,
};

pub fn seconds(seconds: f64) -> Micros {
    Micros((seconds * 1e6).round() as u64)
}

/// With none of the safeguards.
pub fn plain_method() -> Method<'static> {
    Method {
        needs_labels: false,
        confidence: Confidence::SINGLE,
        groups: None,
        margin: Some(0.05),
        allows_for_tail: false,
    }
}

pub fn path(name: &str) -> RelPath {
    RelPath::walked(name)
}

/// The arms `base` and `arm` at cap 1, with a checker that finds `a` and `b` dirty and `c` clean.
pub fn header() -> Header {
    let arm = |name: &str| StoredArm {
        variant: Default::default(),
        is_for_tasks: false,
        name: name.into(),
        source: ArmSource::Program("true".into()),
    };
    let checker = CheckerSettings {
        run: vec!["check".into()],
        format: CheckerFormat::ExitCode,
        version: Vec::new(),
        parse: Vec::new(),
        suppression: None,
        blanket: None,
        comment: "#".into(),
        config_files: Vec::new(),
        timeout: seconds(1.0),
    };
    let settings = Settings {
        rounds: None,
        item_shards: None,
        arms: vec![arm("base"), arm("arm")],
        caps: vec![1],
        repeat: 1,
        timeout: None,
        corpus: CorpusSettings::default(),
        judge: JudgeSettings {
            checker: Some(checker),
            behaviour: None,
            behaviour_timeout: seconds(1.0),
            allow_suppressions: false,
            may_change: Vec::new(),
            cost_only: false,
            margin: None,
            agent: None,
        },
        agents: BTreeMap::new(),
        prices: BTreeMap::new(),
        offline: OfflineSettings {
            latency: Micros(0),
            tokens_per_second: 0,
            price_as: None,
        },
        patience: None,
        rows: None,
        tapes: TapeSettings::default(),
        limits: BTreeMap::new(),
    };
    let items = [("a", 1), ("b", 1), ("c", 0)];
    Header {
        format: crate::store::FORMAT,
        routebench: "0.0.0".into(),
        settings,
        shard: None,
        budget: Budget::default(),
        fingerprint: Hash::of(""),
        items: items
            .map(|(item, count)| (ItemId::new(item), Some(count)))
            .into(),
        seed_check: Micros(0),
        seed_behaviour: None,
        tools: BTreeMap::new(),
        cwd: None,
        origin: None,
        blind_check: false,
        held_back: BTreeMap::new(),
        sandbox: Default::default(),
        priced_at: None,
        rows: None,
        job: None,
        tasks: None,
        earlier_comparisons: Vec::new(),
        scoring_rules: 0,
        experiment_hash: None,
    }
}

pub fn row(number: usize) -> ItemId {
    ItemId::new(&format!("{number:03}"))
}

/// Rows with these cells, of which there may be a thousand.
pub fn rows(cells: impl IntoIterator<Item = Value>) -> Vec<Row> {
    let row = |(number, cells): (usize, Value)| Row {
        id: row(number),
        columns: cells.as_object().unwrap().clone(),
    };
    cells.into_iter().enumerate().map(row).collect()
}

/// Gives the header so many arms: `base`, `arm`, `arm2` and on.
pub fn with_arms(mut header: Header, arms: usize) -> Header {
    for index in 2..arms {
        let mut arm = header.settings.arms[1].clone();
        arm.name = format!("arm{index}");
        header.settings.arms.push(arm);
    }
    header
}

/// The same arms on so many rows, with no checker.
pub fn header_of_rows(rows: usize) -> Header {
    let mut header = header();
    header.items = (0..rows).map(|number| (row(number), None)).collect();
    header.settings.judge.checker = None;
    header.settings.rows = Some(RowSettings::default());
    header.rows = Some(StoredRows {
        object: Hash::of(""),
        fingerprint: Hash::of(""),
    });
    header
}

pub fn agent() -> AgentSettings {
    AgentSettings {
        kind: AgentKind::Builtin,
        model: Model::Own,
        base_urls: BTreeMap::new(),
        login: false,
        max_turns: 1,
        max_output_tokens: None,
        key_envs: BTreeMap::new(),
        vendor: None,
        rehearses: None,
        api: None,
        pass_env: Vec::new(),
        shell: false,
        sampling: Sampling::default(),
    }
}

pub fn session(id: &str) -> Event {
    let host = Host {
        os: "linux".into(),
        arch: "x86_64".into(),
        cores: 1,
    };
    Event::Session(Session {
        id: id.into(),
        started: jiff::Timestamp::UNIX_EPOCH,
        host,
        budget: Budget::default(),
        superseded: Vec::new(),
        confinement: None,
    })
}

pub fn behaviour(passed: bool) -> Behaviour {
    Behaviour {
        passed,
        output: String::new(),
    }
}

/// An agent's run on `a`, between these seconds.
pub fn node(name: &str, start: f64, end: f64) -> NodeRun {
    NodeRun {
        trial: FIRST,
        attempt: 0,
        key: TaskKey {
            item: Some(ItemId::new("a")),
            node: name.into(),
            step: vec![1, 0, 0],
        },
        kind: NodeKind::Agent,
        read_only: false,
        ready: seconds(start),
        start: seconds(start),
        end: seconds(end),
        cpu: Micros(0),
        outcome: Outcome::Done(Written::default()),
        detail: None,
    }
}

/// Input tokens of the model `m`, at $0.001 each as billed and $0.002 uncached.
pub fn charge(input: u64) -> Charge {
    Charge {
        model: "m".into(),
        buckets: Buckets {
            input,
            ..Buckets::default()
        },
        rates: None,
        cost: Some(Money::from_usd(0.001).times(input)),
        cost_uncached: Some(Money::from_usd(0.002).times(input)),
        terms: Terms::default(),
        unpriced: Vec::new(),
    }
}

/// A request that began with its trial, and was answered at once.
pub fn request(metering: Metering, charges: Vec<Charge>) -> Request {
    let start = RequestStart {
        id: 0,
        trial: FIRST,
        attempt: 0,
        node: String::new(),
        item: None,
        labels: None,
        api: Some(Api::Chat),
        model: None,
        rehearses: None,
        vendor: None,
        start: Micros(0),
        replayed: None,
        held: Micros(0),
        max_output: None,
        shared_prefix: None,
    };
    let end = RequestEnd {
        id: 0,
        status: Some(200),
        first_byte: None,
        duration: Micros(0),
        metering,
        raw_usage: None,
        charges,
        mismatch: None,
        error: None,
        own_fault: false,
        allowances: Vec::new(),
        busy: None,
        taped: None,
        stop: None,
    };
    Request {
        session: 0,
        start,
        end: Some(end),
        owner: None,
        inherited_discount: None,
    }
}

/// A request of 2,000 tokens at $0.001, of which so many are read from a cache at a tenth of that.
pub fn reading(cached: u64, share: f64, is_longer_elsewhere: bool) -> Request {
    let [input, cache_read] = [0.001, 0.0001].map(Money::from_usd);
    let mut charge = charge(2000 - cached);
    charge.buckets.cache_read = cached;
    charge.cost = Some(input.times(2000 - cached) + cache_read.times(cached));
    charge.rates = Some(Rates {
        input,
        cache_read: Some(cache_read),
        cache_write: Some(input.scaled(1.25)),
        ..Rates::default()
    });
    let mut request = request(Metering::Complete, vec![charge]);
    request.start.shared_prefix = Some(SharedPrefix {
        share,
        is_longer_elsewhere,
    });
    request
}

pub fn billed(input: u64) -> Request {
    request(Metering::Complete, vec![charge(input)])
}

pub fn replayed(mut request: Request) -> Request {
    request.start.replayed = Some(Replayed {
        source: 0,
        recording: Hash::of(""),
        latency: None,
    });
    request
}

/// A request that the provider failed after so many seconds.
pub fn outage(duration: f64) -> Request {
    let mut request = request(Metering::Unbilled, Vec::new());
    let end = request.end.as_mut().unwrap();
    end.status = Some(503);
    end.error = Some("overloaded".into());
    end.duration = seconds(duration);
    request
}

/// A trial that has no place in a journal yet.
pub struct Draft {
    trial: TrialRecord,
    /// Each with the index of the node run that made it.
    requests: Vec<(usize, Request)>,
}

impl Draft {
    /// Finished and verified in ten seconds, with no node run.
    pub fn idle() -> Self {
        let end = TrialEnd {
            trial: FIRST,
            wall: seconds(10.0),
            slept: Micros(0),
            failed: Vec::new(),
            halted: Vec::new(),
            changes: Vec::new(),
            verdict: Verdict {
                verified: Some(true),
                items: Some(BTreeMap::new()),
                ..Verdict::default()
            },
        };
        let trial = TrialRecord {
            id: FIRST,
            session: 0,
            first_session: 0,
            resumed: false,
            nodes: Vec::new(),
            carried_over: 0,
            requests: Vec::new(),
            routes: Vec::new(),
            leftovers: Vec::new(),
            to_redo: Vec::new(),
            final_states: BTreeMap::new(),
            scores: BTreeMap::new(),
            end: Some(end),
        };
        Self {
            trial,
            requests: Vec::new(),
        }
    }

    /// One call of ten seconds, with one request of so many tokens.
    pub fn costing(tokens: u64) -> Self {
        Self::idle().run(node("fix", 0.0, 10.0), [billed(tokens)])
    }

    /// One call for each row, with the tokens that it takes and the score that it gets.
    pub fn of_rows(marks: &[(u64, f64)]) -> Self {
        Self::of_requests(marks.iter().map(|&(tokens, score)| (billed(tokens), score)))
    }

    /// The same with each row's request.
    pub fn of_requests(marks: impl IntoIterator<Item = (Request, f64)>) -> Self {
        let mut draft = Self::idle().ending(|end| end.verdict = Verdict::default());
        for (number, (request, score)) in marks.into_iter().enumerate() {
            let mut run = node("ask", 0.0, 1.0);
            run.key.item = Some(row(number));
            draft = draft.run(run, [request]);
            let score = Score {
                value: Some(score),
                ..Score::default()
            };
            draft.trial.scores.insert(row(number), score);
            draft
                .trial
                .final_states
                .insert(row(number), FinalState::Done(Written::default()));
        }
        draft
    }

    pub fn run(mut self, node: NodeRun, requests: impl IntoIterator<Item = Request>) -> Self {
        let index = self.trial.nodes.len();
        self.trial.nodes.push(node);
        let owned = requests.into_iter().map(|request| (index, request));
        self.requests.extend(owned);
        self
    }

    /// The node run at this index sends nothing through the meter.
    pub fn without_requests_of(mut self, index: usize) -> Self {
        self.requests.retain(|(owner, _)| *owner != index);
        self
    }

    pub fn with(mut self, edit: impl FnOnce(&mut TrialRecord)) -> Self {
        edit(&mut self.trial);
        self
    }

    pub fn ending(self, edit: impl FnOnce(&mut TrialEnd)) -> Self {
        self.with(|trial| edit(trial.end.as_mut().unwrap()))
    }

    /// The item ends with this content and this grade.
    pub fn leaving(self, item: &str, content: &str, grade: Grade) -> Self {
        let change = Change {
            path: path(item),
            before: None,
            after: Some(Entry {
                kind: FileKind::File,
                hash: Hash::of(content),
            }),
        };
        let verdict = ItemVerdict {
            grade,
            findings: None,
            reason: None,
        };
        self.ending(|end| {
            end.changes.push(change);
            let items = end.verdict.items.as_mut().unwrap();
            items.insert(path(item), verdict);
        })
    }

    /// A further node of this kind gives the field `answer`, for an item or for the corpus.
    pub fn answering(mut self, kind: NodeKind, item: Option<&str>, answer: &str) -> Self {
        let mut run = node("answer", 0.0, 0.0);
        run.kind = kind;
        run.key.item = item.map(ItemId::new);
        let fields = [("answer".to_owned(), Value::from(answer))];
        let written = Written::from(Fields::from_iter(fields));
        if let Some(state) =
            item.and_then(|item| self.trial.final_states.get_mut(&ItemId::new(item)))
        {
            *state = FinalState::Done(written.clone());
        }
        run.outcome = Outcome::Done(written);
        self.run(run, [])
    }

    /// The events that a run would have journalled for it, as this trial.
    pub fn events(self, trial: TrialId) -> Vec<Event> {
        let attempt =
            |node: usize| u64::from(trial.round) * 1000 + trial.arm as u64 * 100 + node as u64;
        let mut events = vec![Event::TrialStart(TrialStart { trial })];
        for (node, request) in self.requests {
            let id = attempt(node);
            events.push(Event::RequestStart(RequestStart {
                id,
                attempt: id,
                trial,
                ..request.start
            }));
            events.extend(
                request
                    .end
                    .map(|end| Event::RequestEnd(RequestEnd { id, ..end })),
            );
        }
        for (node, run) in self.trial.nodes.into_iter().enumerate() {
            events.push(Event::Node(NodeRun {
                trial,
                attempt: attempt(node),
                ..run
            }));
        }
        for (item, state) in self.trial.final_states {
            events.push(Event::ItemEnd(ItemEnd { trial, item, state }));
        }
        events.push(Event::Scores(Scores {
            trial,
            scores: self.trial.scores,
        }));
        events.extend(
            self.trial
                .end
                .map(|end| Event::TrialEnd(TrialEnd { trial, ..end })),
        );
        events
    }

    pub fn figures(self) -> Trial {
        let record = record(header(), [vec![self]]);
        Trial::new(&record, &record.results.trials[0])
    }
}

/// Solves every row for 100 tokens.
pub fn expensive(rows: usize) -> Draft {
    Draft::of_rows(&vec![(100, 1.0); rows])
}

/// Takes 10 tokens a row, and gets the first so many wrong.
pub fn cheap(lost: usize, rows: usize) -> Draft {
    let mut marks = vec![(10, 1.0); rows];
    marks[..lost].fill((10, 0.0));
    Draft::of_rows(&marks)
}

pub fn record(header: Header, blocks: impl IntoIterator<Item = Vec<Draft>>) -> Record {
    record_of(journal(header, blocks), Vec::new())
}

pub fn record_of(journal: Journal, rows: Vec<Row>) -> Record {
    Record::new(RunFolder::at("nowhere"), journal, rows).unwrap()
}

/// Each block holds its trials by cap and then by arm, and may stop short.
pub fn journal(mut header: Header, blocks: impl IntoIterator<Item = Vec<Draft>>) -> Journal {
    let mut trials = Vec::new();
    let mut requests = Vec::new();
    let arms = header.settings.arms.len();
    for (block, repeat) in blocks.into_iter().zip(1..) {
        header.settings.repeat = repeat;
        for (index, mut draft) in block.into_iter().enumerate() {
            draft.trial.id = TrialId {
                repeat,
                cap: header.settings.caps[index / arms],
                arm: index % arms,
                round: 0,
            };
            for (node, mut request) in draft.requests {
                request.owner = Some((trials.len(), node));
                request.start.trial = draft.trial.id;
                draft.trial.requests.push(requests.len());
                requests.push(request);
            }
            trials.push(draft.trial);
        }
    }
    Journal {
        header,
        sessions: Vec::new(),
        trials,
        requests,
        rounds: Vec::new(),
        stop: None,
        later_prices: BTreeMap::new(),
    }
}

/// Each block is the baseline's trial and the arm's.
pub fn summary(blocks: impl IntoIterator<Item = [Draft; 2]>) -> Summary {
    summarise(&record(header(), blocks.into_iter().map(Vec::from)))
}

/// The same for rows.
pub fn summary_of_rows(blocks: impl IntoIterator<Item = [Draft; 2]>) -> Summary {
    summarise(&record_of_rows(blocks))
}

pub fn record_of_rows(blocks: impl IntoIterator<Item = [Draft; 2]>) -> Record {
    let blocks: Vec<_> = blocks.into_iter().map(Vec::from).collect();
    let rows = blocks[0][0].trial.scores.len();
    record(header_of_rows(rows), blocks)
}
