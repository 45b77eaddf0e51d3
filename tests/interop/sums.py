"""A dataset of sums, and a provider on loopback whose small model is wrong on those that it is unsure of."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any

TIE = {"message": {"role": "assistant", "content": "VERDICT: tie"}, "finish_reason": "stop"}


def write_rows(path: Path, numbers: range) -> None:
    """As Excel saves them: with a byte-order mark and CRLF."""
    rows = [f"What is {number} plus 25?,{number + 25},{'large' if number > 99 else 'small'}" for number in numbers]
    path.write_text("\n".join(["question,answer,topic", *rows, ""]), encoding="utf-8-sig", newline="\r\n")


def completion(request: Any) -> object:
    """The small model is wrong on every fifth sum, with a confidence of 0.4. On the others it has 0.6 or 0.8."""
    if "<reply_a>" in json.dumps(request["messages"]):
        return {"model": request["model"], "choices": [TIE], "usage": {"prompt_tokens": 90, "completion_tokens": 3}}
    first, second = map(int, re.findall(r"(\d+) plus (\d+)", json.dumps(request["messages"]))[0])
    is_wrong = "mini" in request["model"] and first % 5 == 0
    confidence = 0.4 if is_wrong else (0.6, 0.8)[first % 2]
    text = f"ANSWER: {first + second + is_wrong}"
    choice: dict[str, object] = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    if request.get("logprobs"):
        choice["logprobs"] = {"content": [{"token": text, "logprob": math.log(confidence)}]}
    return {"model": request["model"], "choices": [choice], "usage": {"prompt_tokens": 50, "completion_tokens": 5}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        body = json.dumps(completion(request)).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def provider() -> Iterator[str]:
    """Gives its address."""
    with Server(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
