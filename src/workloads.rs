//! The private parts that `benches/` times. This is no part of the library's interface.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use crate::graph::arm::Arm;
use crate::graph::schedule::Scheduler;
use crate::job::files::{Globs, Manifest};
use crate::llm::meter::transport::{Clients, Live, loopback_client};
use crate::llm::meter::{self, Access, Caller, Ledger, Meter, Setup, Upstream};
use crate::llm::price::Prices;
use crate::model::{Event, ItemId, Outcome, Provider, TrialId, TrialStart, Written};
use crate::store::{RunFolder, Writer};
use crate::{Experiment, Options};

const TRIAL: TrialId = TrialId {
    repeat: 1,
    cap: 16,
    arm: 0,
    round: 0,
};

fn new_journal(dir: &Path) -> Writer {
    RunFolder::at(dir).create().expect("the folder is empty")
}

/// Walks the items through the un-routed arm at cap 16, and counts the node runs.
pub fn scheduler(items: usize) -> impl Fn() -> usize {
    let arm = Arm::load("unrouted", Path::new("")).expect("a built-in arm");
    let done = Outcome::Done(Written::default());
    let items: Vec<_> = (0..items)
        .map(|item| ItemId::new(&format!("{item:06}")))
        .collect();
    move || {
        let mut scheduler =
            Scheduler::new(&arm.graph, &items, arm.schedule, 16).expect("a checked arm");
        let mut runs = 0;
        while let Some(task) = scheduler.next().expect("a checked arm") {
            scheduler.finish(task, &done).expect("a checked arm");
            runs += 1;
        }
        runs
    }
}

/// Hands one line to the kernel.
pub fn journal(dir: &Path) -> impl Fn() {
    let writer = new_journal(dir);
    move || {
        writer
            .write(&Event::TrialStart(TrialStart { trial: TRIAL }))
            .expect("the disk has room")
    }
}

pub fn fingerprint(root: &Path) -> String {
    Manifest::of_corpus(root, &Globs::default(), &[])
        .expect("the tree is readable")
        .fingerprint()
        .to_string()
}

/// Gives `time` a function that makes one request to a loopback server, through the meter or not.
pub fn with_meter(dir: &Path, time: impl FnOnce(&dyn Fn(bool))) {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .expect("a runtime");
    let reply =
        r#"{"model":"gpt-4o","choices":[],"usage":{"prompt_tokens":75,"completion_tokens":31}}"#;
    let router = axum::Router::new().fallback(move |_: String| async move { reply });
    let base = format!(
        "http://{}",
        runtime
            .block_on(meter::serve(router))
            .expect("a loopback port")
    );
    let setup = Setup {
        tapes: crate::llm::meter::Tapes {
            recorder: Some(crate::llm::tape::Recorder::new(dir.join("tape.jsonl"))),
            ..Default::default()
        },
        journal: Arc::new(new_journal(dir)),
        keys: Default::default(),
        prices: Prices::new(
            &Experiment::load(None, &Options::default())
                .expect("the built-in experiment")
                .settings,
        ),
        ledger: Ledger::default(),
        limits: Default::default(),
    };
    let meter = runtime
        .block_on(Meter::start(setup))
        .expect("a loopback port");
    let clients = Clients::new(false).expect("a client");
    let ticket = meter.admit(Caller {
        arm: "arm".into(),
        local: Default::default(),
        trial: TRIAL,
        attempt: 1,
        node: "fix".into(),
        item: None,
        origin: Instant::now(),
        timeout: None,
        upstreams: Arc::new(
            [(
                Provider::Openai,
                Upstream {
                    endpoint: Arc::new(crate::llm::endpoint::Endpoint::open(
                        Provider::Openai,
                        &base,
                    )),
                    access: Access::Open,
                    rehearses: None,
                    transport: Arc::new(Live::new(Provider::Openai, &base, &clients)),
                },
            )]
            .into(),
        ),
        cancel: Default::default(),
    });
    let client = loopback_client().expect("a client");
    let urls = [base, ticket.url(Provider::Openai)].map(|url| url + "/chat/completions");
    time(&|metered| {
        let request = client
            .post(&urls[usize::from(metered)])
            .body(r#"{"model":"gpt-4o"}"#);
        let answer = runtime.block_on(async { request.send().await?.text().await });
        assert_eq!(answer.expect("an answer"), reply);
    });
}
