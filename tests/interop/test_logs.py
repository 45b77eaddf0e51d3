"""Logs that the real OpenTelemetry and LiteLLM libraries write, and an app that the real SDK runs."""

import json

import pytest
import sums

LITELLM = """
import asyncio, json, sys
import litellm
from litellm.integrations.custom_logger import CustomLogger

logged = []

class Logger(CustomLogger):
    async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
        logged.append(json.dumps(kwargs["standard_logging_object"], default=str))

async def main():
    litellm.callbacks = [Logger()]
    for number in (1, 2, 1):
        messages = [{"role": "user", "content": f"What is {number} plus 25?"}]
        await litellm.acompletion("openai/gpt-4o", messages, api_base=sys.argv[1], metadata={"tags": ["step:add"]})
    while len(logged) < 3:
        await asyncio.sleep(0.05)
    open("litellm.jsonl", "w").write("\\n".join(logged))

asyncio.run(main())
"""
APP = """
import sys, openai
messages = [{"role": "user", "content": sys.stdin.read()}]
print(openai.OpenAI().chat.completions.create(model="gpt-4o", messages=messages).choices[0].message.content)
sys.exit(7)
"""
# The provider bills 50 tokens in and 5 out, which cost $2.50 and $10 a million.
REQUEST = (50 * 2.5 + 5 * 10) / 1e6


def test_a_fresh_log_of_the_real_instrumentor_gives_the_demos_profile(bench):
    example = bench.repository / "arms/examples/logs"
    bench.output("python3", "-B", example / "make_log.py", bench.root)
    profile = bench.json("profile", "traces.jsonl.gz")
    assert (profile["requests"], profile["traces"]) == (800, 400)
    assert profile == bench.json("profile", example / "traces.jsonl.gz")


def test_litellms_payloads_give_the_bill_the_step_and_the_repeat(bench):
    bench.env["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
    with sums.provider() as provider:
        bench.output("python3", "-c", LITELLM, provider)
    profile = bench.json("profile", "litellm.jsonl")
    assert [(step["name"], step["requests"]) for step in profile["steps"]] == [("add", 3)]
    assert profile["cost_usd"] == pytest.approx(3 * REQUEST)
    assert [found["requests"] for found in profile["findings"] if found["kind"] == "repeated_request"] == [1]


def test_an_app_keeps_its_input_output_and_exit_code(bench):
    (bench.root / "app.py").write_text(APP)
    with sums.provider() as provider:
        bench.env["OPENAI_BASE_URL"] = f"{provider}/v1"
        command = "echo '1 plus 2' | routebench profile --format json -- python3 app.py 2> bill.json"
        assert bench.output("sh", "-c", command, code=7) == "ANSWER: 3\n"
    assert json.loads((bench.root / "bill.json").read_text())["cost_usd"] == pytest.approx(REQUEST)
