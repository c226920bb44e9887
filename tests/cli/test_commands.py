import csv
import io
import json
import subprocess
import sys
from xml.etree import ElementTree

import polars as pl
import pytest

from tests.support.running import cli

HEAVY = {"torch", "polars", "numpy", "openai", "litellm", "pydantic", "transformers", "faiss", "numba"}


def imported(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "agentcf", *map(str, arguments)],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-500:]
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_and_memory_show_import_nothing_heavy(trained):
    assert not imported("--help") & HEAVY
    assert not imported("memory", "show", trained.folder, "u0") & HEAVY - {"pydantic"}


def test_a_run_against_an_endpoint_keeps_the_contract_and_never_imports_torch(tmp_path, shop_file, server):
    arguments = ["run", "paper", "--data", shop_file, "--model", "openai/mock", "--base-url", server.url]
    arguments += ["--rankers", "B,pop", "--out", tmp_path]
    assert not imported(*arguments) & {"torch", "litellm"}
    done = cli(*arguments)
    assert "NDCG@10" in done.stdout
    assert "30 users are eligible" in done.stderr
    results = json.loads((tmp_path / "results.json").read_text())
    assert (results["users"], results["steps"]) == (30, 180)
    assert set(results["rankers"]["B"]["ndcg@10"]) == {"mean", "low", "high"}
    assert results["audit"]["data"]["rows"] == 240
    assert "gives the stored results" in cli("replay", tmp_path).stderr
    assert "Fidelity" in cli("ask", tmp_path, "u0", "Why?").stdout


def test_a_paid_run_prints_its_estimate_first(tmp_path, shop_file, server):
    arguments = [
        "paper",
        "--data",
        shop_file,
        "--model",
        "openai/mock",
        "--base-url",
        server.url,
        "--rankers",
        "B",
    ]
    arguments += ["--set", "model.input_price=1", "--set", "model.output_price=2", "--budget-usd", "0"]
    assert "Price: about $0." in cli("estimate", *arguments).stdout
    said = cli("run", *arguments, "--out", tmp_path, fails=True).stderr
    assert said.index("Estimate:") < said.index("Stopped at the budget")
    assert server.counts["requests"] == 0


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("run quikstart", "Did you mean 'quickstart'"),
        ("run paper --data missing.csv", "no such file"),
        ("run paper --set split.refitt=true", "Did you mean 'refit'"),
        ("memory show nowhere", "no run here"),
        ("data get ml100k", "Did you mean 'ml-100k'"),
    ],
)
def test_a_mistake_gets_its_cause_and_no_traceback(tmp_path, arguments, said):
    done = cli(*arguments.split(), fails=True, cwd=tmp_path)
    assert said in done.stderr
    assert done.stdout == ""


def test_data_check_prints_the_contracts_json(shop_file):
    report = json.loads(cli("data", "check", shop_file, "--json").stdout)
    assert report["rows"] == report["interactions"] + sum(report["dropped"].values()) == 240
    assert report["split"]["detectable_difference"] > 0.1


def test_exports_hold_the_same_memories(tmp_path, trained):
    agents = [json.loads(line) for line in cli("memory", "export", trained.folder).stdout.splitlines()]
    for name in ("all.csv", "all.parquet"):
        cli("memory", "export", trained.folder, "--out", tmp_path / name)
    notes = [note["text"] for agent in agents for note in agent["notes"]]
    for table in (pl.read_csv(tmp_path / "all.csv"), pl.read_parquet(tmp_path / "all.parquet")):
        assert table.filter(part="note")["text"].to_list() == notes


@pytest.mark.parametrize(
    "command", ["show i0", "history i0", "diff u6", "search sci-fi", "trace u6 sci-fi", "step 0"]
)
def test_hostile_text_stays_text_in_the_terminal(hostile, command):
    name, *rest = command.split()
    shown = " ".join(cli("memory", name, hostile.folder, *rest).stdout.split())
    assert "\x1b" not in shown
    assert "{{ 7*7 }} [bold]" in shown


def test_hostile_text_stays_text_in_prompts_spreadsheets_and_papers(tmp_path, hostile, trained):
    assert "{{ 7*7 }}" in hostile.step(hostile.item("i0").notes[0].step)[1][0].prompt
    for text in (
        cli("memory", "export", hostile.folder, "--format", "csv").stdout,
        (hostile.folder / "scores.csv").read_text(),
    ):
        cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
        assert "'=SUM(A1)/../[bold]" in cells
        assert not [cell for cell in cells if cell.startswith("=")]
    cli("report", hostile.folder, trained.folder, "--out", tmp_path)
    assert r"100\% \textbackslash{}input\{x\} \&" in (tmp_path / "table-1.tex").read_text()
    assert r"\<script\>" in (tmp_path / "table-1.md").read_text()
    for page in (tmp_path / "comparison.html", hostile.folder / "report.html"):
        assert "<script" not in page.read_text()
        assert "&lt;script&gt;" in page.read_text()
    assert [ElementTree.parse(plot).getroot().tag[-3:] for plot in tmp_path.glob("*.svg")] == ["svg", "svg"]


def test_a_sweep_compares_its_runs(tmp_path, shop_file):
    shown = cli(
        "sweep",
        "baselines",
        "--data",
        shop_file,
        "--seeds",
        "0,1",
        "--set",
        "rankers=pop,random",
        "--out",
        tmp_path,
    )
    assert "seed-0" in shown.stdout
    assert (tmp_path / "seed-1" / "results.json").exists()
