import functools
import http.server
import threading

import pytest

from agentcf import AgentCFError, load
from tests.support.running import cli


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    (root := tmp_path / "mirror").mkdir()
    server = http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(http.server.SimpleHTTPRequestHandler, directory=root)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setenv("AGENTCF_MIRROR", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("AGENTCF_DATA", str(tmp_path / "cache"))
    yield root
    server.shutdown()
    server.server_close()


def test_a_data_set_is_fetched_once_with_its_terms(mirror):
    (folder := mirror / "movietweetings-100k").mkdir()
    (folder / "ratings.dat").write_text("1::007::9::1365029107\n")
    (folder / "movies.dat").write_text("007::A film (2001)::Drama\n")
    assert "MIT" in cli("data", "get", "movietweetings-100k").stderr
    (folder / "ratings.dat").unlink()
    dataset = load("movietweetings-100k")
    assert dataset.catalogue["007"].title == "A film (2001)"
    assert "Dooms" in dataset.credit


def test_a_failed_download_says_which_file_to_put_where(mirror, tmp_path):
    said = cli("data", "get", "ml-100k", fails=True).stderr
    assert "https://files.grouplens.org/datasets/movielens/ml-100k.zip" in said
    assert str(tmp_path / "cache" / "ml-100k") in said


def test_a_file_with_the_wrong_checksum_is_not_kept(mirror, tmp_path):
    (mirror / "ml-100k").mkdir()
    (mirror / "ml-100k" / "ml-100k.zip").write_text("something else")
    with pytest.raises(AgentCFError, match="checksum"):
        load("ml-100k")
    assert not list((tmp_path / "cache").rglob("*.zip"))
