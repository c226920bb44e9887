"""HTML from the templates that reports, notebooks and the viewer share. Every value is escaped."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from agentcf.report.plots import svg
from agentcf.report.tables import footnotes, heading, tables
from agentcf.store.reader import Reader


@cache
def environment() -> Environment:
    made = Environment(
        loader=PackageLoader("agentcf.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.globals.update(svg=svg, tables=tables, footnotes=footnotes, heading=heading)
    return made


def render(name: str, /, **values: Any) -> str:
    return environment().get_template(name).render(values)


def learning_curve(journal: Reader) -> dict[str, Any] | None:
    if not (points := journal.learning_curve()):
        return None
    title = "Right choices in training, before reflection (chance is 0.5)"
    return {"kind": "lines", "title": title, "across": "Interactions learned", "series": {"right": points}}
