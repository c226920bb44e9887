"""The command line. Each command imports what it needs only when it runs."""

import os
import sys

import typer

from agentcf.cli import data, memory, running
from agentcf.errors import AgentCFError
from agentcf.text import plain

app = typer.Typer(
    help="Turn an interaction log into LLM user and item agents with readable memories.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(running.run)
app.command()(running.recommend)
app.command()(running.learn)
app.add_typer(memory.app, name="memory")
app.add_typer(data.app, name="data")


def main() -> None:
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    try:
        app()
    except AgentCFError as error:
        sys.exit(f"Error: {plain(str(error))}")
    except OSError as error:
        sys.exit(f"Error: {plain(str(error))}. Whatever a run had recorded is safe.")
