"""The docs' examples and the notebooks run as written, with a script or the mock server for every model."""

import re
import shlex
import shutil
from pathlib import Path

import nbformat
import polars as pl
import pytest
from nbclient import NotebookClient
from typer.testing import CliRunner

from agentcf.cli import app, data
from agentcf.data import download
from agentcf.llm import transports
from agentcf.llm.embedded import model
from agentcf.scenario_file import load_scenario
from tests.docs import reference
from tests.support.models import Overlap
from tests.support.shop import shop

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = re.compile(r"```(sh|python|yaml)\n(.*?)```", re.DOTALL)
SCRIPTED = f"""
import sys
sys.path.append({str(ROOT)!r})
from agentcf.llm.embedded import model
from tests.support.models import Overlap
model.EmbeddedModel = lambda _: Overlap()
"""
ONLY_PARSED = re.compile(r"agentcf view|workers|randomised\.csv")


def test_the_scenario_reference_is_current():
    assert reference.PAGE.read_text() == reference.page(), "run python -m tests.docs.reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@pytest.fixture
def desk(tmp_path, monkeypatch, server):
    monkeypatch.chdir(tmp_path)
    rows = shop(users=48, items=60, ratings=True)
    rows = rows.with_columns(rows["title"].replace("The jazz guide no0", "Star Wars"))
    last = pl.col("timestamp") == pl.col("timestamp").max().over("user_id")
    rows = rows.with_columns(rating=pl.when(last).then(5).otherwise("rating"))
    rows[: 42 * 12].write_csv("orders.csv")
    rows[42 * 12 :].write_csv("more-orders.csv")
    rows.select("item_id", "title", "category").unique().write_csv("products.csv")
    pl.DataFrame({"item_id": ["new"], "title": ["A jazz songbook"]}).write_csv("new-products.csv")
    shutil.copy(ROOT / "prompts/likelihood.j2", "my-likelihood.j2")
    shutil.copytree(ROOT / "benchmarks/quality", "benchmarks/quality")
    for module in (download, data):
        monkeypatch.setattr(module, "fetch", lambda *_: tmp_path / "orders.csv")
    real, mock = transports.OpenAITransport, {"name": "openai/mock", "base_url": server.url}
    for name in ("OpenAITransport", "LiteLLMTransport"):
        monkeypatch.setattr(transports, name, lambda options: real(options.model_copy(update=mock)))
    monkeypatch.setattr(model, "EmbeddedModel", lambda _: Overlap())


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLES.search(p.read_text())], ids=lambda p: p.name)
def test_documented_examples_run(page, desk):
    names = {}
    for language, block in EXAMPLES.findall(page.read_text()):
        if language == "python":
            exec(block, names)
        elif language == "yaml":
            Path("mine.yaml").write_text(block)
            assert load_scenario("mine.yaml").rankers
        else:
            for line in re.findall(r"^(?:\.venv/bin/)?(agentcf .*)", block.replace("\\\n", ""), re.MULTILINE):
                words = shlex.split(line, comments=True)[1:] + ["--help"] * bool(ONLY_PARSED.search(line))
                done = CliRunner().invoke(app, words, catch_exceptions=False)
                assert done.exit_code == 0, f"{line}\n{done.output}"


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_run(path, tmp_path):
    notebook = nbformat.read(path, 4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(SCRIPTED))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert any(
        "text/html" in out.get("data", ()) for cell in notebook.cells for out in cell.get("outputs", ())
    )
