import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

import pytest

import agentcf
from agentcf import AgentCFError
from agentcf.store import mounts
from agentcf.store.journal import Journal
from tests.support.models import Coin, Overlap
from tests.support.running import COMMAND, cli, exported, run
from tests.support.server import serving
from tests.support.shop import shop

FIXTURES = Path(__file__).parent / "formats"


def command(data, server, out, recipe="grounded"):
    options = f"--model openai/mock --rankers B --repeats 1 --concurrency 8 --recipe {recipe}"
    return [
        "run",
        "paper",
        "--data",
        str(data),
        "--base-url",
        server.url,
        "--out",
        str(out),
        *options.split(),
    ]


def interrupt(arguments, server, after, how):
    process = subprocess.Popen(
        [*COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    goal = server.counts["answered"] + after
    while server.counts["answered"] < goal:
        assert process.poll() is None
        time.sleep(0.002)
    process.send_signal(how)
    return process.communicate()[1]


@pytest.mark.parametrize("recipe", ["grounded", "paper"])
def test_kills_change_no_memory_and_repeat_only_requests_in_flight(tmp_path, shop_file, recipe):
    with serving(latency=0.01) as server:
        cli(*command(shop_file, server, tmp_path / "clean", recipe))
        needed = server.counts["requests"]
        arguments = command(shop_file, server, tmp_path / "killed", recipe)
        interrupt(arguments, server, 45, signal.SIGKILL)
        said = interrupt(arguments, server, 70, signal.SIGINT)
        cli(*arguments)
    assert "same command continues" in said
    assert "Traceback" not in said
    assert server.counts["requests"] <= 2 * needed + 2 * 8
    assert (
        cli("memory", "export", tmp_path / "killed").stdout
        == cli("memory", "export", tmp_path / "clean").stdout
    )


def test_a_full_disk_stops_the_run_and_loses_nothing(tmp_path, shop_file, server):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))

    arguments = command(shop_file, server, tmp_path / "full")
    assert "Free some space" in cli(*arguments, fails=True, preexec_fn=small_files).stderr
    assert server.counts["answered"] > 0
    cli(*arguments)
    cli(*command(shop_file, server, tmp_path / "clean"))
    assert exported(agentcf.Run(tmp_path / "full")) == exported(agentcf.Run(tmp_path / "clean"))


def test_a_second_process_is_refused(tmp_path, shop_file, server):
    with Journal(tmp_path):
        assert "another process" in cli(*command(shop_file, server, tmp_path), fails=True).stderr


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 1}, "seed"),
        ({"recipe": "paper"}, "recipe"),
        ({"data": shop(seed=1)}, "data"),
        ({"users": 5}, "users"),
    ],
)
def test_another_run_in_the_same_folder_is_refused_by_name(tmp_path, change, named):
    run(tmp_path, Coin(), users=4)
    with pytest.raises(AgentCFError, match=f"This has changed: .*{named}"):
        run(tmp_path, Coin(), **{"users": 4} | change)


def test_a_new_ranker_pays_only_for_its_own_calls(tmp_path):
    run(tmp_path, Coin())
    model = Coin()
    run(tmp_path, model, rankers="B,B+H", concurrency=3)
    assert len(model.prompts) == 60


def test_a_copied_run_replays_with_no_model_and_no_data(tmp_path, trained):
    shutil.copytree(trained.folder, tmp_path / "copy")
    copy = agentcf.Run(tmp_path / "copy")
    assert not list(copy.folder.glob("*-wal"))
    assert copy.replay()["rankers"] == trained.results["rankers"]
    with sqlite3.connect(copy.folder / "journal.db") as db:
        db.execute("UPDATE calls SET value = '[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]' WHERE purpose = 'rank'")
    with pytest.raises(AgentCFError, match="differs"):
        copy.replay()


def test_a_run_from_another_inherits_it_and_leaves_it_unchanged(tmp_path, trained):
    before = (trained.folder / "journal.db").read_bytes()
    model = Overlap()
    child = run(tmp_path / "child", model, from_run=trained, rankers="B,B+H")
    assert len(model.prompts) == child.results["usage"]["requests"] == 60
    assert exported(child) == exported(trained)
    assert child.results["rankers"]["B"]["mrr"] == trained.results["rankers"]["B"]["mrr"]
    assert child.replay()["rankers"] == child.results["rankers"]
    for change in ({"seed": 3}, {"users": 5}, {"data": shop()}):
        with pytest.raises(AgentCFError, match=r"cannot change|inherits"):
            run(tmp_path / "other", model, from_run=trained, **change)
    with pytest.raises(AgentCFError, match="another folder"):
        run(trained.folder, model, from_run=trained)
    assert (trained.folder / "journal.db").read_bytes() == before


def test_on_a_network_file_system_no_write_ahead_log_is_used(tmp_path, monkeypatch):
    (table := tmp_path / "mounts").write_text(
        f"/dev/a / ext4 rw 0 0\nhost:/x {tmp_path}/far\\040away nfs4 rw 0 0\n"
    )
    monkeypatch.setattr(mounts, "MOUNTS", table)
    for name, mode in (("far away/run", "truncate"), ("near", "wal")):
        with Journal(tmp_path / name) as journal:
            assert journal.rows("PRAGMA journal_mode") == [(mode,)]
    assert run(tmp_path / "far away/run", Coin(), users=3).results["steps"] == 21


@pytest.mark.parametrize("stored", sorted(FIXTURES.glob("format-*")), ids=lambda path: path.name)
def test_runs_of_every_format_still_open(tmp_path, stored):
    shutil.copytree(stored, tmp_path / "run")
    old = agentcf.Run(tmp_path / "run")
    assert exported(old) + "\n" == (stored / "memories.jsonl").read_text()
    assert old.results["rankers"]["B"]["ndcg@10"]["mean"] == pytest.approx(
        old.scores().filter(ranker="B")["ndcg@10"].mean()
    )
    assert old.step(0)[1][0].prompt
    assert old.replay()["steps"] == old.results["steps"]
    assert len(old.recommend("u0", 3)) == 3


def test_a_later_format_is_refused(tmp_path):
    with sqlite3.connect(tmp_path / "journal.db") as db:
        db.execute("PRAGMA user_version = 999")
    with pytest.raises(AgentCFError, match="upgrade agentcf"):
        agentcf.Run(tmp_path)
