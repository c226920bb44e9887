import asyncio
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcf.learning.scheduler import run_all

keys = st.sets(st.integers(0, 5), max_size=3)


@given(st.lists(st.tuples(keys, keys), max_size=40), st.integers(1, 20), st.integers())
def test_every_job_sees_the_writes_that_a_serial_run_would(accesses, concurrency, seed):
    rng, written, flying = random.Random(seed), [], set()

    async def work(job):
        number, (reads, writes) = job
        seen = {
            key: max((n for n, k in written if k == key and n < number), default=None)
            for key in reads | writes
        }
        flying.add(number)
        assert len(flying) <= concurrency
        for _ in range(rng.randrange(5)):
            await asyncio.sleep(0)
        flying.remove(number)
        written.extend((number, key) for key in writes)
        return seen

    jobs = list(enumerate(accesses))
    expected = [
        {key: max((m for m in range(n) if key in accesses[m][1]), default=None) for key in reads | writes}
        for n, (reads, writes) in jobs
    ]
    assert asyncio.run(run_all(jobs, work, concurrency, lambda job: job[1])) == expected


def test_after_a_failure_started_jobs_finish_and_no_other_starts():
    finished = []

    async def work(job):
        await asyncio.sleep(0.01 * job)
        if job == 0:
            raise KeyError
        finished.append(job)

    with pytest.raises(KeyError):
        asyncio.run(run_all(range(10), work, 3))
    assert finished == [1, 2]
