"""Prints one row of a Markdown table for each measurement. Times are medians of five, in turns with the peer's."""

import json
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median, quantiles

import wire
from running import answer, durations, experiment, new_folder, server, timed

HERE = Path(__file__).parent.resolve()
WIRE = (sys.executable, "-B", str(HERE / "wire.py"))
LANGGRAPH = (sys.executable, str(HERE / "peer_langgraph.py"))
INSPECT = (sys.executable, str(HERE / "peer_inspect.py"))
QUIET = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_TELEMETRY": "False", "LANGSMITH_TRACING": "false"}

# The work, routebench's figure, the peer's, the target, and whether it was met.
Rows = Iterator[tuple[str, str, str, str, bool]]


def in_turns(*measures: Callable[[], float], times: int = 5) -> list[float]:
    rounds = [[measure() for measure in measures] for _ in range(times)]
    return [median(figures) for figures in zip(*rounds, strict=True)]


def wall(file: str) -> float:
    return float(answer("run", file)["trials"][0]["wall_s"])


def commands() -> Rows:
    file = experiment(1000, ["true"])
    own, peer = in_turns(lambda: wall(file), lambda: timed("sh", "-c", "seq 2000 | xargs -P16 -n1 true").seconds)
    work = "1,000 items, two `true` nodes each: the trial's wall clock"
    yield work, f"{own:.2f} s", f"`xargs -P16`: {peer:.2f} s", "1.1x", own <= 1.1 * peer


def sandbox() -> Rows:
    shared = experiment(500, ["true"])
    Path("rows.csv").write_text("id\n" + "".join(f"q{n}\n" for n in range(250)))
    Path("arm.toml").write_text("start = 'a'\nnodes.a = { kind = 'command', run = ['true'] }")
    Path("tasks.toml").write_text("arms = ['arm.toml']\nrepeat = 1\ncorpus = { rows = 'rows.csv', workspace = 'real' }")
    Path("real/file").touch()

    def added(file: str) -> float:
        def start(*flags: str) -> float:
            run = new_folder()
            answer("run", file, "--cap=1", f"--out={run}", *flags)
            return median(durations(run))

        confined, free = in_turns(start, lambda: start("--no-sandbox"))
        return (confined - free) * 1000

    for work, file in (("a process's start", shared), ("the first start in a workspace", "tasks.toml")):
        own = added(file)
        yield f"what the sandbox adds to {work}, at cap 1", f"{own:.2f} ms", "", "1 ms", own <= 1


def passes() -> Rows:
    file = experiment(1000, None, checker=True)
    own, peer = in_turns(lambda: wall(file), lambda: float(timed(*LANGGRAPH, "1000", "pass").stdout))
    work = "the same with `pass` nodes: time per node"
    yield work, f"{own * 500:.1f} µs", f"LangGraph: {peer * 500:.0f} µs", "1/20", own <= peer / 20
    own, peer = in_turns(
        lambda: timed("routebench", "run", file).seconds, lambda: timed(*INSPECT, "1000", "pass").seconds
    )
    work = "that whole command, with ShellCheck as the judge"
    yield work, f"{own:.2f} s", f"Inspect AI: {peer:.1f} s", "1/5", own <= peer / 5


def as_program(port: int, *arguments: str) -> dict[str, int]:
    # The program leaves its figure in this folder.
    flags = (f"--base-url=http://127.0.0.1:{port}", "--no-sandbox", "--program", " ".join((*WIRE, *arguments)))
    trial = answer("run", experiment(1, None), *flags)["trials"][0]
    return {"failed": trial["failed"], "unmetered": trial["unmetered_requests"], "tokens": trial["tokens"]["total"]}


def meter() -> Rows:
    with server(*WIRE, "serve") as port:

        def metered() -> float:
            as_program(port, "latency")
            return float(Path("latency").read_text())

        url = f"http://127.0.0.1:{port}/v1"
        direct, own = in_turns(lambda: wire.latency(url), metered)
        model = {"model": "openai/gpt-4o", "api_base": url, "api_key": "made-up"}
        settings = {"model_list": [{"model_name": "gpt-4o", "litellm_params": model}]}
        Path("litellm.yaml").write_text(json.dumps(settings | {"general_settings": {"master_key": "sk-made-up"}}))
        with server("litellm", "--config", "litellm.yaml", "--host", "127.0.0.1", "--port") as proxy:
            own, peer = (own - direct) * 1000, (wire.latency(f"http://127.0.0.1:{proxy}/v1") - direct) * 1000
        work = "latency that the meter adds, p50, one connection"
        yield work, f"{own:.3f} ms", f"LiteLLM proxy: {peer:.1f} ms", "1/100", own <= peer / 100
        seen, sent = as_program(port, "streams", str(port)), wire.STREAMS * wire.USAGE["total_tokens"]
        figure = f"{'some' if seen['failed'] else 'none'} held back; {seen['tokens']:,} of {sent:,} tokens"
        yield "256 streams at once", figure, "", "all", seen == {"failed": 0, "unmetered": 0, "tokens": sent}


def memory() -> Rows:
    own = timed("routebench", "run", experiment(10_000, ["true"], checker=True)).megabytes
    graph, inspect = (timed(*peer, "10000", "true").megabytes for peer in (LANGGRAPH, INSPECT))
    peers = f"LangGraph: {graph:.0f} MB; Inspect AI: {inspect:.0f} MB"
    yield "peak memory at 10,000 items, command nodes", f"{own:.0f} MB", peers, "60 MB", own <= 60


def sweep() -> Rows:
    source = Path(os.environ["REAL_CORPUS"])
    names = sorted(path.relative_to(source) for path in source.rglob("*.sh") if not path.is_symlink())[:200]
    files = [shutil.copy(source / name, Path("real", "-".join(name.parts[-2:]))) for name in names]
    alone = ("env", "-C", "real", "shellcheck", "-x", "-f", "json1", *(Path(file).name for file in files))
    own, peer = in_turns(
        lambda: timed("routebench", "sweep", "real").seconds, lambda: timed(*alone, codes=(1,)).seconds
    )
    found = Counter(finding["file"] for finding in json.loads(timed(*alone, codes=(1,)).stdout)["comments"])
    same = found == Counter({file["path"]: file["findings"] for file in answer("sweep", "real")["files"]})
    figure = f"{own:.1f} s, {'the same' if same else 'other'} findings"
    work = f"sweep of {len(files)} scripts of dracut"
    yield work, figure, f"one `shellcheck`: {peer:.1f} s", "0.6x", same and own <= 0.6 * peer


def clock() -> Rows:
    answer("run", experiment(500, ["sleep", "0.1"]), "--out", run := new_folder())
    cuts = quantiles((1000 * seconds - 100 for seconds in durations(run)), n=100)
    figure = f"{cuts[49]:+.1f} ms at the median, {cuts[98]:+.1f} ms at p99"
    yield "recorded duration of 1,000 `sleep 0.1` nodes", figure, "", "3 ms, 10 ms", cuts[49] <= 3 and cuts[98] <= 10


def scale() -> Rows:
    def times(items: int) -> list[float]:
        file, run = experiment(items, ["true"]), new_folder()
        first = timed("routebench", "run", file, "--out", run).seconds
        simulate = ("routebench", "simulate", run, "--cap=1..64")
        return [first, *in_turns(lambda: timed("routebench", "report", run).seconds, lambda: timed(*simulate).seconds)]

    smaller, larger = times(10_000), times(100_000)
    for verb, small, large in zip(("run", "report", "simulate"), smaller, larger, strict=True):
        figure = f"{large:.2f} s against {small:.2f} s: {large / small:.1f}x"
        yield f"`{verb}` at 100,000 items against 10,000", figure, "", "12x", large <= 12 * small
    _, report, simulate = larger
    work = "`simulate` at 100,000 items and 64 caps"
    yield work, f"{simulate:.2f} s: {simulate / report:.1f}x", f"`report`: {report:.2f} s", "5x", simulate <= 5 * report


def main() -> None:
    measures: list[Callable[[], Rows]] = [commands, sandbox, passes, meter, memory, sweep, clock, scale]
    known = {own.__name__: own for own in measures}
    if not set(sys.argv[1:]) <= set(known):
        sys.exit(f"Choose from: {', '.join(known)}")
    print("| work | routebench | beside | target, at most | met |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or known:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            os.mkdir("real")
            os.environ.update(QUIET, HOME=folder)
            for *cells, met in known[name]():
                print("|", " | ".join(cells), "| yes |" if met else "| no |", flush=True)


if __name__ == "__main__":
    main()
