"""Plots as SVG. They are drawn here because a plotting library takes longer to import than a page may."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from markupsafe import Markup

from agentcf.text import clip, plain

WIDTH = 640
COLOURS = ("#2563a8", "#c8571b", "#1f8a5b", "#8a4fb0", "#b08a00", "#c23a6b", "#178f9e", "#6b6b6b", "#7a4a21")
INK, FAINT = "#22272e", "#dfe3e8"


def svg(plot: Mapping[str, Any]) -> Markup:
    """`plot` is one of the `plots` in `results.json`."""
    height, shapes = {"bars": _bars, "lines": _lines, "tree": _tree, "map": _map}[plot["kind"]](plot)
    frame = _tag("rect", width=WIDTH, height=height, fill="white")
    body = Markup("").join(
        [_tag("title", plot["title"]), frame, _text(8, 20, clip(plot["title"], 84), weight=600), *shapes]
    )
    look = {"font_family": "system-ui, sans-serif", "font_size": 13, "fill": INK}
    return _tag(
        "svg", body, xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {WIDTH} {height}", role="img", **look
    )


def _tag(name: str, content: str = "", /, **attributes: object) -> Markup:
    values = {
        key.replace("_", "-"): round(v, 1) if isinstance(v, float) else v for key, v in attributes.items()
    }
    listed = Markup("").join(Markup(' {}="{}"').format(*pair) for pair in values.items())
    return Markup("<{0}{1}>{2}</{0}>").format(
        name, listed, content if isinstance(content, Markup) else plain(content)
    )


def _text(x: float, y: float, text: str, anchor: str = "start", weight: int = 400, **rest: object) -> Markup:
    return _tag("text", text, x=x, y=y, text_anchor=anchor, font_weight=weight, **rest)


def _line(x1: float, y1: float, x2: float, y2: float, stroke: str = FAINT, **rest: object) -> Markup:
    return _tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke, **rest)


class _Axis:
    """Maps values to pixels, between round numbers."""

    def __init__(self, values: Iterable[float], start: float, end: float) -> None:
        listed = list(values)
        low, high = min(listed), max(listed)
        rough = ((high - low) or abs(high) or 1) / 5
        unit = 10 ** math.floor(math.log10(rough))
        step = next(n * unit for n in (1, 2, 5, 10) if n * unit >= rough)
        first = math.floor(low / step + 1e-9)
        self.ticks: list[float] = [
            round(n * step, 10) for n in range(first, max(first + 1, math.ceil(high / step - 1e-9)) + 1)
        ]
        self.start, self.end = start, end

    def __call__(self, value: float) -> float:
        return self.start + (self.end - self.start) * (value - self.ticks[0]) / (
            self.ticks[-1] - self.ticks[0]
        )


def _bars(plot: Mapping[str, Any]) -> tuple[int, list[Markup]]:
    values, reference = plot["values"], plot["reference"]
    labels = [clip(name, 32) for name in values]
    left, bottom = 24 + 7 * max(map(len, labels)), 40 + 26 * len(values)
    ends = [v[end] for v in values.values() for end in ("low", "high")]
    x = _Axis(ends if reference is None else [*ends, reference], left, WIDTH - 70)
    shapes = [
        s
        for t in x.ticks
        for s in (_line(x(t), 36, x(t), bottom), _text(x(t), bottom + 17, f"{t:g}", "middle"))
    ]
    if reference is not None:
        shapes.append(_line(x(reference), 36, x(reference), bottom, INK, stroke_dasharray="4 3"))
    for row, (label, value) in enumerate(zip(labels, values.values(), strict=True)):
        y = 51 + 26 * row
        shapes += [
            _text(left - 12, y + 4, label, "end"),
            _line(
                x(value["low"]), y, x(value["high"]), y, COLOURS[0], stroke_width=3, stroke_linecap="round"
            ),
            _tag("circle", cx=x(value["mean"]), cy=y, r=5, fill=COLOURS[0]),
            _text(WIDTH - 8, y + 4, f"{value['mean']:.3f}", "end"),
        ]
    return bottom + 28, shapes


def _lines(plot: Mapping[str, Any]) -> tuple[int, list[Markup]]:
    series: Mapping[str, Sequence[Sequence[float]]] = plot["series"]
    points = [point for each in series.values() for point in each]
    right, bottom = WIDTH - (30 if len(series) == 1 else 150), 270
    x, y = _Axis((p[0] for p in points), 60, right), _Axis((p[1] for p in points), bottom, 44)
    shapes = [
        s for t in y.ticks for s in (_line(60, y(t), right, y(t)), _text(52, y(t) + 4, f"{t:,g}", "end"))
    ]
    shapes += [_text(x(t), bottom + 18, f"{t:,g}", "middle") for t in x.ticks]
    shapes.append(_text((60 + right) / 2, bottom + 38, plot["across"], "middle"))
    for n, (name, each) in enumerate(series.items()):
        colour = COLOURS[n % len(COLOURS)]
        path = " ".join(f"{x(a):.1f},{y(b):.1f}" for a, b in each)
        shapes.append(_tag("polyline", points=path, fill="none", stroke=colour, stroke_width=2))
        shapes += [_tag("circle", cx=x(a), cy=y(b), r=3, fill=colour) for a, b in each if len(each) < 15]
        if len(series) > 1:
            shapes.append(_text(right + 22, 50 + 20 * n, clip(name, 18), weight=600, fill=colour))
    return bottom + 50, shapes


def _tree(plot: Mapping[str, Any]) -> tuple[int, list[Markup]]:
    nodes = plot["nodes"]

    def walk(parent: str | None, depth: int) -> Iterator[tuple[str, int]]:
        for key, node in nodes.items():
            if node["parent"] == parent:
                yield key, depth
                yield from walk(key, depth + 1)

    places = {key: (20 + 28 * depth, 44 + 19 * row) for row, (key, depth) in enumerate(walk(None, 0))}
    shapes: list[Markup] = []
    for key, (x, y) in places.items():
        if parent := places.get(nodes[key]["parent"]):
            shapes.insert(
                0, _tag("path", d=f"M{parent[0]} {parent[1]}V{y}H{x}", fill="none", stroke="#9aa3ad")
            )
        colour = COLOURS[nodes[key]["kind"] == "item"]
        shapes += [_tag("circle", cx=x, cy=y, r=5, fill=colour), _text(x + 11, y + 4, nodes[key]["label"])]
    return 44 + 19 * len(places), shapes


def _map(plot: Mapping[str, Any]) -> tuple[int, list[Markup]]:
    """Points lie in the unit square. Each has a group, a tooltip and a link."""
    shapes = [
        _text(WIDTH - 150, 54 + 20 * n, clip(g, 20), weight=600, fill=COLOURS[n])
        for n, g in enumerate(plot["groups"])
    ]
    for x, y, group, tip, link in plot["points"]:
        dot = _tag(
            "circle",
            _tag("title", tip),
            cx=20 + x * (WIDTH - 190),
            cy=44 + y * 320,
            r=4,
            fill=COLOURS[group],
            opacity="0.65",
        )
        shapes.append(_tag("a", dot, href=link))
    return 384, shapes
