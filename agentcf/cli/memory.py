"""`agentcf memory`."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import agentcf
from agentcf.cli.arguments import BaseUrl, Count, RunFolder, Set, settings_from
from agentcf.errors import AgentCFError

app = Typer(help="Read the agents' memories, and try changing them.", no_args_is_help=True)
_AGENT = Argument(metavar="AGENT", help="An id or a title; user:ID or item:ID.")
Agent = Annotated[str, _AGENT]


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"
    parquet = "parquet"


@app.command()
def show(
    run: RunFolder,
    agent: Annotated[str | None, _AGENT] = None,
    everything: Annotated[bool, Option("--all", help="Every note, not only the latest.")] = False,
) -> None:
    """Show an agent's memory or, with no agent, one user's and one item's."""
    from agentcf.cli.views import show_memory

    stored = agentcf.Run(run)
    memories = stored.examples() if agent is None else [stored.memory(agent)]
    if not memories:
        raise AgentCFError(f"{run}: no agent has learned anything in this run.")
    for memory in memories:
        show_memory(memory, everything)


@app.command()
def history(run: RunFolder, agent: Agent) -> None:
    """List every version of an agent's summary and every note, each with its step."""
    from agentcf.cli.views import show_entries

    memory = agentcf.Run(run).memory(agent)
    show_entries(f"{memory.name} (`agentcf memory step` shows what made each)", memory.entries, owners=False)


@app.command()
def step(run: RunFolder, number: Annotated[int, Argument(metavar="STEP", help="A step's number.")]) -> None:
    """Show a step: the interaction, the prompts, the replies and what it wrote."""
    from agentcf.cli.views import show_step

    show_step(*agentcf.Run(run).step(number))


@app.command()
def diff(
    run: RunFolder,
    agent: Agent,
    first: Annotated[
        int | None, Argument(metavar="FROM", help="A step. Default: before the last change.")
    ] = None,
    last: Annotated[int | None, Argument(metavar="TO", help="A step. Default: now.")] = None,
) -> None:
    """Show, word by word, how an agent's summary changed."""
    from agentcf.cli.views import show_changes

    show_changes(agentcf.Run(run).memory(agent).diff(first, last))


@app.command()
def search(
    run: RunFolder,
    words: Annotated[list[str], Argument(metavar="WORDS...", help="What to look for.")],
    meaning: Annotated[bool, Option("--meaning", help="By sense, not by the words.")] = False,
    count: Count = 20,
) -> None:
    """Find agents by what they remember."""
    from agentcf.cli.views import show_entries

    found = agentcf.Run(run).matches(" ".join(words), count, meaning)
    show_entries(f"{len(found)} agents", found)


@app.command()
def trace(
    run: RunFolder,
    agent: Agent,
    phrase: Annotated[str, Argument(metavar="PHRASE", help="Words in its memory.")],
) -> None:
    """Follow a phrase back through the items and users that it came from."""
    from agentcf import inspecting
    from agentcf.cli.views import show_entries

    with agentcf.Run(run).read() as journal:
        chain = inspecting.trace(journal, inspecting.find(journal, agent), phrase)
        show_entries(inspecting.origin(journal, chain, phrase), chain)


@app.command()
def edit(
    run: RunFolder,
    agent: Agent,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for the changed copy.")],
    summary: Annotated[str | None, Option(metavar="TEXT", help="Its new summary.")] = None,
    revert: Annotated[int | None, Option(metavar="STEP", help="Forget all after this step.")] = None,
    user: Annotated[str | None, Option(metavar="ID", help="Whose ranking to show.")] = None,
    base_url: BaseUrl = None,
    settings: Set = None,
) -> None:
    """What if: change a memory in a copy of the run, and see the ranking move."""
    from agentcf.cli.views import show_results

    changes = settings_from(settings, base_url)
    show_results(
        agentcf.Run(run).what_if(agent, out, summary=summary, revert=revert, user=user, settings=changes)
    )


@app.command()
def export(
    run: RunFolder,
    form: Annotated[Format | None, Option("--format", help="Default: the suffix of --out, or jsonl.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Default: standard output.")] = None,
) -> None:
    """Export every memory in a fixed order: JSON lines by agent, or a table by summary and note."""
    import contextlib

    stored = agentcf.Run(run)
    form = form or next((f for f in Format if out and out.suffix.lower() == f".{f}"), Format.jsonl)
    if form == Format.parquet and out is None and sys.stdout.isatty():
        raise AgentCFError("Parquet is not text. Name a file with --out.")
    with out.open("wb") if out else contextlib.nullcontext(sys.stdout.buffer) as file:
        if form == Format.jsonl:
            file.writelines(json.dumps(memory.as_json()).encode() + b"\n" for memory in stored.memories())
        elif form == Format.parquet:
            stored.entries().write_parquet(file)
        else:
            from agentcf.report.export import csv_text

            table = stored.entries()
            file.write(csv_text(table.columns, table.iter_rows()).encode())
