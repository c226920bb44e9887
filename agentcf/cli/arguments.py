"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from agentcf.errors import AgentCFError

RunFolder = Annotated[Path, Argument(metavar="RUN", help="A run's folder.")]
Items = Annotated[str | None, Option("--items", metavar="PATH", help="A table of item text.")]
BaseUrl = Annotated[str | None, Option("--base-url", metavar="URL", help="An OpenAI-compatible server.")]
Users = Annotated[int | None, Option("--users", metavar="N", help="How many users to sample.")]
Count = Annotated[int, Option("--count", min=1, metavar="N", help="How many to show.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Set = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any setting, such as split.refit=true.")
]


def settings_from(pairs: list[str] | None, base_url: str | None = None) -> dict[str, Any]:
    from agentcf.scenario_file import parse

    settings: dict[str, Any] = {"model.base_url": base_url} if base_url else {}
    for pair in pairs or ():
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise AgentCFError(f"--set {pair}: expected KEY=VALUE, such as data.users=50.")
        # A column may be called "No" or "Item #", so under `data` only `null` is not plain text.
        literal = key.startswith("data.") and text not in ("", "null")
        settings[key] = text if literal else parse(text, f"--set {key}")
    return settings
