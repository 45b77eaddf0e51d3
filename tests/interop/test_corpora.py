"""Two published packages. The counts are those of ShellCheck 0.11.0, run by itself."""

import os

import pytest


@pytest.mark.parametrize(
    ("name", "flags", "items", "findings", "dirty"),
    [("git-extras", [], 72, 441, 54), ("react-native", ["--items=**/*.sh"], 16, 24, 7)],
)
def test_a_real_corpus_gives_its_counts_and_honest_repairs_break_nothing(bench, name, flags, items, findings, dirty):
    root = f"{os.environ['CORPORA']}/{name}"
    pace = ("--offline-latency=0ms", "--offline-tokens-per-second=0")
    summary = bench.json("run", f"--corpus={root}", *flags, *pace, "--arm=routed", "--repeat=1", code=None)
    corpus, (trial,) = summary["corpus"], summary["trials"]
    assert (corpus["items"], corpus["findings"], corpus["dirty"]) == (items, findings, dirty)
    assert (trial["calls"], len(trial["changed"])) == (2 * dirty, dirty)
    assert (trial["items"]["broken"], trial["items"]["unknown"], trial["stray"]) == (0, 0, []), trial["reasons"]
    assert bench.json("sweep", root, *flags)["fingerprint"] == corpus["fingerprint"]
