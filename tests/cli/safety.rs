//! The user's files and keys stay safe, and nothing is dropped or grows without a word.

use serde_json::json;

use crate::bench::Bench;
use crate::upstream::{ONE_CALL, Upstream, client};

const COMMIT: &str = "git -c user.name=T -c user.email=t@example.com commit -qm work";

#[test]
fn started_from_a_git_hook_an_agent_cannot_reach_the_repository() {
    let bench = Bench::with_arm(1, ONE_CALL);
    bench
        .sh(&format!("cd corpus; git init -q; git add .; {COMMIT}"))
        .exits(0);
    let before = bench.tree("corpus");
    let path = |name| bench.path(name).display().to_string();
    let [tree, folder, index] = ["corpus", "corpus/.git", "corpus/.git/index"].map(path);
    let bench = bench.env("GIT_WORK_TREE", &tree).env("GIT_DIR", &folder);
    let bench = bench.env("GIT_INDEX_FILE", &index);
    bench.write_script(
        "bin/agent",
        &format!("git init -q; git rm -qf 0.txt; {COMMIT}; true"),
    );
    bench.json(0, "run e.toml --agent-command agent");
    assert_eq!(bench.tree("corpus"), before);
}

#[test]
fn a_tracked_file_belongs_to_the_corpus_although_a_pattern_ignores_it() {
    let bench = Bench::with_arm(0, ONE_CALL);
    bench.write("corpus/.gitignore", "build/\n");
    bench.write("corpus/build/kept.txt", "text\n");
    bench.write("corpus/build/made.txt", "text\n");
    bench
        .sh("cd corpus; git init -q; git add -f build/kept.txt")
        .exits(0);
    let summary = bench.json(0, "run e.toml --agent-command 'echo new >$ROUTEBENCH_ITEM'");
    assert_eq!(summary["corpus"]["items"], 1);
    assert_eq!(summary["trials"][0]["changed"], json!(["build/kept.txt"]));
}

#[test]
fn a_result_that_was_cut_is_an_error_and_one_after_a_long_log_is_not() {
    let bench = Bench::with_arm(1, &format!("{ONE_CALL}contract = {{ n = 'integer' }}\n"));
    let failures = |script| {
        bench.write_script("bin/agent", script);
        bench.json(0, "run e.toml --agent-command agent")["trials"][0]["failures"].to_string()
    };
    let cut = r#"echo '{"n": 1, "parts": ['; yes '{"n": 2},' | head -n 200000; echo '{"n": 3}]}'"#;
    assert!(failures(cut).contains("longer than 1 MiB"));
    assert_eq!(
        failures(r#"yes working | head -n 200000; echo '{"n": 1}'"#),
        "{}"
    );
}

#[test]
fn a_slip_in_the_caps_or_an_agents_name_is_an_error_and_an_unused_agent_a_warning() {
    let bench = || Bench::with_arm(1, ONE_CALL);
    bench()
        .set("caps = '2,048'")
        .run("run e.toml")
        .exits(2)
        .says("thousands separator");
    bench()
        .run("run e.toml --cap 1,000")
        .exits(2)
        .says("thousands separator");
    let with_agent = |name| {
        let table = format!("[agents.{name}]\nmax_turns = 3");
        bench().and(&table).run("run e.toml --dry-run")
    };
    for slip in ["DEFAULT", "defualt", "defaults"] {
        with_agent(slip)
            .exits(2)
            .says("did you mean `[agents.default]`");
    }
    with_agent("critic")
        .exits(0)
        .says("No node uses [agents.critic]");
}

#[test]
fn the_real_key_goes_only_with_a_request_that_shows_the_stand_in() {
    let upstream = Upstream::billing([1, 0, 1]);
    let bench = Bench::with_arm(1, ONE_CALL).env("OPENAI_API_KEY", "made-up-real-key");
    let flags = upstream.flags(&format!("chat; OPENAI_API_KEY=guess {}", client("chat")));
    bench.json(
        0,
        &format!("run e.toml --arm arm.toml --key-env OPENAI_API_KEY {flags}"),
    );
    let sent = upstream.requests();
    assert_eq!(sent[0].headers["authorization"], "Bearer made-up-real-key");
    assert_eq!(sent.len(), 1, "the guess is refused");
}

#[test]
fn no_variable_that_holds_a_key_reaches_an_agent_unless_it_is_passed_by_name() {
    let bench = Bench::with_arm(1, ONE_CALL)
        .env("OPENAI_API_KEY", "made-up-secret-1")
        .env("MY_HEADER", "Bearer made-up-secret-1")
        .env("OPENROUTER_API_KEY", "made-up-secret-2")
        .env("AZURE_OPENAI_API_KEY", "made-up-secret-3")
        .env("SPARE", "sk-ant-made-up-secret-4-of-some-length")
        .env("MISTRAL_API_KEY", "made-up-and-passed")
        .env("EDITOR", "ed")
        .and("[agents.default]\npass_env = ['MISTRAL_API_KEY']");
    let run = "run e.toml --model offline --agent-command 'env >\"$ROUTEBENCH_CWD/seen\"'";
    bench.json(0, run);
    let seen = bench.read("seen");
    assert!(!seen.contains("made-up-secret"), "{seen}");
    assert!(
        seen.contains("EDITOR=ed") && seen.contains("=made-up-and-passed"),
        "{seen}"
    );

    bench.write(
        "e.toml",
        bench.read("e.toml").replace("MISTRAL_API_KEY", "MY_HEADER"),
    );
    bench.run(run).exits(2).says("MY_HEADER, which holds a key");
}

#[test]
#[cfg(target_os = "linux")]
fn a_child_that_leaves_its_session_and_clears_its_environment_ends_with_its_trial() {
    let bench = Bench::with_arm(1, ONE_CALL);
    let agent = "cd \"$ROUTEBENCH_CWD\"\n\
                 [ -s pid ] && { ps -o stat= -p \"$(cat pid)\" | grep -v Z >alive; exit 0; }\n\
                 setsid env -i /bin/sh -c 'echo $$ >pid; exec /bin/sleep 60' >/dev/null 2>&1 &\n\
                 until [ -s pid ]; do sleep 0.05; done";
    bench.write_script("bin/agent", agent);
    bench.json(0, "run e.toml --agent-command agent");
    assert_eq!(bench.read("alive"), "");
}

#[test]
#[cfg(target_os = "linux")]
fn a_template_or_a_plan_without_a_bound_is_refused_within_2_gb() {
    let bench = Bench::with_arm(1, ONE_CALL);
    let limited = |flags| bench.sh(&format!("ulimit -d 2000000; routebench run e.toml {flags}"));
    limited("--repeat 9000 --cap 1..500")
        .exits(2)
        .says("9000000 trials");
    for template in [
        "{{ item * 999999999 }}",
        "{% macro m(s) %}{{ m(s + s) }}{% endmacro %}{{ m(item) }}",
        "{% for x in [1] recursive %}{{ loop([x]) }}{% endfor %}",
        "{{ range(99999)|join(item * 99999) }}",
        "{{ (item * 99999)|replace('t', item * 99999) }}",
        "{{ item|indent(9999999999, true) }}",
        "{{ '%9999999999s'|format(item) }}",
        "{{ [item]|batch(9999999999, item)|list }}",
        "{{ [item]|slice(9999999999)|list }}",
        "{% set ns = namespace(s=item) %}{% for _ in range(99) %}\
         {% set twice %}{{ ns.s }}{{ ns.s }}{% endset %}{% set ns.s = twice %}{% endfor %}",
    ] {
        bench.write("prompt.md", template);
        let ran = limited("--arm arm.toml --format json");
        assert_eq!(ran.code, Some(0), "{template}: {}", ran.stderr);
        let trial = &ran.json()["trials"][0];
        assert_eq!([&trial["failed"], &trial["requests"]], [1, 0], "{template}");
    }
}

#[test]
fn what_each_stores_grows_in_step_with_its_list() {
    let stored = |length: usize| {
        let arm = "start = 'list'\n[nodes.list]\nkind = 'command'\nrun = ['cat', 'list.json']\n\
                   contract = 'list.json'\nnext = 'one'\n\
                   [nodes.one]\nkind = 'command'\nrun = ['true']\nread_only = true\neach = 'all'\n";
        let bench = Bench::with_arm(1, arm);
        let all = json!({ "all": { "type": "array", "items": { "type": "string" } } });
        let contract = json!({ "type": "object", "properties": all, "required": ["all"] });
        bench.write("list.json", contract.to_string());
        let list = json!({ "all": vec!["x".repeat(500); length] });
        bench.write("corpus/list.json", list.to_string());
        bench.json(0, "run e.toml --arm arm.toml --out run");
        assert_eq!(bench.events("run", "node").len(), 1 + length);
        bench.tree("run").values().map(Vec::len).sum::<usize>()
    };
    assert!(stored(200) < 5 * stored(50));
}
