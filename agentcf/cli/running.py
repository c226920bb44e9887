"""Commands that train agents and use them."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import agentcf
from agentcf.cli.arguments import BaseUrl, Items, Json, RunFolder, Set, settings_from


def run(
    scenario: Annotated[
        str, Argument(metavar="SCENARIO", help="A YAML file, or a built-in name such as quickstart.")
    ],
    data: Annotated[str | None, Option(metavar="PATH|NAME", help="The interaction log.")] = None,
    items: Items = None,
    users: Annotated[int | None, Option(metavar="N", help="How many users to sample.")] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="local/HUB_ID, openai/NAME or provider/NAME.")
    ] = None,
    base_url: BaseUrl = None,
    recipe: Annotated[str | None, Option(metavar="grounded|paper", help="How memories are trained.")] = None,
    rankers: Annotated[str | None, Option(metavar="A,B", help="The rankers to score.")] = None,
    repeats: Annotated[int | None, Option(metavar="N", help="Candidate sets for each user.")] = None,
    concurrency: Annotated[int | None, Option(metavar="N", help="Requests in flight.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Keys every random draw.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run's folder. Default: one under runs/.")
    ] = None,
    set_: Set = None,
) -> None:
    """Run a scenario. The same command continues an unfinished run."""
    from agentcf.cli.terminal import TerminalProgress
    from agentcf.cli.views import show_results

    progress = TerminalProgress()
    try:
        finished = agentcf.run(
            scenario,
            data=data,
            items=items,
            users=users,
            model=model,
            base_url=base_url,
            recipe=recipe,
            rankers=rankers,
            repeats=repeats,
            concurrency=concurrency,
            seed=seed,
            out=out,
            settings=settings_from(set_),
            progress=progress,
        )
    except KeyboardInterrupt:
        progress.note("Stopped. The same command continues from here.")
        raise typer.Exit(130) from None
    show_results(finished.results)
    if finished.results["steps"]:
        progress.note(f"To read the memories: agentcf memory show {finished.folder}")


def recommend(
    run: RunFolder,
    user: Annotated[str, Argument(metavar="USER", help="A user's id.")],
    count: Annotated[int, Option(min=1, metavar="N", help="How many items.")] = 10,
    as_json: Json = False,
) -> None:
    """Recommend from the whole catalogue, with the notes behind each pick."""
    from agentcf.cli.views import show_recommendations

    picks = agentcf.Run(run).recommend(user, count)
    if as_json:
        print(json.dumps([asdict(pick) for pick in picks], indent=2))
    else:
        show_recommendations(picks)


def learn(
    run: RunFolder,
    data: Annotated[
        str | None, Option(metavar="PATH", help="More interactions, of old or new users.")
    ] = None,
    items: Items = None,
    base_url: BaseUrl = None,
    set_: Set = None,
) -> None:
    """Teach a finished run new interactions, users and items."""
    from agentcf.cli.terminal import TerminalProgress

    if data is None and items is None:
        raise agentcf.AgentCFError("There is nothing to learn. Give --data, --items or both.")
    settings = ({"model.base_url": base_url} if base_url else {}) | settings_from(set_)
    steps = agentcf.Run(run).learn(data, items, settings=settings, progress=TerminalProgress())
    print(f"Learned {steps:,} new interactions." if data else "Added the items that were new.")
