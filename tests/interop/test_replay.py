"""Real clients, replayed against their own run."""

import pytest

RESULTS = ("arm", "repeat", "calls", "requests", "tokens", "cost_usd", "verified", "changed", "failed")


def assert_replays_for_nothing(bench, *arguments, cwd=None):
    """The replays come from the run folder and from its portable tape."""
    run = ("run", *arguments, f"--corpus={bench.root}/corpus", "--price-as=openai/gpt-4o")
    original = bench.json(*run, f"--out={bench.root}/run", cwd=cwd)
    assert all(trial["verified"] and trial["cost_usd"] > 0 for trial in original["trials"])
    (bench.root / "tape.jsonl").write_text(bench.output("routebench", "tape", "run"))
    # At any time of day, one of these two has another date than UTC has.
    for source, zone in (("run", "Pacific/Kiritimati"), ("tape.jsonl", "Etc/GMT+12")):
        bench.env["TZ"] = zone
        replay = bench.json(*run, f"--replay={bench.root}/{source}", f"--out={bench.root}/from-{source}", cwd=cwd)
        assert (replay["spent"]["requests"], replay["spent"]["tokens"]) == (0, 0)
        for again, first in zip(replay["trials"], original["trials"], strict=True):
            assert {field: again[field] for field in RESULTS} == {field: first[field] for field in RESULTS}
            assert again["replayed_requests"] == first["requests"]


@pytest.mark.parametrize("cli", ["claude-code", "codex", "gemini"])
def test_a_cli_replays_its_own_run_on_another_day(bench, cli):
    assert_replays_for_nothing(bench, f"--agent={cli}", "--model=offline", "--repeat=1")


def test_the_langgraph_example_replays_its_own_run(bench):
    assert_replays_for_nothing(bench, "arms/examples/langgraph/experiment.toml", "--repeat=2", cwd=bench.repository)


RAG = """
from google import genai
from openai import OpenAI

openai, google = OpenAI(), genai.Client()
(vector,) = openai.embeddings.create(model="text-embedding-3-small", input="sky").data
(other,) = google.models.embed_content(model="gemini-embedding-001", contents="sky").embeddings
with openai.responses.stream(model="gpt-5", input="What colour?") as stream:
    texts = [event.text for event in stream if event.type == "response.output_text.done"]
    assert texts == [stream.get_final_response().output_text]
print(len(vector.embedding), len(other.values))
"""


def test_an_app_that_embeds_and_streams_is_rehearsed_and_replayed_from_a_portable_tape(bench):
    (bench.root / "app.py").write_text(RAG)
    (bench.root / "rows.csv").write_text("question,answer\nWhat colour?,1536 3072\n")
    (bench.root / "e.toml").write_text("repeat = 1\ncorpus.rows = 'rows.csv'\njudge.expect = 'answer'")
    run = ("run", "e.toml", "--model=offline", "--program", 'python3 "$ROUTEBENCH_CWD/app.py"')
    (first,) = bench.json(*run, "--out=run")["trials"]
    (bench.root / "tape.jsonl").write_text(bench.output("routebench", "tape", "run"))
    (again,) = bench.json(*run, "--replay=tape.jsonl")["trials"]
    assert (first["solved"], first["requests"], first["unmetered_requests"]) == (1, 3, 0)
    assert (again["solved"], again["replayed_requests"], again["tokens"]) == (1, 3, first["tokens"])
