import os

import pytest
from hypothesis import settings

from tests.support.models import Overlap
from tests.support.running import run
from tests.support.server import serving
from tests.support.shop import shop

# The suite runs as several processes, whose threads would fight over the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")

HOSTILE = "<script>alert(1)</script {{ 7*7 }} [bold] \x1b[31m 100% \\input{x} & Schindler's sci-fi Émile"


@pytest.fixture
def server():
    with serving() as running:
        yield running


@pytest.fixture(scope="session")
def shop_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "shop.csv"
    shop(users=30).write_csv(path)
    return path


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Shared, so tests must not change it."""
    return run(tmp_path_factory.mktemp("trained"), Overlap(), rankers=["B", "fast", "pop"])


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """A run in which ids, titles and replies all try to be more than text."""

    class Hostile(Overlap):
        def text(self, request, field):
            return f"{super().text(request, field)} {HOSTILE}"

    data = shop(users=24)
    data = data.with_columns(
        data["title"].replace("The jazz guide no0", f"=SUM(A1) {HOSTILE}"),
        data["user_id"].replace("u0", "=SUM(A1)/../[bold]"),
    )
    return run(tmp_path_factory.mktemp("hostile"), Hostile(), data=data, settings={"name": HOSTILE})
