"""The coding CLIs, LangGraph and the official SDKs, as they are."""

import csv
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

SMALL = ("run", "--corpus=corpus", "--repeat=1", "--out=run")


@pytest.mark.parametrize("cli", ["claude-code", "codex", "gemini"])
def test_a_cli_completes_a_verified_run_and_its_own_count_is_the_meters(bench, cli):
    summary = bench.json(*SMALL, f"--agent={cli}", "--model=offline")
    assert [trial["calls"] for trial in summary["trials"]] == [4, 2]
    for trial in summary["trials"]:
        assert (trial["verified"], trial["changed"], trial["failed"]) == (True, ["dirty.sh"], 0)
        assert (trial["claimed_tokens"], trial["unmetered_requests"]) == (trial["tokens"]["total"], 0)
    assert summary["tools"][cli] != "unknown"


def test_the_langgraph_example_completes_a_verified_run(bench):
    flags = (f"--corpus={bench.root}/corpus", f"--out={bench.root}/run", "--repeat=2")
    summary = bench.json("run", "arms/examples/langgraph/experiment.toml", *flags, cwd=bench.repository)
    assert all(trial["verified"] and trial["changed"] == ["dirty.sh"] for trial in summary["trials"])
    tokens = next(saving for saving in summary["savings"] if saving["metric"] == "tokens")
    assert tokens["comparable"] and tokens["interval"][0] > 0


def test_each_request_of_an_official_sdk_is_metered_as_the_sdk_counts_it(bench):
    program = f"python3 -B '{bench.repository}/tests/interop/sdk_agent.py'"
    (bench.root / "counted").touch()
    (bench.root / "e.toml").write_text("sandbox.write = ['counted']")
    bench.json(*SMALL, "e.toml", "--exclude=dirty.sh", "--model=offline", "--program", program)
    rows = csv.DictReader(bench.output("routebench", "report", "run", "--format=csv", "--per=request").splitlines())
    counted = (bench.root / "counted").read_text().split()
    assert len(counted) == 8
    assert sorted(row["tokens"] for row in rows) == sorted(counted)


class Provider(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        message = {"role": "assistant", "content": "{}"}
        usage = {"prompt_tokens": 75, "completion_tokens": 31}
        body = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def test_an_https_upstream_is_metered_only_if_its_certificate_is_trusted(bench):
    options = "-x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out cert.pem"
    extensions = ("-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=critical,CA:FALSE")
    bench.output("openssl", "req", *options.split(), *extensions)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(bench.root / "cert.pem", bench.root / "key.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        flags = ("--exclude=dirty.sh", "--model=openai/m", f"--base-url=https://127.0.0.1:{server.server_port}")
        assert "certificate" in bench.json(*SMALL, *flags, code=4)["stop_reason"]
        bench.env["SSL_CERT_FILE"] = str(bench.root / "cert.pem")
        trial = bench.json("resume", "run")["trials"][0]
        server.shutdown()
    assert trial["tokens"]["total"] == 106 * trial["requests"] > 0
