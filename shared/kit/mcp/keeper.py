"""A script that runs one server, and ends its whole process group with it or with our program.

Nothing in the program itself could do that after `kill -9`. On Windows a job object does it.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time

POLL_SECONDS = 0.05
GRACE_SECONDS = 1


def keep(parent: int, command: list[str]) -> None:
    if sys.platform == "win32":
        return
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"{command[0]}: {error.strerror}")
    while server.poll() is None and os.getppid() == parent:
        time.sleep(POLL_SECONDS)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(os.getpid(), signal.SIGTERM)  # the MCP library makes this process a group's leader
    with contextlib.suppress(subprocess.TimeoutExpired):
        server.wait(GRACE_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    keep(int(sys.argv[1]), sys.argv[2:])
