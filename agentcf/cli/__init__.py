"""The command line. Each command imports what it needs only when it runs."""

import gc
import io
import os
import sys
from typing import Annotated

import typer

from agentcf.cli import data, memory, model, running, using
from agentcf.errors import AgentCFError
from agentcf.text import plain

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"agentcf {version('agentcf')}")
        raise typer.Exit


@app.callback()
def root(
    _: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Turn an interaction log into LLM user and item agents with readable memories."""


for command in (running.run, running.estimate, running.sweep, running.replay):
    app.command()(command)
for command in (using.recommend, using.ask, using.learn, using.report, using.view):
    app.command()(command)
app.add_typer(memory.app, name="memory")
app.add_typer(data.app, name="data")
app.add_typer(model.app, name="model")


def main() -> None:
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    # Imports and memories are many objects that live long, so frequent collection only costs time.
    gc.set_threshold(50_000, 20, 100)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="agentcf")
    except AgentCFError as error:
        sys.exit(f"Error: {plain(str(error))}")
    except OSError as error:
        sys.exit(f"Error: {plain(str(error))}. Whatever a run had recorded is safe.")
