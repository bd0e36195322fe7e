"""Run each job in a fork of one process that has done the slow imports, and keep it offline."""

import ast
import asyncio
import inspect
import multiprocessing
import os
import runpy
import socket
import sys
import tempfile
import types
from pathlib import Path

import pytest

from . import stand_ins

SLOW_IMPORTS = [
    __name__,
    "patternbook.app.cli",
    "patternbook.app.running.runner",
    "patternbook.app.comparing.planning",
    "patternbook.app.comparing.reporting.report",
    "patternbook.kit.models.openai_compatible",
    "langgraph.prebuilt",
    "openai.resources.chat.chat",
    "httpcore2",
    "jsonschema",
    "genai_prices.data",
]
DEADLINE_SECONDS = 300
REFUSED = "An example may reach only the scripted model"


def run(job, *arguments, folder, variables, port):
    """The job's exit code, and all that it wrote."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(SLOW_IMPORTS)
    with tempfile.NamedTemporaryFile() as log:
        process = context.Process(
            target=_in_the_fork, args=(job, arguments, folder, variables, port, log.name)
        )
        process.start()
        try:
            process.join(DEADLINE_SECONDS)
        finally:
            process.kill()
            process.join()
        return process.exitcode, Path(log.name).read_text("utf-8", "replace")


def _in_the_fork(job, arguments, folder, variables, port, log):
    output = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    sys.path.insert(0, str(folder))
    for name in [name for name in sys.modules if name.startswith("patternbook.app")]:
        del sys.modules[name]  # on import, the app notes when it was started
    sys.modules["xllamacpp"] = None  # so that no local model can start
    if port:
        sys.addaudithook(lambda event, details: _stay_offline(event, details, port))
    job(*arguments)


def _stay_offline(event, details, port):
    if event == "socket.getaddrinfo":
        address = details[:2]
    elif event == "socket.connect" and details[0].family != socket.AF_UNIX:
        address = details[1][:2]
    else:
        return
    if address not in (("127.0.0.1", port), (b"127.0.0.1", port)):
        os.write(2, f"{REFUSED}, not {address}.\n".encode())
        os._exit(1)  # an exception would be retried, or become a tool's result


def script(file, words):
    sys.argv = [file, *words]
    sys.path.insert(0, str(Path(file).absolute().parent))
    runpy.run_path(file, run_name="__main__")


def module(name, words):
    sys.argv = [name, *words]
    runpy.run_module(name, run_name="__main__", alter_sys=True)


def tests(words):
    sys.exit(int(pytest.main(["-p", "no:cacheprovider", *words])))


def examples(page, blocks):
    """Run the blocks in one namespace, and each test that one of them defines."""
    sys.modules["__main__"] = main = types.ModuleType("__main__")
    names = vars(main)
    names.update(stand_ins.names())
    for block in blocks:
        source = "\n" * (block.line - 1) + block.whole_text  # tracebacks show the page's lines
        code = compile(source, page, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
        _finish(eval(code, names))
        for name in [name for name in names if name.startswith("test_")]:
            _finish(names.pop(name)())


def _finish(result):
    if inspect.iscoroutine(result):
        asyncio.run(result)
