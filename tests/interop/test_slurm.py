"""`scripts/slurm.sh` on a real Slurm of two nodes, both on this host."""

import json
import os
import socket
import time

import pytest

CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={root}/munge.socket
StateSaveLocation={root}/state
SlurmctldPidFile={root}/slurmctld.pid
SlurmctldLogFile={root}/slurmctld.log
SlurmdSpoolDir={root}/spool-%n
SlurmdPidFile={root}/%n.pid
SlurmdLogFile={root}/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port=17001 CPUs=1
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 Port=17002 CPUs=1
PartitionName=main Nodes=n1,n2 State=UP
"""


def wait_until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def cluster(bench):
    # The daemons listen on every address.
    if os.getuid() != 0 or len(socket.if_nameindex()) > 1:
        pytest.skip("Slurm needs root and a network namespace")
    root = bench.root
    (root / "slurm.conf").write_text(CONFIG.format(root=root, host=socket.gethostname().split(".")[0]))
    (root / "munge.key").write_bytes(os.urandom(128))
    bench.env["SLURM_CONF"] = str(root / "slurm.conf")
    files = (f"--{name}-file={root}/munge.{name}" for name in ("key", "pid", "seed", "log"))
    daemons = [bench.start("munged", "--foreground", "--force", f"--socket={root}/munge.socket", *files)]
    try:
        wait_until((root / "munge.socket").exists)
        daemons += [bench.start("slurmctld", "-D"), *(bench.start("slurmd", "-D", "-N", n) for n in ("n1", "n2"))]
        wait_until(lambda: bench.output("sinfo", "-hNo", "%t", code=None).split() == ["idle", "idle"])
        yield bench
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()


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
    assert "Shards 2 are unfinished" in stderr and "each shard" in stderr

    merged = json.loads(cluster.output(*script))
    assert figures(merged) == figures(cluster.json("run", *experiment))
    assert [trial["repeat"] for trial in merged["trials"] if trial["resumed"]] == [2]
    logs = "".join(log.read_text() for log in (cluster.root / "out").glob("*.log"))
    assert "is on n1." in logs and "is on n2." in logs and logs.count(" is on ") == 5
