"""Commands that start, price and replay runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import agentcf
from agentcf.cli.arguments import BaseUrl, Items, RunFolder, Set, Users, settings_from

Scenario = Annotated[
    str, Argument(metavar="SCENARIO", help="A YAML file, or a built-in name such as quickstart.")
]
Data = Annotated[str | None, Option(metavar="PATH|NAME", help="The interaction log.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="Where to write. Default: a folder under runs/.")]


def _with_scenario(action: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options that describe a run."""

    def command(
        context: typer.Context,
        scenario: Scenario,
        data: Data = None,
        items: Items = None,
        users: Users = None,
        model: Annotated[
            str | None, Option(metavar="NAME", help="local/HUB_ID, openai/NAME or provider/NAME.")
        ] = None,
        base_url: BaseUrl = None,
        recipe: Annotated[
            str | None, Option(metavar="grounded|paper", help="How memories are trained.")
        ] = None,
        rankers: Annotated[str | None, Option(metavar="A,B", help="The rankers to score.")] = None,
        repeats: Annotated[int | None, Option(metavar="N", help="Candidate sets for each user.")] = None,
        concurrency: Annotated[int | None, Option(metavar="N", help="Requests in flight.")] = None,
        seed: Annotated[int | None, Option(metavar="N", help="Keys every random draw.")] = None,
        budget_usd: Annotated[
            float | None, Option(metavar="X", help="The most to spend. Default: 5.")
        ] = None,
        from_run: Annotated[
            str | None, Option("--from", metavar="RUN", help="Start from this run's agents.")
        ] = None,
        out: Out = None,
        settings: Set = None,
    ) -> None:
        action(**context.params | {"settings": settings_from(settings)})

    command.__name__, command.__doc__ = action.__name__, action.__doc__
    return command


@_with_scenario
def run(**choices: Any) -> None:
    """Run a scenario. The same command continues an unfinished run."""
    from agentcf.cli.views import show_results
    from agentcf.terminal import TerminalProgress

    progress = TerminalProgress()
    try:
        finished = agentcf.run(**choices, progress=progress)
    except KeyboardInterrupt:
        progress.note("Stopped. The same command continues from here.")
        raise typer.Exit(130) from None
    show_results(finished.results)
    progress.note(f"Plots and transcripts: {finished.folder / 'report.html'}")
    if finished.results["steps"]:
        progress.note(f"To look inside the agents: agentcf view {finished.folder}")


@_with_scenario
def estimate(**choices: Any) -> None:
    """Estimate a run's requests, tokens, price and time, with no paid call."""
    print("\n".join(agentcf.estimate(**choices).lines()))


def sweep(
    scenario: Scenario,
    seeds: Annotated[str, Option(metavar="0,1", help="Seeds to try.")] = "",
    models: Annotated[str, Option(metavar="A,B", help="Models to try.")] = "",
    recipes: Annotated[str, Option(metavar="A,B", help="Recipes to try.")] = "",
    workers: Annotated[int | None, Option(min=1, metavar="N", help="Runs at once, on Ray.")] = None,
    data: Data = None,
    items: Items = None,
    users: Users = None,
    base_url: BaseUrl = None,
    out: Out = None,
    settings: Set = None,
) -> None:
    """Run a scenario for every mix of seeds, models and recipes. Each run has its own budget."""
    from agentcf.cli.views import show_tables
    from agentcf.report.files import report_tables

    listed: dict[str, Any] = {"seeds": seeds, "models": models, "recipes": recipes}
    axes: dict[str, Any] = {key: text.replace(",", " ").split() for key, text in listed.items()}
    choices: dict[str, Any] = {"data": data, "items": items, "users": users, "base_url": base_url, "out": out}
    runs = agentcf.sweep(scenario, workers=workers, settings=settings_from(settings), **axes, **choices)
    show_tables(report_tables({each.folder.name: each.results for each in runs}))


def replay(run: RunFolder) -> None:
    """Work a run's results out again from its journal, offline, and check that they are the same."""
    from agentcf.cli.views import show_results
    from agentcf.terminal import TerminalProgress

    progress = TerminalProgress()
    show_results(agentcf.Run(run).replay(progress))
    progress.note("The replay gives the stored results.")
