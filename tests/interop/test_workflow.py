"""The manual's GitHub Actions workflows."""

import re


def page(bench):
    return (bench.repository / "docs/clusters-and-ci.md").read_text()


def test_actionlint_accepts_both_and_neither_needs_what_a_fork_lacks(bench):
    workflows = re.findall(r"^```yaml\n(.*?)^```", page(bench), re.MULTILINE | re.DOTALL)
    assert len(workflows) == 2
    for workflow in workflows:
        (bench.root / "workflow.yml").write_text(workflow)
        bench.output("actionlint", "workflow.yml")
    assert "vars." not in workflows[0] and "secrets." not in workflows[0]


def test_the_step_passes_on_the_demo_and_fails_a_change_that_costs_quality(bench):
    step = re.search(r"gate on cost and quality\n +run: \|\n((?: {10}.*\n)+)", page(bench))[1]
    summary = bench.root / "summary.md"
    bench.env = {name: bench.env[name] for name in ("PATH", "HOME")} | {"GITHUB_STEP_SUMMARY": str(summary)}
    for folder in ("bench", "main/bench"):
        bench.output("routebench", "init", folder, "--demo")
    bench.output("bash", "-ec", step)
    assert summary.read_text().count(" is met: ") == 6

    (bench.root / "bench/cascade.toml").write_text((bench.root / "bench/small.toml").read_text())
    bench.output("rm", "-r", "results", summary)
    bench.output("bash", "-ec", step, code=1)
    assert " is not met: " in summary.read_text()
