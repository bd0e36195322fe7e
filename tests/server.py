"""A scripted model server on loopback. It is a test double, and speaks whatever it is told to."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}


@dataclass
class Response:
    body: str | dict = ""
    status: int = 200
    kind: str = "application/json"
    headers: dict = field(default_factory=dict)
    drops: bool = False
    hangs: bool = False
    halfway: threading.Event | None = None  # the second half is sent once this is set


def events(*items, named=False, **fields):
    """Server-sent events."""
    lines = [
        (f"event: {item['type']}\n" if named else "")
        + f"data: {item if isinstance(item, str) else json.dumps(item)}\n\n"
        for item in items
    ]
    return Response("".join(lines), kind="text/event-stream", **fields)


def chunk(finish=None, usage=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return {"id": "c", "object": "chat.completion.chunk", "choices": [choice], "usage": usage}


def call(name, arguments, id="call_1", **extra):
    text = json.dumps(arguments) if isinstance(arguments, dict) else arguments
    return {"id": id, "type": "function", "function": {"name": name, "arguments": text}, **extra}


def reply(content=None, *calls, finish=None, usage=USAGE, **fields):
    """A chat completion, whole or streamed as the request asks."""
    finish = finish or ("tool_calls" if calls else "stop")

    def respond(request):
        if not request.get("stream"):
            message = {"role": "assistant", "content": content, "tool_calls": calls or None}
            choice = {"index": 0, "message": message | fields, "finish_reason": finish}
            return Response({"id": "c", "choices": [choice], "usage": usage})
        words = [content[i : i + 4] for i in range(0, len(content or ""), 4)]
        return events(
            chunk(role="assistant", **fields),
            *(chunk(content=word) for word in words),
            *(chunk(tool_calls=[one | {"index": i}]) for i, one in enumerate(calls)),
            chunk(finish, usage),
            "[DONE]",
        )

    return respond


def error(status, message="Something went wrong.", headers=None, **fields):
    return Response({"error": {"message": message, **fields}}, status, headers=headers or {})


class Server(ThreadingHTTPServer):
    """Answers with its script in order, and repeats the last line."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.flags = ("--model", "openai:scripted", "--base-url", f"{self.address}/v1")
        self.closing, self.was_asked, self.lock = (
            threading.Event(),
            threading.Event(),
            threading.Lock(),
        )
        # What Ollama's client asks on the side. These paths take no line of the script.
        self.routes = dict.fromkeys(("/api/show", "/api/ps", "/api/generate"), error(404))
        self.play()

    def play(self, *script):
        self.script, self.requests, self.headers, self.paths = script, [], [], []
        return self

    @property
    def last_text(self):
        return json.dumps(self.requests[-1], ensure_ascii=False)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._respond(self.server.routes.get(self.path, error(404)), {})

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path in server.routes:
            self._respond(server.routes[self.path], request)
            return
        with server.lock:
            line = server.script[min(len(server.requests), len(server.script) - 1)]
            server.requests.append(request)
            server.headers.append(self.headers)
            server.paths.append(self.path)
        server.was_asked.set()
        self._respond(line, request)

    def _respond(self, line, request):
        while callable(line):
            line = line(request)
        if line.hangs:
            self.server.closing.wait(60)
            return
        body = (line.body if isinstance(line.body, str) else json.dumps(line.body)).encode()
        headers = {"Content-Type": line.kind, "Content-Length": len(body) + line.drops}
        with suppress(ConnectionError):
            self.send_response(line.status)
            for name, value in (headers | line.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            if line.halfway:
                self.wfile.write(body[: len(body) // 2])
                body = body[len(body) // 2 :]
                line.halfway.wait(60)
            self.wfile.write(body)

    def log_message(self, *_):
        pass
