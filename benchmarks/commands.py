"""Time and peak memory of every scenario, command and Python call, on a log and on one ten times its size.

The model is the mock endpoint with no latency, so these are agentcf's own costs.
"""

import json
import shlex
from pathlib import Path

import agentcf
from agentcf.scenario_file import built_in
from benchmarks.measuring import AGENTCF, Bench, mock, process, python, seconds
from tests.support.shop import shop

SIZES = (30, 300)
COMMANDS = (
    "--help",
    "data check {data}",
    "model check openai/mock --base-url {url}",
    "estimate compare --data {data} --users {users} --model openai/mock --base-url {url}",
    "replay {run}",
    "report {run} --out {out}",
    "recommend {run} u1",
    "ask {run} u1 Why?",
    "ask {run} --show jazz --show crime",
    "memory show {run} u1",
    "memory history {run} u1",
    "memory diff {run} u1",
    "memory step {run} 3",
    "memory search {run} amber",
    "memory search {run} amber --meaning",
    "memory trace {run} u1 gardening",
    "memory export {run}",
    "memory edit {run} u1 --summary jazz --out {out}/edited",
    "learn {run} --data {more}",
    "sweep paper --seeds 0,1 --data {data} --users {users} --base-url {url} --out {out}/sweep "
    "--set model.name=openai/mock --set rankers=B",
)


def run(bench: Bench) -> None:
    rows: dict[str, list[str]] = {}
    with mock() as url:
        for users in SIZES:
            out = bench.folder / str(users)
            out.mkdir()
            values = {"url": url, "users": users, "out": out, "run": out / "quickstart"}
            values |= {"data": out / "log.csv", "more": out / "more.csv"}
            table = shop(users + users // 10, items=users + 12, seed=7, ratings=True)
            for name, part in (("data", table[: 12 * users]), ("more", table[12 * users :])):
                part.write_csv(values[name])
            own = "--data {data} --users {users} --model openai/mock --base-url {url} --concurrency 64"
            scenarios = [f"run {name} {own} --set split.by=last --out {{out}}/{name}" for name in built_in()]
            for command in (*scenarios, *COMMANDS):
                done = process(*AGENTCF, *(word.format(**values) for word in shlex.split(command)))
                words = [w for w in command.split()[:2] if "{" not in w]
                name = " ".join(words + [w for w in ("--show", "--meaning") if w in command])
                rows.setdefault(f"`{name}`", []).append(f"{done.seconds:.1f} s, {done.megabytes:.0f} MB")
            for name, took in json.loads(
                python(calls, values["run"], values["data"]).output.splitlines()[-1]
            ):
                rows.setdefault(f"Python: `{name}`", []).append(f"{1000 * took:,.0f} ms")
    print(f"| Call | {' | '.join(f'{users} users' for users in SIZES)} |\n|---|---|---|")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


def calls(folder: str, data: str) -> None:
    """The calls that are not simply a command's body, each timed once its libraries are loaded."""
    stored = agentcf.Run(Path(folder))
    timed = {
        "load": lambda: agentcf.load(data),
        "check_data": lambda: agentcf.check_data(data),
        "results": lambda: stored.results,
        "scores": stored.scores,
        "user": lambda: stored.user("u1"),
        "entries": stored.entries,
        "step": lambda: stored.step(3),
        "search": lambda: stored.search("amber"),
        "search(meaning=True)": lambda: stored.search("amber", meaning=True),
        "trace": lambda: stored.trace("u1", "gardening"),
        "recommend": lambda: stored.recommend("u1"),
        "poll": lambda: stored.poll(["jazz", "crime"]),
    }
    print(json.dumps([(name, seconds(call, 2)) for name, call in timed.items()]))
