"""Clocks, processes and the table of targets."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.request import urlopen

AGENTCF = (sys.executable, "-m", "agentcf")
# A child's peak memory starts at its parent's, so a small process stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.call(sys.argv[1:])
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(code)
"""


@dataclass
class Bench:
    folder: Path
    copies: dict[str, str]
    missed: int = 0

    def data(self, name: str) -> str:
        """A local copy if one was given. Otherwise the name, which agentcf downloads."""
        return self.copies.get(name, name)

    def target(self, what: str, value: float, least: float | None = None, most: float | None = None) -> None:
        met = (least is None or value >= least) and (most is None or value <= most)
        self.missed += not met
        bounds = [f"{word} {n:,}" for word, n in (("at least", least), ("at most", most)) if n is not None]
        figure = f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
        print(f"| {what} | {figure} | {', '.join(bounds)} | {'' if met else 'MISSED'} |", flush=True)


def seconds(work: Callable[[], object], tries: int = 1) -> float:
    """The shortest of some tries."""
    times = []
    for _ in range(tries):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


class Process(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def process(*command: object) -> Process:
    """A whole process, with its peak resident memory."""
    done = subprocess.run(
        [sys.executable, "-c", _LAUNCHER, *map(str, command)],
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed: {done.stderr[-2000:]}")
    took, peak = map(float, done.stderr.splitlines()[-1].split())
    return Process(took, peak / (1e6 if sys.platform == "darwin" else 1e3), done.stdout)


def python(work: Callable[..., object], *arguments: object) -> Process:
    """A function of these benchmarks in a process of its own. Its arguments arrive as text."""
    call = f"import sys, {work.__module__} as m; m.{work.__name__}(*sys.argv[1:])"
    return process(sys.executable, "-c", call, *arguments)


@contextmanager
def serving(*command: object) -> Iterator[str]:
    """The address that a server prints first."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip().rstrip("/")
        finally:
            server.terminate()


@contextmanager
def mock(latency: float = 0.0) -> Iterator[str]:
    """The tests' OpenAI-compatible server. Its replies are coin flips, and say nothing of quality."""
    with serving(sys.executable, "-m", "tests.support.server", "--latency", latency) as url:
        yield url


def counted(url: str) -> dict[str, int]:
    with urlopen(url.removesuffix("/v1") + "/stats") as response:
        return json.load(response)
