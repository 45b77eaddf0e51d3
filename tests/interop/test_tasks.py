"""Tasks with the real Claude Code, and inside bubblewrap."""

import json
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from test_preset_tools import CLAUDE_CODE


def test_claude_code_solves_the_examples_tasks_that_its_model_knows(bench):
    example = shutil.copytree(bench.repository / "arms/examples/tasks", bench.root / "tasks")
    tasks = [json.loads(line) for line in (example / "tasks.jsonl").read_text().splitlines()]
    known = {task["issue"]: task["id"] for task in tasks if task["repo"] == "ledger"}

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
            said = json.dumps(messages)
            asked = [name for issue, name in known.items() if json.dumps(issue)[1:-1] in said]
            call = None
            if asked and "tool_result" not in said:
                call = CLAUDE_CODE.run(f"git apply {example}/solutions/{asked[0]}.patch")
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            for event in CLAUDE_CODE.events(call, "call_0"):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    experiment = example / "experiment.toml"
    experiment.write_text(experiment.read_text() + "shell = true\n")
    agent = ["--agent=claude-code", f"--model={CLAUDE_CODE.model}", "--repeat=1"]
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        summary = bench.json("run", "tasks", *agent, f"--base-url=http://127.0.0.1:{server.server_port}")
        server.shutdown()
    assert [(trial["solved"], trial["failures"]) for trial in summary["trials"]] == [(5, {}), (5, {})]
    assert summary["tasks"] == {"ignored": [], "suspect": [], "flaky": []}


def test_bubblewrap_keeps_a_node_and_a_check_inside_their_workspace(bench):
    if subprocess.run(["bwrap", "--ro-bind", "/", "/", "true"], check=False).returncode != 0:
        pytest.skip("this machine does not let bubblewrap make a namespace")
    outside = bench.root / "outside"
    (bench.root / "tasks.csv").write_text("id\none\n")
    (bench.root / "arm.toml").write_text(
        f"start = 'a'\n[nodes.a]\nkind = 'command'\nrun = ['sh', '-c', 'touch {outside}; touch fixed']\n"
    )
    (bench.root / "e.toml").write_text(
        "arms = ['arm.toml']\nrepeat = 1\n"
        f"[judge]\ncheck = ['sh', '-c', 'touch {outside}; test -f fixed']\n"
        "[corpus]\nrows = 'tasks.csv'\nworkspace = 'corpus'\nmay_change = ['fixed']\n"
        "wrap = ['bwrap', '--ro-bind', '/', '/', '--dev', '/dev', '--bind', '{{ workspace }}', '{{ workspace }}']\n"
    )
    assert bench.json("run", "e.toml")["trials"][0]["solved"] == 1
    assert not outside.exists()
