"""Cuts a data set into what may be learned and what is held out."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from agentcf.data import candidates, sampling
from agentcf.data.dataset import Dataset
from agentcf.data.options import DataOptions, SplitOptions
from agentcf.data.timelines import (
    Histories,
    Timeline,
    cut_offs,
    eligible_users,
    first_adoptions,
    ready_made,
    timelines_for,
)
from agentcf.errors import AgentCFError
from agentcf.seeding import keyed

Stage = Literal["validation", "test"]


@dataclass(frozen=True, slots=True)
class Case:
    """One ranking problem: the target among other items, in the order they are shown."""

    user: str
    target: str
    items: Sequence[str]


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
        whole = ready_made(dataset, options.refit)
        eligible, timelines_of = sorted(whole), lambda users: {user: whole[user] for user in users}
    else:
        cuts = cut_offs(dataset) if by == "time" else None
        firsts = first_adoptions(dataset)
        eligible = eligible_users(firsts, cuts)
        timelines_of = lambda users: timelines_for(firsts, users, cuts, data.history, seed)  # noqa: E731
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
