"""The command line. Commands import what they need only when they run, so `--help` is instant."""

import os
import re
import sqlite3
import sys

import click

from .commands import browse, comparing, history, models, owning, running, tasks
from .terminal import console


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="patternbook")
def cli() -> None:
    """Run, compare and copy LangGraph agent patterns.

    To start, try: patternbook run react-agent "What is 17 * 23?"
    """


for command in (
    browse.list_,
    browse.show,
    running.run,
    running.chat,
    running.resume,
    history.runs,
    history.trace,
    comparing.compare,
    tasks.tasks,
    models.model,
    owning.new,
    owning.check,
    owning.copy,
    owning.update,
):
    cli.add_command(command)


def start() -> None:
    console.prepare()
    try:
        code = cli(standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        console.note(error.format_message())
        code = 2
    except click.ClickException as error:
        code = _fail(error.format_message(), error.exit_code)
    except BrokenPipeError:
        os._exit(1)
    except ConnectionError as error:
        database = sys.modules.get(f"{__name__.partition('.')[0]}.kit.storage.database")
        if not (database and isinstance(error, database.StoreUnavailable)):
            raise
        code = _fail(str(error), 1)
    except sqlite3.Error as error:
        from ..kit.storage.sqlite import cause_of

        code = _fail(f"The store can't be used: {cause_of(error)}.", 1)
    except ValueError as error:
        kit = sys.modules.get(f"{__name__.partition('.')[0]}.kit")
        if not (kit and isinstance(error, kit.SetupError)):
            raise
        code = _fail(str(error), 2)
    console.leave(code or 0)


def _fail(message: str, code: int) -> int:
    # A URL in the wrong place comes back in click's own message.
    message = re.sub(r"(postgres(?:ql)?://[^:/@\s]*):\S*@", r"\1@", message)
    console.note(f"Error: {' '.join(message.splitlines())}")
    return code
