import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.running import COMMAND

pytestmark = pytest.mark.slow


@pytest.fixture
def page(hostile):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need Chromium on the PATH"
    with subprocess.Popen(
        [*COMMAND, "view", hostile.folder, "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=chromium).new_page()
                faults = []
                for event in ("dialog", "pageerror"):
                    page.on(event, lambda what: faults.append(what))
                page.goto(server.stdout.readline().strip())
                yield page
                assert faults == []
        finally:
            server.terminate()


@pytest.mark.parametrize("width", [1280, 390])
def test_from_the_overview_to_an_agent_to_a_step(page, width):
    def fits():
        return page.locator("html").bounding_box()["width"] >= page.evaluate(
            "document.documentElement.scrollWidth"
        )

    page.set_viewport_size({"width": width, "height": 800})
    expect(page.get_by_text("NDCG@10").first).to_be_attached()
    assert fits()
    page.locator(".example h2 a").first.click()
    expect(page.locator("#timeline ins").first).to_contain_text("<script>alert(1)")
    expect(page.locator("#recommendations li").first).to_be_visible(timeout=90_000)
    assert fits()
    page.locator("#timeline a").first.click()
    expect(page.get_by_text("The record")).to_be_visible()
    expect(page.locator(".call").last).to_contain_text("{{ 7*7 }}")
    assert fits()
    page.get_by_label("Search").fill("Schindler's sci-fi")
    page.get_by_role("button", name="Search").click()
    expect(page.locator("#found li").first).to_contain_text("sci-fi")
