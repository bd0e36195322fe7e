"""Redis and Aegra workers on loopback, started as docs/deploying.md starts them."""

import os
import shlex
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
from langgraph_sdk import get_sync_client

TOKEN = "a-token-for-the-tests"
SECONDS = 180
# A dead worker's runs are taken over sooner than by default.
LEASES = {
    "LEASE_DURATION_SECONDS": "10",
    "HEARTBEAT_INTERVAL_SECONDS": "2",
    "REAPER_INTERVAL_SECONDS": "1",
}


def until(condition, pause=0.1):
    deadline = time.monotonic() + SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return value


def result_of(client, thread, graph, **given):
    """Streamed, since Aegra answers `runs.wait` only every two seconds."""
    result = {}
    for part in client.runs.stream(thread, graph, **given):
        assert part.event != "error", part.data
        result |= part.data if part.event == "values" else {}
    return result


@dataclass
class Process:
    process: subprocess.Popen
    port: int
    log: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def is_alive(self):
        return self.process.poll() is None

    def is_listening(self):
        assert self.is_alive, self.log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        """The whole group, since `aegra serve` runs the worker as its child."""
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


@dataclass
class Cluster:
    folder: Path
    workers: list[Process]

    def client(self, user="shopper", worker=None):
        worker = worker or next(one for one in self.workers if one.is_alive)
        headers = {"Authorization": f"Bearer {TOKEN}", "X-User-Id": user}
        timeout = httpx.Timeout(SECONDS)
        return get_sync_client(url=worker.url, api_key=None, headers=headers, timeout=timeout)


@contextmanager
def listening(words, folder, variables):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = folder / f"{port}.log"
    with log.open("w") as file:
        process = subprocess.Popen(
            [*words, "--port", str(port)],
            cwd=folder,
            env=variables,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    started = Process(process, port, log)
    try:
        until(started.is_listening)
        yield started
    finally:
        started.kill()


@contextmanager
def running_cluster(folder, serve, database, model, workers=2, **settings):
    """`serve` is the command that `copy --server` printed."""
    programs = Path(os.environ["WORKERS_ENV"], "bin").absolute()
    variables = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "HOME": str(folder)}
    with ExitStack() as stack:
        words = ["redis-server", "--bind", "127.0.0.1", "--save", ""]
        redis = stack.enter_context(listening(words, folder, variables))
        settings = {
            "PATTERNBOOK_MODEL": "openai:scripted",
            "OPENAI_BASE_URL": model.address,
            "PATTERNBOOK_TOKEN": TOKEN,
            "DATABASE_URL": database,
            "REDIS_URL": f"redis://127.0.0.1:{redis.port}",
            "REDIS_BROKER_ENABLED": "true",
            "SQLALCHEMY_MAX_OVERFLOW": "0",
            "LANGGRAPH_MAX_POOL_SIZE": "5",
            **LEASES,
            **settings,
        }
        (folder / ".env").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
        # One after the other, since the first makes the tables.
        started = [
            stack.enter_context(listening(shlex.split(serve), folder, variables))
            for _ in range(workers)
        ]
        yield Cluster(folder, started)
