"""What an experiment reports. Everything here is stored in `results.json`, and drawn from there."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from agentcf.evaluation.intervals import Interval, interval

TRANSCRIPTS = 12
NOT_APPLICABLE = "not applicable"


@dataclass
class Findings:
    measures: dict[str, Interval | None] = field(default_factory=dict)
    """Named quantities, for programs to read."""
    tables: list[dict[str, Any]] = field(default_factory=list)
    plots: list[dict[str, Any]] = field(default_factory=list)
    transcripts: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    extra: dict[str, Any] = field(default_factory=dict)
    """Further keys for the top level of `results.json`."""

    def measure(self, name: str, values: Iterable[float | None]) -> Interval | None:
        """The mean of one value a user, with its interval. None marks a failed call, and is left out."""
        known = [value for value in values if value is not None]
        self.measures[name] = interval(known) if known else None
        return self.measures[name]

    def table(self, title: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """A cell is text, a number or an interval."""
        self.tables.append({"title": title, "columns": list(columns), "rows": list(map(list, rows))})

    def bars(self, title: str, values: Mapping[str, Any], reference: float | None = None) -> None:
        """A plot of intervals, with a line at the value that means no effect."""
        drawn = {label: value for label, value in values.items() if isinstance(value, dict)}
        if drawn:
            self.plots.append({"kind": "bars", "title": title, "values": drawn, "reference": reference})

    def lines(self, title: str, across: str, series: Mapping[str, Iterable[tuple[float, float]]]) -> None:
        drawn = {name: [[float(x), round(float(y), 6)] for x, y in points] for name, points in series.items()}
        if drawn := {name: points for name, points in drawn.items() if points}:
            self.plots.append({"kind": "lines", "title": title, "across": across, "series": drawn})

    def transcript(self, title: str, turns: Iterable[tuple[str, object]]) -> None:
        """Who said what. The first few are kept; the journal holds every call."""
        if len(self.transcripts) < TRANSCRIPTS:
            self.transcripts.append({"title": title, "turns": [[who, _said(what)] for who, what in turns]})

    def as_json(self) -> dict[str, Any]:
        return self.extra | {key: value for key, value in vars(self).items() if value and key != "extra"}


def _said(what: object) -> str:
    return "(no usable reply)" if what is None else f"{what:.2f}" if isinstance(what, float) else str(what)


def gaps(first: Iterable[float | None], second: Iterable[float | None]) -> list[float | None]:
    """Paired differences, where both sides have a value."""
    return [None if a is None or b is None else a - b for a, b in zip(first, second, strict=True)]


def mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None
