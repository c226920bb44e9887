import html
import re

import pytest
from fastapi.testclient import TestClient

from agentcf.viewer.app import viewer
from tests.support.models import Overlap
from tests.support.running import run


def client(folder):
    return TestClient(viewer(folder), "http://127.0.0.1")


def test_every_link_works_nothing_is_written_and_text_stays_text(hostile):
    def files():
        return {path: path.read_bytes() for path in hostile.folder.rglob("*") if path.is_file()}

    before, pages = files(), client(hostile.folder)
    waiting, kinds = ["/", "/search?q=<script>", "/trace?kind=user&id=u6&phrase=sci-fi"], {}
    for address in waiting:
        page = pages.get(address)
        assert page.status_code == 200, address
        assert "<script>" not in page.text
        assert not re.search(r'(src|href)="https?:', page.text)
        for found in map(html.unescape, re.findall(r'(?:href|data-load)="(/[^"]*)"', page.text)):
            seen = kinds.setdefault(re.sub(r"\d+|id=.*", "", found), set())
            if found not in seen and len(seen) < 6:
                seen.add(found)
                waiting.append(found)
    assert {"/step/", "/agent?kind=item&", "/recommendations?", "/experiment?name=compare"} <= kinds.keys()
    assert files() == before


@pytest.mark.parametrize(
    "address", ["/step/999999", "/step/" + "9" * 30, "/agent?kind=user&id=nobody", "/experiment?name=x"]
)
def test_what_is_not_there_says_so(trained, address):
    assert client(trained.folder).get(address).status_code == 404


def test_another_host_name_and_writes_are_refused(trained):
    pages = client(trained.folder)
    assert pages.get("/", headers={"Host": "elsewhere.test"}).status_code == 400
    assert pages.post("/").status_code == 405


def test_a_run_in_progress_can_be_watched(tmp_path):
    seen = []

    class Watched(Overlap):
        def rng(self, request):
            if len(self.prompts) > 200 and not seen:
                pages = client(tmp_path)
                seen.extend(pages.get(address).text for address in ("/", "/agent?kind=user&id=u0"))
            return super().rng(request)

    run(tmp_path, Watched())
    assert "Learning (training)" in seen[0]
    assert "I like" in seen[1]
    assert "Learning (training)" not in client(tmp_path).get("/").text
