"""Cuts a data set into what may be learned and what is held out."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Literal

import numpy as np
import polars as pl

from agentcf.data import candidates, sampling
from agentcf.data.dataset import Dataset
from agentcf.data.options import DataOptions, SplitOptions
from agentcf.errors import AgentCFError
from agentcf.seeding import digest, keyed

Stage = Literal["validation", "test"]
Histories = dict[str, list[str]]


@dataclass(frozen=True, slots=True)
class Case:
    """One ranking problem: the target among other items, in the order they are shown."""

    user: str
    target: str
    items: Sequence[str]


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


@dataclass(frozen=True, eq=False)
class Split:
    dataset: Dataset
    options: SplitOptions
    """With `by` and `candidates` filled in."""
    seed: int
    eligible: int
    timelines: dict[str, Timeline]
    owned: dict[str, frozenset[str]]
    """Every item that a user ever touched. None of them is used as a negative."""

    def learned(self, stage: Stage) -> Histories:
        """What the sampled users may have learned when they meet this stage's targets."""
        later = self._refits(stage)
        return {user: t.train + t.later if later else t.train for user, t in self.timelines.items()}

    def targets(self, stage: Stage) -> dict[str, str]:
        return {user: target for user, t in self.timelines.items() if (target := getattr(t, stage))}

    def _refits(self, stage: Stage) -> bool:
        return stage == "test" and self.options.refit

    def log(self, stage: Stage) -> pl.DataFrame:
        """Every row of every user that may be learned before this stage, disliked ones included."""
        rows = self.dataset.interactions.lazy().with_columns(liked=self.dataset.is_liked)
        refits = self._refits(stage)
        ends = [(u, t.test_start if refits else t.validation_start) for u, t in self.timelines.items()]
        if self.options.by == "time":
            return rows.filter(pl.col("time") < ends[0][1]).collect()
        pairs = [(user, item, True) for user, items in self.learned(stage).items() for item in items]
        time = pl.col("time") if "time" in self.dataset.interactions.columns else pl.lit(0)
        return (
            _joined(_joined(rows, ends, ["user", "end"]), pairs, ["user", "item", "learned"])
            .filter(
                pl.col("end").is_null()
                | (time < pl.col("end"))
                | (pl.col("learned") & (time == pl.col("end")))
            )
            .drop("end", "learned")
            .collect()
        )

    def all_likes(self, stage: Stage) -> pl.DataFrame:
        """The log's adoptions, each pair once, oldest first within a user and ties in random order."""
        rows = self.log(stage).filter("liked").sort(pl.exclude("review", "liked"))
        rows = rows[np.random.default_rng(self.seed).permutation(len(rows))]
        order = [column for column in ("user", "time") if column in rows.columns]
        return rows.sort(order, maintain_order=True).select("user", "item").unique(maintain_order=True)

    def ratings(self, stage: Stage, full: bool) -> pl.DataFrame:
        """The log's ratings, or the sampled users' over the stretch of time that their agents learn."""
        rows = self.log(stage).drop_nulls("rating")
        if not full:
            pairs = [(user, item, True) for user, items in self.learned(stage).items() for item in items]
            time = pl.col("time") if self.dataset.has_times else pl.lit(0)
            since = pl.when("learned").then(time).min().over("user")
            marked = _joined(rows.lazy(), pairs, ["user", "item", "learned"])
            rows = marked.filter(pl.col("learned") | (~pl.col("liked") & (time >= since))).collect()
        return rows.select(c for c in ("user", "item", "rating", "time") if c in rows.columns)

    def cases(self, stage: Stage) -> list[Case]:
        """Each user's candidate sets. Validation has one set a user."""
        return self._test_cases if stage == "test" else self._validation_cases

    @cached_property
    def _test_cases(self) -> list[Case]:
        return self._cases("test", self.options.repeats)

    @cached_property
    def _validation_cases(self) -> list[Case]:
        return self._cases("validation", 1)

    def _cases(self, stage: Stage, repeats: int) -> list[Case]:
        if self.options.candidates == "catalogue":
            everything = np.array(list(self.dataset.catalogue), dtype=object)
            return [
                Case(u, t, _Unowned(everything, self.owned[u] - {t})) for u, t in self.targets(stage).items()
            ]
        count = self.options.size - 1
        listed = self.dataset.ready.negatives if self.dataset.ready and stage == "test" else {}
        if self.options.candidates == "popularity":
            draw, listed = candidates.popularity_matched(self._by_popularity(stage)), {}
        else:
            draw = candidates.uniform(self._pool(stage, count))
        cases = []
        for user, target in self.targets(stage).items():
            given = [item for item in dict.fromkeys(listed.get(user, ())) if item != target]
            if listed and len(given) < count * repeats:
                raise AgentCFError(
                    f"The candidate file has {len(given)} items for user {user}, too few for {repeats} sets "
                    f"of {count}. Lower --repeats, or draw candidates with --set split.candidates=popularity."
                )
            for repeat in range(repeats):
                rng = keyed(self.seed, "candidates", stage, user, repeat)
                others = given[repeat * count :][:count] or draw(target, self.owned[user], count, rng)
                cases.append(Case(user, target, tuple(rng.sample([target, *others], count + 1))))
        return cases

    def _pool(self, stage: Stage, count: int) -> list[str]:
        """The sample's own items, as in the paper; the whole catalogue if those are too few."""
        pool = {item for items in self.learned(stage).values() for item in items}
        pool.update(self.targets(stage).values())
        enough = all(len(pool) - len(owned & pool) >= count for owned in self.owned.values())
        return sorted(pool) if enough else list(self.dataset.catalogue)

    def _by_popularity(self, stage: Stage) -> list[str]:
        """Ordered by adopters in the sample, then in the whole log, so that neither gives the target away."""
        sample = Counter(item for items in self.learned(stage).values() for item in items)
        whole = dict(self.log(stage).filter("liked").group_by("item").agg(pl.col("user").n_unique()).rows())
        items = list(self.dataset.catalogue)
        keyed(self.seed, "popularity ties").shuffle(items)
        return sorted(items, key=lambda item: (sample.get(item, 0), whole.get(item, 0)))


class _Unowned(Sequence[str]):
    """The catalogue less a user's items, made when needed so that users x items is never held."""

    def __init__(self, everything: np.ndarray, owned: frozenset[str]) -> None:
        self.everything, self.owned = everything, owned

    def __iter__(self):  # type: ignore[no-untyped-def]
        return (item for item in self.everything if item not in self.owned)

    def __getitem__(self, index):  # type: ignore[no-untyped-def]
        return list(self)[index]

    def __len__(self) -> int:
        return len(self.everything) - len(self.owned)


def _joined(rows: pl.LazyFrame, extra: Sequence[tuple[object, ...]], names: list[str]) -> pl.LazyFrame:
    table = pl.LazyFrame(extra, schema=names, orient="row")
    return rows.join(table, on=names[:-1], how="left", maintain_order="left")


def split(dataset: Dataset, data: DataOptions, options: SplitOptions, seed: int = 0) -> Split:
    """Sample users and hold out their targets."""
    strict = options.protocol == "strict" or (options.protocol is None and dataset.has_times)
    by = options.by or ("time" if strict else "last")
    if by == "time" and not dataset.has_times:
        raise AgentCFError(
            f"{dataset.name} has no times, so it cannot be split by time. "
            "Use --set split.by=last, or name the column with --set data.time=COLUMN."
        )
    drawn = options.candidates or ("popularity" if strict else "uniform")
    options = options.model_copy(update={"by": by, "candidates": drawn})
    timelines_of: Callable[[list[str]], dict[str, Timeline]]
    if dataset.ready:
        whole = _ready_made(dataset, options.refit)
        eligible, timelines_of = sorted(whole), lambda users: {user: whole[user] for user in users}
    else:
        cuts = _cut_offs(dataset) if by == "time" else None
        firsts = _first_adoptions(dataset)
        eligible = _eligible(firsts, cuts)
        timelines_of = lambda users: _timelines(firsts, users, cuts, data.history, seed)  # noqa: E731
    if not eligible:
        need = "a new item both before and after the cut-offs" if by == "time" else "three liked items"
        remedy = (
            "Try --set split.by=last." if by == "time" else "Check the columns with `agentcf data check`."
        )
        raise AgentCFError(f"{dataset.name}: no user has {need}. {remedy}")
    count = data.users or len(eligible)
    if data.sampling == "dense" and count < len(eligible):
        pool = timelines_of(sampling.sparse(eligible, max(sampling.DENSE_POOL, 2 * count), seed))
        users = sampling.dense({user: timeline.train for user, timeline in pool.items()}, count)
    else:
        users = sampling.sparse(eligible, count, seed)
    touched = (
        dataset.interactions.lazy().filter(pl.col("user").is_in(users)).group_by("user").agg("item").collect()
    )
    owned = {user: frozenset(items) for user, items in touched.iter_rows()}
    return Split(dataset, options, seed, len(eligible), timelines_of(sorted(users)), owned)


def adoptions(dataset: Dataset, seed: int) -> Histories:
    """Every user's liked items, oldest first, with nothing held out."""
    rows = _first_adoptions(dataset).sort("user", "time").collect().iter_rows()
    return {
        user: [item for _, item in _in_order(user, own, seed)] for user, own in groupby(rows, itemgetter(0))
    }


def _ready_made(dataset: Dataset, refit: bool) -> dict[str, Timeline]:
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


def _cut_offs(dataset: Dataset) -> tuple[int, int]:
    times = dataset.interactions["time"].to_numpy()
    places = [int(0.8 * len(times)), int(0.9 * len(times))]
    first, second = np.partition(times, places)[places]
    return int(first), int(second)


def _first_adoptions(dataset: Dataset) -> pl.LazyFrame:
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


def _eligible(firsts: pl.LazyFrame, cuts: tuple[int, int] | None) -> list[str]:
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


def _timelines(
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
