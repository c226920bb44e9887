"""`agentcf data`."""

import json
from typing import Annotated, Any

from typer import Argument, Typer

import agentcf
from agentcf.cli.arguments import Items, Json, Set, Users, settings_from
from agentcf.data.download import PUBLISHED, fetch

app = Typer(help="Check and fetch data.", no_args_is_help=True)


@app.command()
def check(
    path: Annotated[str, Argument(metavar="PATH", help="A file, a folder or a data set's name.")],
    items: Items = None,
    users: Users = None,
    as_json: Json = False,
    settings: Set = None,
) -> None:
    """Count what a log holds and what is dropped, and audit its split."""
    from agentcf.cli.views import show_facts
    from agentcf.terminal import TerminalProgress

    report = agentcf.check_data(
        path, items, {"data.users": users} | settings_from(settings), TerminalProgress()
    )
    if as_json:
        print(json.dumps(report, indent=2))
        return
    split, warnings = report.pop("split"), report.pop("warnings")
    show_facts(path, _facts(report))
    if split:
        del split["shortcuts"]
        show_facts("Split", _facts(split))
    show_facts("Warnings", [("-", warning) for warning in warnings] or [("-", "none")])


def _facts(report: dict[str, Any]) -> list[tuple[str, str]]:
    def text(value: Any) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key}: {text(part)}" for key, part in value.items()) or "none"
        return f"{value:,}" if isinstance(value, int) else str(value)

    return [(key.replace("_", " "), text(value)) for key, value in report.items() if value is not None]


@app.command()
def get(name: Annotated[str, Argument(metavar="NAME", help=f"One of: {', '.join(PUBLISHED)}.")]) -> None:
    """Download a public data set, and print its terms and where it is kept."""
    from agentcf.terminal import TerminalProgress

    print(fetch(name, TerminalProgress()))
