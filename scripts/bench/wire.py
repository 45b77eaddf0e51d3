"""A bare provider and its clients, on raw sockets so that their own time is small beside a proxy's.

wire.py serve PORT | latency | streams PORT
"""

import asyncio
import json
import os
import socket
import statistics
import sys
import time
import urllib.parse
from pathlib import Path

STREAMS = 256
USAGE = {"prompt_tokens": 75, "completion_tokens": 31, "total_tokens": 106}
CHOICE = {"index": 0, "message": {"role": "assistant", "content": "hi"}, "finish_reason": "stop"}
REPLY = {"id": "1", "object": "chat.completion", "created": 1, "model": "gpt-4o", "choices": [CHOICE], "usage": USAGE}


def message(first_line: str, body: object) -> bytes:
    text = json.dumps(body)
    return f"{first_line}\r\ncontent-type: application/json\r\ncontent-length: {len(text)}\r\n\r\n{text}".encode()


def length_in(head: bytes) -> int:
    return int(head.lower().split(b"content-length:")[1].split()[0])


async def serve(port: int) -> None:
    """A stream gets its first event at once, and the rest only after a request for /release."""
    released = asyncio.Event()
    whole = message("HTTP/1.1 200 OK", REPLY)

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while first := await reader.read(1):
            head = first + await reader.readuntil(b"\r\n\r\n")
            if json.loads(await reader.readexactly(length_in(head))).get("stream"):
                writer.write(b'HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\ndata: {"id":"first"}\n\n')
                await released.wait()
                writer.write(f"data: {json.dumps({'choices': [], 'usage': USAGE})}\n\ndata: [DONE]\n\n".encode())
                break
            if b"/release" in head:
                released.set()
            writer.write(whole)
        writer.close()

    await (await asyncio.start_server(answer, "127.0.0.1", port, backlog=1024)).serve_forever()


def connect(url: str, stream: bool = False) -> tuple[socket.socket, bytes]:
    parts = urllib.parse.urlsplit(url)
    connection = socket.create_connection(("127.0.0.1", parts.port or 80), timeout=30)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    body = {"model": "gpt-4o", "stream": stream, "messages": [{"role": "user", "content": "hello"}]}
    head = f"POST {parts.path}/chat/completions HTTP/1.1\r\nhost: {parts.netloc}\r\nauthorization: Bearer sk-made-up"
    return connection, message(head, body)


def read_until(connection: socket.socket, words: bytes, ending: tuple[bytes, ...] = (b"",)) -> None:
    seen = b""
    while words not in seen or not seen.endswith(ending):
        more = connection.recv(65536)
        if not more or (not seen and more.startswith(b"HTTP") and b" 200 " not in more[:15]):
            raise ConnectionError(seen + more)
        seen += more


def latency(url: str) -> float:
    """The median time of a request on one connection, in seconds."""
    connection, request = connect(url)
    times = []
    for _ in range(1200):
        start = time.perf_counter()
        connection.sendall(request)
        read_until(connection, b"total_tokens", (b"}", b"\r\n0\r\n\r\n"))
        times.append(time.perf_counter() - start)
    return statistics.median(times[200:])


def streams(port: int) -> None:
    """Times out unless every stream's first event arrives while all are still open."""
    clients = [connect(os.environ["OPENAI_BASE_URL"], stream=True) for _ in range(STREAMS)]
    for connection, request in clients:
        connection.sendall(request)
    for connection, _ in clients:
        read_until(connection, b"first")
    release, request = connect(f"http://127.0.0.1:{port}/release")
    release.sendall(request)
    for connection, _ in clients:
        read_until(connection, b"[DONE]")


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        asyncio.run(serve(int(sys.argv[2])))
    elif sys.argv[1] == "streams":
        streams(int(sys.argv[2]))
    else:
        Path(os.environ["ROUTEBENCH_CWD"], "latency").write_text(str(latency(os.environ["OPENAI_BASE_URL"])))
