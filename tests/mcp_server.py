"""A small MCP server, on stdio or on loopback HTTP. It is a test double, and starts at once."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from tests.server import Response

TOOLS = {
    "echo": {"type": "object", "properties": {"config": {"type": "string"}}},
    "secret": {"type": "object"},
    "hang": {"type": "object"},
    "die": {"type": "object"},
    "files.fail": {"type": "object"},
    "give": {"type": "object"},
    "broken": {"type": "object", "properties": {"a": {"$ref": "#/nowhere"}}},
}
HINTS = {"secret": {"readOnlyHint": True}, "hang": {"idempotentHint": True}}


def answer(request, name):
    params = request.get("params", {})
    if request["method"] == "initialize":
        result = {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": name, "version": "1"},
        }
    elif request["method"] == "tools/list":
        tools = [
            {"name": tool, "inputSchema": schema, "annotations": HINTS.get(tool, {})}
            for tool, schema in TOOLS.items()
        ]
        is_first = not params.get("cursor")
        result = {"tools": tools[:2], "nextCursor": "more"} if is_first else {"tools": tools[2:]}
    elif request["method"] == "tools/call" and params["name"] == "give":
        result = {"content": []} | params["arguments"]
    elif request["method"] == "tools/call":
        text = call(params["name"], params.get("arguments"), name)
        result = {"content": [{"type": "text", "text": text}], "isError": "." in params["name"]}
    else:
        return {"jsonrpc": "2.0", "id": request["id"], "error": {"code": -32601, "message": "No"}}
    return {"jsonrpc": "2.0", "id": request["id"], "result": result}


def call(tool, arguments, name):
    if tool == "hang":
        Path("hanging").touch()
        time.sleep(60)
    if tool == "die":
        os._exit(1)
    return os.environ["PAT"] if tool == "secret" else f"{name} got {json.dumps(arguments)}"


def over_http(request):
    """A line for the script of `tests.server.Server`."""
    return Response(answer(request, "web")) if "id" in request else Response(status=202)


def entry(name, *flags, **fields):
    """What starts this server, in an `mcpServers` file."""
    env = {"PYTHONPATH": str(Path(__file__).parents[1]), **fields.pop("env", {})}
    words = ["-m", "tests.mcp_server", name, *flags]
    return {"command": sys.executable, "args": words, "env": env, **fields}


def still_running(folder, seconds=0):
    """Those of the processes that the servers in `folder` noted. Needs POSIX."""
    pids, end = (folder / "pids").read_text().split(), time.monotonic() + seconds
    while (alive := [pid for pid in pids if _is_alive(pid)]) and time.monotonic() < end:
        time.sleep(0.05)
    return alive


def _is_alive(pid):
    try:
        os.kill(int(pid), 0)
        status = Path(f"/proc/{pid}/status")
        return not (status.exists() and "zombie" in status.read_text())
    except OSError:
        return False


def serve(name, *flags):
    pids = [os.getpid()]
    if "stubborn" in flags:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        pids.append(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"]).pid)
    with Path("pids").open("a") as file:
        print(*pids, file=file)
    if "crash" in flags:
        sys.exit(f"Error: the key {os.environ['PAT']} is wrong")
    for request in map(json.loads, sys.stdin):
        if request["method"] == "tools/call" and "PAT" in os.environ:
            log = {"level": "error", "data": f"Using {os.environ['PAT']}"}
            print(json.dumps({"jsonrpc": "2.0", "method": "notifications/message", "params": log}))
        if "id" in request and "mute" not in flags:
            print(json.dumps(answer(request, name)), flush=True)
    time.sleep(60 if "stubborn" in flags else 0)


if __name__ == "__main__":
    serve(*sys.argv[1:])
