"""Real components against the offline model or a loopback server. `scripts/interop.sh` runs these."""

import json
import os
import subprocess
from pathlib import Path

import pytest

pytest_plugins = ["slurm"]


class Bench:
    """A folder with a corpus of one clean and one dirty script, a fresh HOME and made-up keys."""

    repository = Path(__file__).parents[2]

    def __init__(self, root):
        self.root = root
        for folder in ("home", "corpus"):
            (root / folder).mkdir()
        (root / "corpus/clean.sh").write_text('#!/bin/bash\necho "hello $1"\n')
        (root / "corpus/dirty.sh").write_text("#!/bin/bash\necho hello $1\n")
        self.env = {"PATH": os.environ["PATH"], "HOME": str(root / "home")}
        self.env |= dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"), "made-up-key")

    def start(self, *command, cwd=None):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, cwd=cwd or self.root, env=self.env, text=True, **pipes)

    def output(self, *command, code=0, cwd=None):
        process = self.start(*command, cwd=cwd)
        stdout, stderr = process.communicate(timeout=900)
        assert code is None or process.returncode == code, stdout + stderr
        return stdout

    def json(self, *arguments, code=0, cwd=None):
        return json.loads(self.output("routebench", *arguments, "--format=json", code=code, cwd=cwd))


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)
