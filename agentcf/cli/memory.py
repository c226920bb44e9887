"""`agentcf memory`."""

import json
from typing import Annotated

from typer import Argument, Option, Typer

import agentcf
from agentcf.cli.arguments import RunFolder

app = Typer(help="Read the agents' memories.", no_args_is_help=True)


@app.command()
def show(
    run: RunFolder,
    agent: Annotated[
        str | None, Argument(metavar="AGENT", help="An id or a title; user:ID or item:ID.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Every note, not only the latest.")] = False,
) -> None:
    """Show an agent's memory or, with no agent, one user's and one item's."""
    from agentcf.cli.views import show_memory

    stored = agentcf.Run(run)
    memories = stored.examples() if agent is None else [stored.memory(agent)]
    if not memories:
        raise agentcf.AgentCFError(f"{run}: no agent has learned anything in this run.")
    for memory in memories:
        print()
        show_memory(memory, everything)


@app.command()
def export(run: RunFolder) -> None:
    """Print every agent's memory as JSON lines, in a fixed order."""
    for memory in agentcf.Run(run).memories():
        print(json.dumps(memory.as_json()))
