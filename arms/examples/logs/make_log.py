"""Makes the demo's log: `make_log.py FOLDER`.

A made-up help desk sorts and checks 400 tickets. OpenInference's instrumentor logs the real OpenAI SDK's requests,
and a script on loopback answers them, so no reply or token count is a real model's.
"""

import base64
import gzip
import json
import sys
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread
from typing import Any

from google.protobuf.json_format import MessageToDict
from openai import OpenAI
from openinference.instrumentation.openai import OpenAIInstrumentor
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

TICKETS = 400
TEAMS = {"parcel": "shipping", "invoice": "billing", "password": "accounts", "refund": "returns"}
SORT = "Name the team for this ticket: " + ", ".join(TEAMS.values())
RULES = " ".join(f"Rule {number}: promise nothing that the shop cannot keep." for number in range(100))


def answer(model: str, messages: Any) -> dict[str, Any]:
    """A line of a tape. The small model is wrong on one ticket in a hundred."""
    system, ticket = (message["content"] for message in messages)
    if system == SORT:
        is_wrong = model == "gpt-4o-mini" and ticket.endswith("07.")
        text = "other" if is_wrong else next(team for word, team in TEAMS.items() if word in ticket)
    else:
        text = "ESCALATE" if ticket.endswith("50.") else "FINE"
    tokens = (len(system) + len(ticket)) // 4
    return {"model": model, "messages": messages, "text": text, "input_tokens": tokens, "output_tokens": 2}


class Provider(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        line = answer(request["model"], request["messages"])
        choice = {"index": 0, "message": {"role": "assistant", "content": line["text"]}, "finish_reason": "stop"}
        usage = {"prompt_tokens": line["input_tokens"], "completion_tokens": line["output_tokens"]}
        usage["prompt_tokens_details"] = {"cached_tokens": 0}
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"model": line["model"], "choices": [choice], "usage": usage}).encode())

    def log_message(self, *_: object) -> None:
        pass


def otlp_line(spans: Sequence[ReadableSpan]) -> str:
    """As a collector writes it: protobuf's JSON, but with ids in hex."""
    batch = MessageToDict(encode_spans(spans), use_integers_for_enums=True)
    for scope in batch["resourceSpans"][0]["scopeSpans"]:
        for span in scope["spans"]:
            for name in {"traceId", "spanId", "parentSpanId"} & span.keys():
                span[name] = base64.b64decode(span[name]).hex()
    return json.dumps(batch)


def write(path: Path, lines: list[str]) -> None:
    path.write_bytes(gzip.compress("".join(f"{line}\n" for line in lines).encode(), mtime=0))


def main(folder: Path) -> None:
    exporter = InMemorySpanExporter()
    provider = TracerProvider(resource=Resource({"service.name": "help-desk"}))
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    OpenAIInstrumentor().instrument(tracer_provider=provider)
    tracer = provider.get_tracer("help-desk")
    server = HTTPServer(("127.0.0.1", 0), Provider)
    Thread(target=server.serve_forever, daemon=True).start()
    client = OpenAI(base_url=f"http://127.0.0.1:{server.server_port}/v1", api_key="made-up")

    traces, small = [], []
    for number in range(TICKETS):
        ticket = f"I need help with my {list(TEAMS)[number % len(TEAMS)]}. My order is {1000 + number}."
        steps = [("sort", "gpt-4o", SORT), ("check", "gpt-4o-mini", f"Ticket {number}. {RULES}")]
        with tracer.start_as_current_span("ticket"):
            for step, model, system in steps:
                messages: Any = [{"role": "system", "content": system}, {"role": "user", "content": ticket}]
                with tracer.start_as_current_span(step):
                    client.chat.completions.create(model=model, messages=messages)
                if step == "sort":
                    small.append(json.dumps(answer("gpt-4o-mini", messages)))
        traces.append(otlp_line(exporter.get_finished_spans()))
        exporter.clear()
    write(folder / "traces.jsonl.gz", traces)
    write(folder / "small.jsonl.gz", small)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
