"""A real Slurm of two nodes, both on this host."""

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
