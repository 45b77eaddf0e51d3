use super::*;

fn run(script: &str, adjust: impl FnOnce(&mut Process)) -> (Output, Scratch) {
    let scratch = Scratch::new(Vec::new(), None).unwrap();
    let mut process = Process::new(
        &["sh", "-c", script],
        &scratch.new_dir().unwrap(),
        &Cancel::default(),
    );
    adjust(&mut process);
    (process.run(&scratch).unwrap(), scratch)
}

#[cfg(target_os = "linux")]
fn assert_ended(pids: &[u8]) {
    let alive = |pid| {
        std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z"))
    };
    let pids: Vec<_> = str::from_utf8(pids).unwrap().split_whitespace().collect();
    assert!(!pids.is_empty());
    for pid in pids {
        let gone = (0..200).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            !alive(pid)
        });
        assert!(gone, "process {pid} survived");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_timeout_ends_the_whole_tree() {
    let script =
        "sleep 60 & echo $!; setsid sleep 60 & echo $!; env -i setsid sleep 60 & echo $!; wait";
    let (output, _scratch) = run(script, |process| {
        process.timeout = Some(Duration::from_secs(1))
    });
    assert_eq!(output.ending, Ending::TimedOut(Duration::from_secs(1)));
    assert_ended(&output.stdout);
}

#[test]
#[cfg(target_os = "linux")]
fn a_grandchild_that_holds_the_pipes_does_not_hold_the_node() {
    let script = "sleep 600 & echo $!; setsid sleep 600 & echo $!; sleep 0.2";
    let (output, _scratch) = run(script, |process| {
        process.timeout = Some(Duration::from_secs(30))
    });
    assert_eq!(output.code(), Some(0));
    assert_ended(&output.stdout);
}

#[test]
fn a_child_that_ignores_sigterm_is_killed() {
    let script = "trap '' TERM; while :; do sleep 1; done";
    let (output, _) = run(script, |process| {
        process.timeout = Some(Duration::from_millis(300))
    });
    assert!(matches!(output.ending, Ending::TimedOut(_)));
}

#[test]
fn endless_output_is_capped() {
    let (output, _) = run("yes", |process| {
        (process.timeout, process.output_limit) = (Some(Duration::from_millis(300)), 4096)
    });
    assert_eq!((output.stdout.len(), output.truncated), (4096, true));
}

#[test]
fn input_larger_than_a_pipe_arrives_whole() {
    let (output, _) = run("cat", |process| process.stdin = vec![b'x'; 900_000]);
    assert_eq!((output.stdout.len(), output.code()), (900_000, Some(0)));
}
