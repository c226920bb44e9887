"""Ten million rows of CSV, from the file to a split."""

import polars as pl

from agentcf.data.load import load
from agentcf.data.options import DataOptions, SplitOptions
from agentcf.data.split import split
from benchmarks.logs import log
from benchmarks.measuring import Bench, python, seconds


def run(bench: Bench) -> None:
    python(write, path := bench.folder / "log.csv")
    peer, ours = (min(python(work, path) for work in [each] * 2) for each in (bare, whole))
    bench.target("10M rows: bare Polars read, s", float(peer.output))
    bench.target("file to split, over the bare read", float(ours.output) / float(peer.output), most=3)
    bench.target("file to split, MB", ours.megabytes, most=2000)


def write(path: str) -> None:
    rows = log(500_000, 20, 100_000).drop("title", "category").sort("timestamp")
    rows.with_columns(user_id=pl.format("C{}", "user_id"), item_id=pl.format("SKU{}", "item_id")).write_csv(
        path
    )


def bare(path: str) -> None:
    print(seconds(lambda: pl.read_csv(path)))


def whole(path: str) -> None:
    print(seconds(lambda: split(load(path), DataOptions(users=1000), SplitOptions())))
