"""The gating step of the manual's GitHub Actions workflow, with no key."""

import re


def test_the_step_passes_on_the_demo_and_fails_a_change_that_costs_quality(bench):
    page = (bench.repository / "docs/clusters-and-ci.md").read_text()
    step = re.search(r"gate on cost and quality\n +run: \|\n((?: {10}.*\n)+)", page)[1]
    summary = bench.root / "summary.md"
    bench.env = {name: bench.env[name] for name in ("PATH", "HOME")} | {"GITHUB_STEP_SUMMARY": str(summary)}
    bench.output("routebench", "init", "bench", "--demo")
    bench.output("bash", "-ec", step)
    assert "\n**Switch to cascade" in summary.read_text()

    (bench.root / "bench/cascade.toml").write_text((bench.root / "bench/small.toml").read_text())
    bench.output("rm", "-r", "results", summary)
    bench.output("bash", "-ec", step, code=1)
    assert "\n**Stay with large" in summary.read_text()
