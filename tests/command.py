"""Run the real command line in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


class Finished(subprocess.CompletedProcess):
    @property
    def json(self):
        return json.loads(self.stdout)


class Command:
    def __init__(self, folder, program=(sys.executable, ROOT / "main.py")):
        self.folder, self.program = folder, program

    def start(self, *words, cwd=None, **variables):
        return subprocess.Popen(
            [str(word) for word in (*self.program, *words)],
            cwd=cwd or self.folder,
            env=os.environ | {"PYTHONIOENCODING": "utf-8"} | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )

    def __call__(self, *words, typed="", seconds=60, **options):
        return finish(self.start(*words, **options), typed, seconds)

    def refuses(self, *words, **options):
        """The one line that a wrong call gets."""
        done = self(*words, **options)
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
        line, *more = done.stderr.splitlines()
        assert not more, done.stderr
        return line


def finish(process, typed="", seconds=60):
    try:
        out, err = process.communicate(typed, timeout=seconds)
    finally:
        process.kill()
    assert "Traceback" not in err, err
    return Finished(process.args, process.returncode, out, err)
