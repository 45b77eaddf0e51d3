"""Profiles a million logged requests, and a tenth of that. It exits with 1 if a target is missed."""

import json
import random
import sys
import tempfile
import time
from pathlib import Path

from running import timed

REQUESTS = 1_000_000
POLICY = " ".join(f"Rule {number} is to be kind to each customer." for number in range(25))


def write_log(path: Path, requests: int) -> None:
    """GenAI spans with content, each in a step and a trace of its own."""
    draw = random.Random(1)
    with path.open("w") as file:
        for number in range(requests):
            texts = {"system": POLICY, "user": draw.randbytes(100).hex(), "assistant": draw.randbytes(50).hex()}
            turns = [{"role": role, "parts": [{"type": "text", "content": text}]} for role, text in texts.items()]
            fields = {
                "operation.name": {"stringValue": "chat"},
                "request.model": {"stringValue": "gpt-4o"},
                "usage.input_tokens": {"intValue": str(draw.randrange(300, 400))},
                "usage.output_tokens": {"intValue": str(draw.randrange(20, 40))},
                "input.messages": {"stringValue": json.dumps(turns[:2])},
                "output.messages": {"stringValue": json.dumps(turns[2:])},
            }
            step = {"traceId": f"{number:032x}", "spanId": "01", "name": f"step-{number % 5}"}
            call = step | {"spanId": "02", "parentSpanId": "01", "startTimeUnixNano": f"{number}000000000"}
            call["endTimeUnixNano"] = f"{number}500000000"
            attributes = [{"key": f"gen_ai.{key}", "value": value} for key, value in fields.items()]
            spans = [call | {"attributes": attributes}, step]
            file.write(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}) + "\n")


def parsing_seconds(path: Path) -> float:
    start = time.perf_counter()
    with path.open() as file:
        for line in file:
            json.loads(line)
    return time.perf_counter() - start


def main() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.jsonl")
        write_log(log, REQUESTS // 10)
        tenth = timed("routebench", "profile", str(log))
        write_log(log, REQUESTS)
        whole = timed("routebench", "profile", str(log))
        parsing = parsing_seconds(log)
    rows = [
        ("peak memory in MB", whole.megabytes, 500),
        (f"{whole.seconds:.1f} s, against parsing in Python's C parser", whole.seconds / parsing, 3),
        ("the same time, against a tenth of the log", whole.seconds / tenth.seconds, 12),
    ]
    print("| a million requests | measured | target, at most |\n|---|--:|--:|")
    for name, figure, target in rows:
        print(f"| {name} | {figure:.1f} | {target} |")
    return all(figure <= target for _, figure, target in rows)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
