"""Items and their text."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from agentcf.data.item import Item
from agentcf.text import clean, clip

TITLE_CHARACTERS = 200
DESCRIPTION_CHARACTERS = 1000
CATEGORY_SEPARATOR = "\x1f"
TEXT_COLUMNS = ("title", "categories", "description", "brand", "year")
_NO_CATEGORY = {"", "unknown", "(no genres listed)"}


@dataclass(frozen=True, eq=False)
class Catalogue(Mapping[str, Item]):
    """The items of a log. Text is gathered on first use, and cleaned only for items that are asked for."""

    table: pl.LazyFrame
    """One row an item, in order of id: `item`, then the `TEXT_COLUMNS`."""

    @classmethod
    def of(cls, items: Iterable[Item]) -> "Catalogue":
        rows = [
            (item.id, item.title, CATEGORY_SEPARATOR.join(item.categories), item.description, None, None)
            for item in items
        ]
        schema = dict.fromkeys(("item", *TEXT_COLUMNS), pl.String)
        return cls(pl.LazyFrame(rows, schema=schema, orient="row").sort("item"))

    @cached_property
    def raw(self) -> pl.DataFrame:
        return self.table.collect()

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {item: row for row, item in enumerate(self.raw["item"].to_list())}

    @cached_property
    def _cleaned(self) -> dict[str, Item]:
        return {}

    def __getitem__(self, item: str) -> Item:
        if item not in self._cleaned:
            self._cleaned[item] = item_from(*self.raw.row(self._rows[item]))
        return self._cleaned[item]

    def __contains__(self, item: object) -> bool:
        return item in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self.raw)


def item_from(item: str, *raw: str | None) -> Item:
    """An item from its raw `TEXT_COLUMNS`. The description or brand stands in for a lost title."""
    title, description, brand, year = (clean((raw[n] or "")[:20_000]) for n in (0, 2, 3, 4))
    names = (clip(clean(name).strip("'\"[] "), 60) for name in (raw[1] or "").split(CATEGORY_SEPARATOR))
    categories = tuple(dict.fromkeys(name for name in names if name.lower() not in _NO_CATEGORY))
    if not title:
        title = clip(description, 100) or brand
        description = "" if description == title else description
    if title and re.fullmatch(r"\d{4}", year) and year not in title:
        title = f"{title} ({year})"
    return Item(
        item, clip(title, TITLE_CHARACTERS), categories[:12], clip(description, DESCRIPTION_CHARACTERS)
    )
