"""Output to a terminal. Text from files and models is never read as markup or escapes."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rich import progress as bars
from rich.console import Console

from agentcf.progress import Progress
from agentcf.text import plain

LOG_SECONDS = 30


def console(stderr: bool = False) -> Console:
    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    literal: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}
    return Console(stderr=stderr, force_jupyter=False, width=120 if piped else None, **literal)


class TerminalProgress(Progress):
    """A bar on standard error or, where that is a file, a line now and then."""

    def __init__(self) -> None:
        self.console = console(stderr=True)

    def note(self, message: str) -> None:
        self.console.print(plain(message), soft_wrap=True)

    @contextmanager
    def task(self, title: str, total: int) -> Iterator[Callable[[int], None]]:
        columns = (
            bars.SpinnerColumn(),
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeElapsedColumn(),
            bars.TimeRemainingColumn(),
        )
        live = self.console.is_terminal
        started = logged = time.monotonic()
        bar = bars.Progress(*columns, console=self.console, transient=True, speed_estimate_period=600)
        task = bar.add_task(title, total=total)
        done = 0

        def advance(amount: int) -> None:
            nonlocal done, logged
            done += amount
            if live:
                bar.update(task, completed=done)
            elif time.monotonic() - logged > LOG_SECONDS:
                logged = time.monotonic()
                self.note(f"{title}: {done:,} of {total:,}")

        if live:
            bar.start()
        try:
            yield advance
        finally:
            if live:
                bar.stop()
        if (seconds := time.monotonic() - started) >= 1:
            self.note(f"{title}: {total:,} in {seconds:.0f} s")
