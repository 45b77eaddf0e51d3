"""A task is solved only if the real test runner ran its tests."""

import json
import os
from pathlib import Path

import pytest

UNITTEST = "import unittest\nfrom code_ import two\nclass T(unittest.TestCase):\n    def test(self):\n        assert two() == 2\n"
PYTHON = {
    "wrong": "def two(): return 1\n",
    "right": "def two(): return 2\n",
    "exits": "import os\nos._exit(0)\n",
    "skips": "import unittest\ndef two(): raise unittest.SkipTest()\n",
}
RUST = {
    "wrong": "pub fn two() -> u8 { 1 }",
    "right": "pub fn two() -> u8 { 2 }",
    "exits": "pub fn two() -> u8 { std::process::exit(0) }",
}
GO = {
    "wrong": 'package a\nimport "testing"\nfunc Two(t *testing.T) int { return 1 }',
    "right": 'package a\nimport "testing"\nfunc Two(t *testing.T) int { return 2 }',
    "skips": 'package a\nimport "testing"\nfunc Two(t *testing.T) int { t.Skip(); return 1 }',
}
JAVASCRIPT = {
    "wrong": "exports.two = () => 1;",
    "right": "exports.two = () => 2;",
    "skips": "globalThis.test = test.skip; exports.two = () => 1;",
}
CARGO_FILES = {
    "Cargo.toml": '[package]\nname = "a"\nedition = "2021"\n',
    "tests/two.rs": "#[test] fn two() { assert_eq!(a::two(), 2); }",
}
GO_FILES = {
    "go.mod": "module a\n",
    "a_test.go": 'package a\nimport "testing"\nfunc TestTwo(t *testing.T) { if Two(t) != 2 { t.Fail() } }',
}
JEST_FILES = {
    "package.json": '{"scripts": {"test": "jest"}}',
    "a.test.js": "const a = require('./a'); test('two', () => expect(a.two()).toBe(2));",
}
ONLY_XML = "python3 -m pytest --junitxml=report.xml > /dev/null"
RUNNERS = {
    "pytest": (["python3", "-m", "pytest"], {"test_a.py": UNITTEST}, "code_.py", PYTHON),
    "unittest": (["python3", "-m", "unittest"], {"test_a.py": UNITTEST}, "code_.py", PYTHON),
    "junit": (["sh", "-c", ONLY_XML], {"test_a.py": UNITTEST}, "code_.py", PYTHON),
    "cargo": (["cargo", "test"], CARGO_FILES, "src/lib.rs", RUST),
    "go": (["go", "test", "./..."], GO_FILES, "a.go", GO),
    "jest": (["npm", "test"], JEST_FILES, "a.js", JAVASCRIPT),
}


@pytest.mark.parametrize("runner", RUNNERS)
def test_only_the_right_code_solves_the_task(bench, runner):
    check, files, source, versions = RUNNERS[runner]
    for name, text in (files | {source: versions["wrong"]}).items():
        path = Path(bench.root, "repo", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    arms = []
    for name in list(versions)[1:]:
        (bench.root / name).write_text(versions[name])
        arms += ["--program", f'cp "$ROUTEBENCH_CWD/{name}" {source}']
    (bench.root / "tasks.csv").write_text("id\none\n")
    (bench.root / "e.toml").write_text(
        f"repeat = 1\n[judge]\ncheck = {json.dumps(check)}\nrecheck = false\n"
        f"[corpus]\nrows = 'tasks.csv'\nworkspace = 'repo'\nmay_change = ['{source}']\n"
    )
    bench.env["RUSTUP_HOME"] = os.environ["RUSTUP_HOME"]
    summary = bench.json("run", "e.toml", "--model=offline", *arms)
    solved = {trial["arm"]: trial["solved"] for trial in summary["trials"]}
    assert [solved[arm] for arm in summary["arms"]] == [1] + [0] * (len(versions) - 2)
