"""Each user's adoptions in order, and where the held-out periods begin."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np
import polars as pl

from agentcf.data.dataset import Dataset
from agentcf.seeding import digest

Histories = dict[str, list[str]]


@dataclass(frozen=True, slots=True)
class Timeline:
    """One user's adoptions, oldest first, and the times at which the held-out periods begin."""

    train: list[str]
    later: list[str]
    """Learned after tuning."""
    validation: str | None
    test: str
    validation_start: int
    test_start: int


def adoptions(dataset: Dataset, seed: int) -> Histories:
    """Every user's liked items, oldest first, with nothing held out."""
    rows = first_adoptions(dataset).sort("user", "time").collect().iter_rows()
    return {
        user: [item for _, item in _in_order(user, own, seed)] for user, own in groupby(rows, itemgetter(0))
    }


def ready_made(dataset: Dataset, refit: bool) -> dict[str, Timeline]:
    ready = dataset.ready
    assert ready is not None
    timelines = {}
    for user, test in ready.test.items():
        if user in ready.train:
            known = ready.given[user] + ready.train[user]
            validation = ready.validation.get(user)
            later = [validation] if validation else []
            # Positions stand in for times; a held-out period starts just after the last row before it.
            starts = (len(known) * 10**6, (len(known) + len(later)) * 10**6)
            timelines[user] = Timeline(
                known if refit else ready.train[user], later, validation, test, *starts
            )
    return timelines


def cut_offs(dataset: Dataset) -> tuple[int, int]:
    times = dataset.interactions["time"].to_numpy()
    places = [int(0.8 * len(times)), int(0.9 * len(times))]
    first, second = np.partition(times, places)[places]
    return int(first), int(second)


def first_adoptions(dataset: Dataset) -> pl.LazyFrame:
    """Each user's first meeting with each item, where the user liked it then."""
    time = pl.col("time") if dataset.has_times else pl.lit(0, pl.Int64)
    rows = dataset.interactions.lazy().select("user", "item", time=time, liked=dataset.is_liked)
    # Sorting hashes finds the pairs that may repeat in a fraction of the time that grouping all would take.
    pair = pl.col("user").hash(1) ^ pl.col("item").hash(2)
    hashes = np.sort(rows.select(pair).collect().to_series().to_numpy())
    if len(twice := hashes[1:][hashes[1:] == hashes[:-1]]):
        repeated = pair.is_in(pl.Series(twice).unique().implode())
        # Twice the time, plus one if liked: the minimum is the first row, and a dislike wins a tie.
        code = pl.col("time") * 2 + pl.col("liked").cast(pl.Int64)
        first = rows.filter(repeated).group_by("user", "item").agg(code.min()).collect().lazy()
        first = first.with_columns(time=pl.col("time") // 2, liked=pl.col("time") % 2 == 1)
        rows = pl.concat([rows.filter(~repeated), first]).collect().lazy()
    return rows.filter("liked").drop("liked")


def eligible_users(firsts: pl.LazyFrame, cuts: tuple[int, int] | None) -> list[str]:
    if cuts:
        late = firsts.filter(pl.col("time") >= cuts[1]).select("user").unique()
        early = firsts.filter(pl.col("time") < cuts[0]).select(pl.col("user").hash()).collect()
        known = np.sort(early.to_series().to_numpy())
        asked = late.with_columns(key=pl.col("user").hash()).sort("key").collect()
        keys = asked["key"].to_numpy()
        users = asked.filter(np.searchsorted(known, keys) < np.searchsorted(known, keys, "right")).lazy()
    else:
        users = firsts.group_by("user").len().filter(pl.col("len") >= 3)
    return users.select("user").sort("user").collect().to_series().to_list()


def timelines_for(
    firsts: pl.LazyFrame, users: list[str], cuts: tuple[int, int] | None, bound: int | None, seed: int
) -> dict[str, Timeline]:
    rows = firsts.filter(pl.col("user").is_in(users)).sort("user", "time").collect().iter_rows()
    found = {
        user: _timeline(_in_order(user, own, seed), cuts, bound) for user, own in groupby(rows, itemgetter(0))
    }
    return {user: found[user] for user in users}


def _in_order(user: str, rows: Iterable[tuple[str, str, int]], seed: int) -> list[tuple[int, str]]:
    """Ties are broken by a seeded hash: ids and file order often follow release dates or shelves."""
    ordered = []
    for time, basket in groupby(rows, itemgetter(2)):
        items = [row[1] for row in basket]
        if len(items) > 1:
            items.sort(key=lambda item: digest(seed, user, item))
        ordered += [(time, item) for item in items]
    return ordered


def _timeline(rows: list[tuple[int, str]], cuts: tuple[int, int] | None, bound: int | None) -> Timeline:
    times = sorted({time for time, _ in rows})
    if cuts is None and len(times) == 1:
        items = [item for _, item in rows]
        cuts = (times[0], times[0])
        train, later, test = items[:-2], items[-2:-1], items[-1:]
    else:
        cuts = cuts or (times[-2 if len(times) > 2 else -1], times[-1])
        train = [item for time, item in rows if time < cuts[0]]
        later = [item for time, item in rows if cuts[0] <= time < cuts[1]]
        test = [item for time, item in rows if time >= cuts[1]]
    validation = later[0] if later else None
    if bound:
        later = later[-((bound - 1) // 2) :]
        train = train[-(bound - 1 - len(later)) :]
    return Timeline(train, later, validation, test[0], *cuts)
