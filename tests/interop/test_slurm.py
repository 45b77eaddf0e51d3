"""`scripts/slurm.sh`, on a real cluster."""

import json

from slurm import wait_until


def figures(summary):
    return sorted(
        json.dumps([trial[key] for key in ("repeat", "arm", "calls", "items", "verified")])
        for trial in summary["trials"]
    )


def test_four_repeats_with_one_task_cancelled_and_resumed_merge_to_a_local_runs_figures(cluster):
    experiment = ("--corpus=corpus", "--repeat=4")
    script = (f"{cluster.repository}/scripts/slurm.sh", "out", "4", "--partition=main", "--", *experiment)
    script += ("--offline-latency=300ms", "--max-tokens", "1000000", "--format", "json")
    first = cluster.start(*script)
    journal = cluster.root / "out/shard-2/journal.jsonl"
    wait_until(lambda: journal.exists() and '{"node":' in journal.read_text())
    job = cluster.output("squeue", "-ho", "%F").split()[0]
    assert "made-up-key" not in cluster.output("scontrol", "write", "batch_script", job, "-")
    cluster.output("scancel", f"{job}_2")
    stdout, stderr = first.communicate(timeout=600)
    assert (first.returncode, json.loads(stdout)["missing_blocks"]) == (4, [2]), stderr
    assert "Shards 2 are unfinished" in stderr and "its share of the budget" in stderr

    merged = json.loads(cluster.output(*script))
    assert figures(merged) == figures(cluster.json("run", *experiment))
    assert [trial["repeat"] for trial in merged["trials"] if trial["resumed"]] == [2]
    logs = "".join(log.read_text() for log in (cluster.root / "out").glob("*.log"))
    assert "is on n1." in logs and "is on n2." in logs and logs.count(" is on ") == 5


def test_rows_in_three_shards_merge_to_the_figures_of_the_whole_run(cluster):
    cluster.output("routebench", "init", "tickets", "--demo")
    script = (f"{cluster.repository}/scripts/slurm.sh", "out", "3", "--partition=main", "--")
    merged = json.loads(cluster.output(*script, "tickets/experiment.toml", "--format=json"))
    whole = cluster.json("run", "tickets/experiment.toml")
    assert merged["answer"] == whole["answer"]
    assert cluster.json("report", "out/shard-2")["corpus"]["items"] == 100
