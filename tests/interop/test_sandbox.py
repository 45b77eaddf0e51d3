"""Ordinary work in the sandbox as a user who is not root, and a kernel that offers no Landlock."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from conftest import Bench

WORK = {
    "pytest": ".venv/bin/python -m pytest -q",
    "npm": "npm test",
    "git": "echo > new && git add -A && git -c user.name=T -c user.email=t@example.com commit -m new",
    "multiprocessing": ".venv/bin/python -c 'import multiprocessing; multiprocessing.Lock()'",
}


def test_ordinary_work_runs_for_an_ordinary_user():
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        bench = Bench(root)
        repo = root / "corpus"
        python = shutil.which("python3", path="/usr/bin")
        bench.output(python, "-m", "venv", "--without-pip", ".venv", cwd=repo)
        (packages,) = repo.glob(".venv/lib/*/site-packages")
        for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments"):
            shutil.copytree(Path(pytest.__file__).parents[1] / name, packages / name)
        shutil.copy(Path(pytest.__file__).parents[1] / "py.py", packages)
        (repo / "test_a.py").write_text("def test(tmp_path):\n    (tmp_path / 'a').touch()\n")
        (repo / "package.json").write_text('{"scripts": {"test": "node --test"}}')
        (root / "tasks.json").write_text(json.dumps([{"id": name, "work": work} for name, work in WORK.items()]))
        (root / "arm.toml").write_text("start = 'a'\nnodes.a = { kind = 'command', run = ['sh', '-c', '{{ work }}'] }")
        (root / "e.toml").write_text(
            "arms = ['arm.toml']\nrepeat = 1\n[corpus]\nrows = 'tasks.json'\nworkspace = 'corpus'\nshare = ['.venv']\n"
        )
        # That user may not be able to reach the build folder.
        shutil.copy(shutil.which("routebench"), root)
        shutil.copytree(Path(shutil.which("node")).parents[1], root / "node", symlinks=True)
        as_user = []
        if os.geteuid() == 0:
            bench.output("chown", "-R", "nobody", folder)
            as_user = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        bench.env["PATH"] = f"{root}/node/bin:/usr/bin:/bin"
        summary = json.loads(bench.output(*as_user, "./routebench", "run", "e.toml", "--format=json"))
    assert (summary["sandbox"], summary["trials"][0]["failures"]) == ("on", {}), summary["warnings"]


def test_without_landlock_the_demo_runs_and_a_command_is_refused(bench):
    without = [sys.executable, str(Path(__file__).with_name("without_landlock.py")), "routebench", "run"]
    offline = ["--corpus=corpus", "--model=offline", "--repeat=1"]
    bench.output(*without, *offline)
    command = [*without, *offline, "--program=true"]
    refused = subprocess.run(command, cwd=bench.root, env=bench.env, capture_output=True, text=True, check=False)
    assert refused.returncode == 3
    assert "--no-sandbox" in refused.stderr
    assert "The sandbox was off" in " ".join(bench.output(*command, "--no-sandbox", code=1).split())
