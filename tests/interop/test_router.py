"""A learned router in Python: beside the node on odd text, and as an edge of the real LangGraph."""

import json
import random
import runpy

import pytest
from test_manual import REPOSITORY, follow

ODD = [
    "İstanbul ẞ",
    "日本語の文",
    "👩‍👩‍👧",
    "a\u2028b\u00a0c\x0b",
    "'''\"\"\"\\",
    "١٢٣ ½ 1_0",
    "{{ x }}",
    "e\u0301\r\n\tÉ",
    "",
]


def write_run(bench):
    draw = random.Random(1)
    rows, tape = [], []
    for number in range(400):
        is_hard = draw.random() < 0.3
        text = f"{' '.join(draw.sample(ODD, 3))} {'taxes' if is_hard else 'plums'} {number}"
        extra = {"b": [draw.random(), True, None], "a": number}
        rows.append({"id": f"q{number}", "text": text, "extra": extra, "answer": "yes"})
        small = f"{draw.choice(ODD)} {'no' if is_hard and draw.random() < 0.8 else 'yes'} {number}"
        for model, reply in (("gpt-4o", "yes"), ("gpt-4o-mini", small.strip())):
            messages = [{"role": "user", "content": text}]
            tape.append({"model": model, "messages": messages, "text": reply, "input_tokens": 50, "output_tokens": 2})
    for name, lines in (("rows.jsonl", rows), ("tape.jsonl", tape)):
        (bench.root / name).write_text("".join(json.dumps(line) + "\n" for line in lines))
    (bench.root / "prompt.md").write_text("{{ text }}{% if extra %}{% endif %}")
    settings = "arms = ['big.toml', 'small.toml']\nreplay = ['tape.jsonl']\ncorpus.rows = 'rows.jsonl'\n"
    settings += "judge = { expect = 'answer', match = 'contains', margin = 0.2 }\n"
    for arm, model in (("big", "gpt-4o"), ("small", "gpt-4o-mini")):
        node = f"kind = 'ask', agent = '{arm}', prompt = 'prompt.md'"
        (bench.root / f"{arm}.toml").write_text(f"start = 'a'\nnodes.a = {{ {node} }}")
        settings += f"agents.{arm}.model = 'openai/{model}'\n"
    (bench.root / "e.toml").write_text(settings)
    bench.json("run", "e.toml", "--out=run")
    return {row["id"]: (row, line["text"]) for row, line in zip(rows, tape[1::2])}


@pytest.mark.parametrize("decide", ["before", "after"])
def test_python_and_the_node_agree_on_every_row(bench, decide):
    rows = write_run(bench)
    assert bench.json("learn", "run", "--decide", decide)["router"]["kind"] == "text"
    bench.json("run", "router/best.toml", "--rows=rows.jsonl", "--out=routed")
    needs_baseline = runpy.run_path(bench.root / "router/router.py")["needs_baseline"]

    events = map(json.loads, (bench.root / "routed/journal.jsonl").read_bytes().splitlines())
    keys = [event["node"]["key"] for event in events if "node" in event]
    sent = {key["item"] for key in keys if key["node"].startswith("baseline/")}
    assert 0 < len(sent) < len(rows)
    assert {name for name, (row, reply) in rows.items() if needs_baseline(row, reply)} == sent
    with pytest.raises(KeyError, match="the row lacks"):
        needs_baseline({"another name": "text"}, "a reply")


def test_the_manuals_conditional_edge_routes_in_langgraph(bench):
    follow(bench, REPOSITORY / "docs/routers.md", bench.root)
    script = "from app import app; print(app.invoke({'text': 'My parcel is late.'})['answered_by'])"
    assert bench.output("python3", "-B", "-c", script).strip() in ("small", "large")
    script = "import app; print(app.choose({'text': '', 'reply': None}))"
    assert bench.output("python3", "-B", "-c", script).strip() == "large"
