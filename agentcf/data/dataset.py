"""An interaction log with its items, however it was stored."""

from dataclasses import dataclass, field

import polars as pl

from agentcf.data.catalogue import Catalogue


@dataclass(frozen=True)
class ReadySplit:
    """A split that came with the data. It is used as it is."""

    given: dict[str, list[str]]
    """Items that open a user's history but are no row's target."""
    train: dict[str, list[str]]
    validation: dict[str, str]
    test: dict[str, str]
    negatives: dict[str, list[str]]


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    interactions: pl.DataFrame
    """`user` and `item` as text; where the data has them, `time` in microseconds, `rating` and `review`."""
    catalogue: Catalogue
    dropped: dict[str, int] = field(default_factory=dict)
    """How many rows of the file are not among the interactions, by reason."""
    columns: dict[str, str] = field(default_factory=dict)
    """Which of the file's columns plays each role."""
    liked: float | None = None
    """The lowest rating that counts as adopting an item."""
    ready: ReadySplit | None = None
    credit: str = ""

    @property
    def has_times(self) -> bool:
        return "time" in self.interactions.columns and self.ready is None

    @property
    def has_ratings(self) -> bool:
        return "rating" in self.interactions.columns

    @property
    def is_liked(self) -> pl.Expr:
        """True for adoptions. A row with no rating beside rated ones is a plain purchase."""
        if self.liked is None or not self.has_ratings:
            return pl.lit(True)
        return (pl.col("rating") >= self.liked).fill_null(True)
