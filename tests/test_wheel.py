import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.running import cli

ROOT = Path(__file__).parents[1]
FOLDERS = ("agentcf", "baselines", "prompts", "scenarios")


@pytest.mark.slow
def test_the_wheel_holds_every_file_and_runs_outside_the_checkout(tmp_path, server):
    source, installed = tmp_path / "source", tmp_path / "installed"
    for name in FOLDERS:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    files = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "uv", "build", "-q", "--wheel", "-o", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {"agentcf/" + file.removeprefix("agentcf/") for file in files} <= set(wheel.namelist())
        assert any(name.endswith("licenses/LICENSE") for name in wheel.namelist())
        wheel.extractall(installed)
    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(installed)}}
    where = subprocess.check_output(
        [sys.executable, "-c", "import agentcf; print(agentcf.__file__)"], **elsewhere
    )
    assert where.decode().startswith(str(installed))
    done = cli(
        "run", "quickstart", "--users", 12, "--model", "openai/mock", "--base-url", server.url, **elsewhere
    )
    assert "wals" in done.stdout
