"""From 10,000 to 500,000 steps, with a model in process that flips coins; resuming; and the viewer."""

import os
import shutil
import time
from collections import deque
from pathlib import Path
from urllib.request import urlopen

import agentcf
from benchmarks.logs import log
from benchmarks.measuring import AGENTCF, Bench, process, python, seconds, serving
from tests.support.models import Coin

STEPS_A_USER = 5


def run(bench: Bench) -> None:
    each = {}
    for steps in (10_000, 100_000):
        done = python(train, bench.folder / str(steps), steps)
        size = (bench.folder / str(steps) / "journal.db").stat().st_size
        each[steps] = [float(done.output) / steps, done.megabytes / steps, size / steps]
    for name, small, large in zip(("time", "memory", "journal size"), *each.values(), strict=True):
        bench.target(f"{name} a step, 100,000 over 10,000 steps", large / small, most=1.3)
    folder = bench.folder / "100000"
    bench.target(
        "resuming 100,000 steps: s to new work", python(train, folder, 100_000, "B+H").seconds, most=15
    )
    bench.target(
        "memory show, whole process, s", process(*AGENTCF, "memory", "show", folder, "item:0").seconds, most=1
    )
    with serving(*AGENTCF, "view", folder, "--port", 0) as url:
        urlopen(f"{url}/viewer.js").close()
        for page in (
            "/",
            "/agents",
            "/agents?kind=item&number=20",
            "/agent?kind=item&id=0",
            "/agent?kind=user&id=7",
            "/step/77",
            "/search?q=quiet+tall",
            "/search?q=nowhere",
            "/trace?kind=item&id=0&phrase=quiet",
            "/experiment?name=compare",
        ):
            bench.target(f"{page}, ms", 1000 * seconds(lambda p=page: urlopen(url + p).read()), most=300)
    shutil.rmtree(folder)
    done = python(train, bench.folder / "largest", 500_000)
    bench.target("100,000 users and 500,000 steps: s", done.seconds)
    bench.target("100,000 users and 500,000 steps: MB", done.megabytes, most=4000)


def train(out: str, steps: str, added: str = "") -> None:
    """With an added ranker, the process ends at the first new request."""
    users, model = int(steps) // STEPS_A_USER, Coin()
    model.prompts = deque(maxlen=0)
    if added:
        model.reply = lambda *_: os._exit(0)
    rows, start = log(users, STEPS_A_USER + 2, users // 2), time.perf_counter()
    choices = {"recipe": "grounded", "repeats": 1, "users": users, "concurrency": 128, "out": Path(out)}
    settings = {"model.budget_tokens": 10**12}
    agentcf.run(
        "paper",
        data=rows,
        model=model,
        rankers=added or "B",
        settings=settings,
        progress=agentcf.Progress(),
        **choices,
    )
    print(time.perf_counter() - start)
