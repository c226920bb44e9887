"""Commands that use a stored run."""

import json
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import agentcf
from agentcf.cli.arguments import BaseUrl, Count, Items, Json, RunFolder, Set, settings_from
from agentcf.errors import AgentCFError
from agentcf.text import plain


class Format(StrEnum):
    md = "md"
    csv = "csv"
    tex = "tex"


def recommend(
    run: RunFolder,
    user: Annotated[str, Argument(metavar="USER", help="A user's id.")],
    count: Count = 10,
    as_json: Json = False,
) -> None:
    """Recommend from the whole catalogue, with the notes behind each pick."""
    from agentcf.cli.views import show_recommendations
    from agentcf.terminal import console

    with console(stderr=True).status("Loading. The first time, this embeds the whole catalogue."):
        picks = agentcf.Run(run).recommend(user, count)
    if as_json:
        print(json.dumps([asdict(pick) for pick in picks], indent=2))
    else:
        show_recommendations(picks)


def ask(
    run: RunFolder,
    agent: Annotated[str | None, Argument(metavar="AGENT", help="An id or a title.")] = None,
    question: Annotated[str | None, Argument(metavar="QUESTION", help="What to ask it.")] = None,
    show: Annotated[
        list[str] | None, Option(metavar="TEXT", help="An offer to the population. Repeat it for a choice.")
    ] = None,
    users: Annotated[int, Option(min=1, metavar="N", help="How many agents see the offers.")] = 100,
    segments: Annotated[int, Option(min=1, metavar="N", help="The most taste segments.")] = 4,
    as_json: Json = False,
    base_url: BaseUrl = None,
    settings: Set = None,
) -> None:
    """Put a question to one agent, or show the population an item or several versions of a text."""
    from agentcf.cli.views import show_results
    from agentcf.polling import fidelity

    stored, changes = agentcf.Run(run), settings_from(settings, base_url)
    if show and agent is None:
        results = stored.poll(show, users=users, segments=segments, settings=changes)
        if as_json:
            print(json.dumps(results, indent=2))
        else:
            show_results(results, transcripts=True)
    elif agent and question and not show:
        answer = stored.ask(agent, question, settings=changes)
        with stored.read() as journal:
            measured = fidelity(journal)
        print(
            json.dumps({"answer": answer, "notes": [measured]})
            if as_json
            else f"{answer}\n\n{plain(measured)}"
        )
    else:
        raise AgentCFError("Give either an agent and a question, or --show TEXT.")


def learn(
    run: RunFolder,
    data: Annotated[
        str | None, Option(metavar="PATH", help="More interactions, of old or new users.")
    ] = None,
    items: Items = None,
    warm: Annotated[
        bool, Option("--warm", help="Give those items a memory, from trained items like them.")
    ] = False,
    base_url: BaseUrl = None,
    settings: Set = None,
) -> None:
    """Teach a finished run new interactions, users and items."""
    from agentcf.terminal import TerminalProgress

    if items is None and (data is None or warm):
        raise AgentCFError(
            "Give --items to warm." if warm else "There is nothing to learn. Give --data or --items."
        )
    changes = settings_from(settings, base_url)
    steps = agentcf.Run(run).learn(data, items, warm=warm, settings=changes, progress=TerminalProgress())
    print(f"New steps: {steps:,}." if data or warm else "Added the items that were new.")


def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Finished runs.")],
    form: Annotated[Format | None, Option("--format", help="Print Markdown, CSV or LaTeX.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write a page, all tables and SVG plots here.")
    ] = None,
) -> None:
    """Show one run's tables or compare several, and export them."""
    from agentcf.cli.views import show_tables
    from agentcf.report.export import FORMATS
    from agentcf.report.files import report_tables, write_report

    distinct = len({folder.name for folder in runs}) == len(runs)
    results = {
        folder.resolve().name if distinct else str(folder): agentcf.Run(folder).results for folder in runs
    }
    if out:
        write_report(results, out)
    if form:
        print("\n".join(map(FORMATS[form], report_tables(results))), end="")
    else:
        show_tables(report_tables(results))


def view(
    run: RunFolder,
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8765,
) -> None:
    """Browse a run in a local web application, while it is going too."""
    import socket

    import uvicorn

    from agentcf.viewer.app import viewer

    app = viewer(run)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        raise AgentCFError(f"Port {port} cannot be used. Choose another with --port.") from None
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
