"""A real local cluster. Run only through `.ci/loopback`."""

import os
import signal
import socket
import threading
import time

import psutil
import pytest

import agentcf
from agentcf.llm.options import DEFAULT_MODEL
from tests.support.running import exported, run
from tests.support.shop import shop

pytestmark = pytest.mark.ray


@pytest.fixture(autouse=True)
def only_loopback():
    up = [name for name, state in psutil.net_if_stats().items() if state.isup]
    assert up == [socket.if_indextoname(1)], "start these tests with .ci/loopback"


def test_a_lost_worker_loses_nothing(tmp_path):
    choices = {"data": shop(users=6, length=5), "settings": {"model.dtype": "float32"}}
    alone = run(tmp_path / "alone", DEFAULT_MODEL, **choices)
    killed = []

    def kill_one():
        while not killed:
            time.sleep(0.05)
            try:
                with agentcf.Run(tmp_path / "pool").read() as journal:
                    begun = journal.step_counts()["steps"]
                workers = [
                    p
                    for p in psutil.Process().children(recursive=True)
                    if "ray::Worker" in " ".join(p.cmdline())
                ]
            except (agentcf.AgentCFError, psutil.Error):
                continue
            if begun and len(workers) == 2:
                os.kill(workers[0].pid, signal.SIGKILL)
                killed.append(workers[0].pid)

    threading.Thread(target=kill_one, daemon=True).start()
    choices["settings"]["model.workers"] = 2
    pooled = run(tmp_path / "pool", DEFAULT_MODEL, **choices)
    assert killed
    assert pooled.results["usage"]["faults"] > 0
    assert exported(pooled) == exported(alone)


def test_a_sweep_on_two_workers_equals_one_in_turn(tmp_path, server, shop_file):
    choices = {"data": shop_file, "model": "openai/mock", "base_url": server.url, "rankers": "B", "users": 8}
    axes = {"seeds": [0, 1], "recipes": ["grounded", "paper"]}
    spread = agentcf.sweep("paper", out=tmp_path / "ray", workers=2, **axes, **choices)
    in_turn = agentcf.sweep("paper", out=tmp_path / "plain", **axes, **choices)
    assert list(map(exported, spread)) == list(map(exported, in_turn))
    assert len(set(map(exported, spread))) == 4
