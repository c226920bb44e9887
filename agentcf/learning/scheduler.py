"""Runs jobs concurrently, with the result of running them one after another."""

import asyncio
import heapq
from collections.abc import Awaitable, Callable, Hashable, Iterable, Sequence
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")
Access = tuple[Iterable[Hashable], Iterable[Hashable]]
"""What a job reads, and what it rewrites."""


async def run_all(
    jobs: Sequence[Job],
    work: Callable[[Job], Awaitable[Result]],
    concurrency: int,
    access: Callable[[Job], Access] | None = None,
) -> list[Result]:
    """A job starts once the last earlier writer of everything that it reads or rewrites is done.

    Writers never wait for readers, so a job must read the version that precedes it. After a failure
    no job starts, those under way finish, and the first error is raised.
    """
    waiting = [0] * len(jobs)
    followers: dict[int, list[int]] = {}
    writers: dict[Hashable, int] = {}
    for number, (reads, writes) in enumerate(map(access, jobs) if access else ()):
        writes = tuple(writes)
        for earlier in {writers[key] for key in (*reads, *writes) if key in writers}:
            followers.setdefault(earlier, []).append(number)
            waiting[number] += 1
        writers.update(dict.fromkeys(writes, number))

    ready = [number for number, count in enumerate(waiting) if not count]
    results: dict[int, Result] = {}
    errors: list[BaseException] = []
    running: dict[asyncio.Future[Result], int] = {}
    finished: asyncio.Queue[asyncio.Future[Result]] = asyncio.Queue()
    try:
        while running or (ready and not errors):
            while ready and not errors and len(running) < concurrency:
                number = heapq.heappop(ready)
                task = asyncio.ensure_future(work(jobs[number]))
                task.add_done_callback(finished.put_nowait)
                running[task] = number
            done = await finished.get()
            number = running.pop(done)
            if error := done.exception():
                errors.append(error)
                continue
            results[number] = done.result()
            for follower in followers.pop(number, ()):
                waiting[follower] -= 1
                if not waiting[follower]:
                    heapq.heappush(ready, follower)
    finally:
        for abandoned in running:
            abandoned.cancel()
    if errors:
        raise errors[0]
    return [results[number] for number in range(len(jobs))]
