"""The `data` and `split` sections of a scenario."""

from typing import Literal

from pydantic import Field

from agentcf.settings import Settings


class DataOptions(Settings):
    source: str = "complete-journey"
    """A file, a folder or the name of a data set."""
    items: str | None = None
    """A table of item text, if that is kept apart from the log."""
    users: int | None = Field(default=None, ge=1)
    """How many eligible users to sample. Empty means all of them."""
    sampling: Literal["sparse", "dense"] = "sparse"
    """`sparse` draws users at random; `dense` prefers users whose training items overlap."""
    history: int | None = Field(default=8, ge=3)
    """The most items kept for a user, held-out targets included. Empty means no bound."""
    liked: float | None = None
    """The lowest rating that counts as adopting an item. Empty means worked out from the scale."""
    dates: Literal["day-first", "month-first"] | None = None
    """How to read 01/02/2024, where the file does not settle it."""
    sheet: str | None = None
    """The sheet of a workbook that holds the log."""
    user: str | None = None
    """The column of user ids. Columns left empty are recognised by name; `none` ignores one."""
    item: str | None = None
    """The log's column of item ids."""
    time: str | None = None
    """The column of dates or times."""
    rating: str | None = None
    """The column of ratings."""
    quantity: str | None = None
    """The column of quantities. Rows with zero or less are dropped."""
    event: str | None = None
    """The column that tells purchases from views, returns and cancellations."""
    review: str | None = None
    """The column of review text."""
    item_key: str | None = None
    """The item table's column of item ids."""
    title: str | None = None
    """The column of item titles."""
    categories: str | None = None
    """The column of item categories."""
    description: str | None = None
    """The column of item descriptions."""


class SplitOptions(Settings):
    protocol: Literal["paper", "strict"] | None = None
    """`paper` is `last` with `uniform`; `strict` is `time` with `popularity`. Empty: `strict` given times."""
    by: Literal["last", "time"] | None = None
    """Hold out each user's last items, or all that follows global cut-offs. Overrides the protocol."""
    candidates: Literal["uniform", "popularity", "catalogue"] | None = None
    """How the items ranked beside the target are drawn. Overrides the protocol."""
    size: int = Field(default=10, ge=2, le=100)
    """Items in a candidate set, the target included."""
    repeats: int = Field(default=1, ge=1, le=100)
    """Candidate sets for each user."""
    refit: bool = True
    """After tuning, learn the validation rows too."""
