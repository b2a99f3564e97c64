"""The leaderboard's page, in a real browser."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

import musicbench
from tests.results.stored import first, genre_result, tempo_result

HOSTILE = '"><img src=x onerror=alert(1)><!--<script>'
LABEL = "</script><img src=x onerror=alert(2)>"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens the page offline, and fails the test on any error, alert or further request."""
    for name, correct in {"alpha": 200, "beta": 250, HOSTILE: 201}.items():
        tempo_result(name, first(correct))
        true = ["a", "b", LABEL] * 10
        genre_result(name, true[: correct // 10] + ["a"] * (30 - correct // 10), true=true)
    musicbench.leaderboard(html=tmp_path / "board.html")
    address, trouble, contexts = (tmp_path / "board.html").as_uri(), [], []

    def opener(width=1280, scheme="light"):
        size = {"width": width, "height": 800}
        contexts.append(browser.new_context(viewport=size, color_scheme=scheme, offline=True))
        page = contexts[-1].new_page()
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda happening: trouble.append(happening))
        page.on("request", lambda request: request.url == address or trouble.append(request))
        page.goto(address)
        return page

    yield opener
    for context in contexts:
        context.close()
    assert not trouble


def board(page, name):
    return page.locator("section.board", has=page.get_by_role("heading", name=name))


def systems(section):
    return section.locator(".system:visible").all_text_contents()


def test_sorting_and_filtering(open_page):
    page = open_page()
    tempo = board(page, "tempo/set")
    assert systems(tempo) == ["beta", HOSTILE, "alpha"]
    tempo.get_by_role("button", name="accuracy1").click()
    tempo.get_by_role("button", name="accuracy1").click()
    assert systems(tempo) == ["alpha", HOSTILE, "beta"]
    page.get_by_role("searchbox").fill("ALP")
    assert systems(page) == ["alpha", "alpha"]
    page.get_by_role("combobox").select_option(label="genre/set")
    assert page.locator("section:visible h2").all_text_contents() == ["genre/set"]
    page.get_by_role("searchbox").fill("nobody")
    assert page.get_by_text("No system matches").is_visible()


def test_a_systems_classes_and_worst_items_stay_text(open_page):
    page = open_page()
    board(page, "genre/set").get_by_role("button", name=HOSTILE).click()
    dialog = page.get_by_role("dialog")
    classes, worst = (dialog.locator("tbody").nth(index) for index in (1, 2))
    assert dialog.locator("h2").text_content() == HOSTILE
    assert classes.locator("td").all_text_contents()[:3] == [LABEL, "10", "0.750"]  # 6 are found
    assert worst.locator("td").all_text_contents()[:4] == ["20", LABEL, "a", "0.000"]
    assert page.locator("img").count() == 0


def test_comparing_two_systems_gives_the_commands_figures(open_page):
    page = open_page()
    tempo, dialog = board(page, "tempo/set"), page.get_by_role("dialog")
    tempo.get_by_label("Compare alpha").click()
    tempo.get_by_label("Compare beta").click()
    gap = musicbench.compare("results/alpha", "results/beta")[1].metrics["accuracy1"]
    assert f"+0.172. Its 95% interval is {gap.low:+.3f} to {gap.high:+.3f}" in dialog.text_content()
    assert "A is better" in dialog.text_content() and "better on 50 items" in dialog.text_content()
    dialog.get_by_role("button", name="Close").click()
    tempo.get_by_label(f"Compare {HOSTILE}").click()
    assert "a tie" in dialog.text_content()


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("width", [360, 1280])
def test_it_fits_and_is_legible(open_page, width, scheme):
    page = open_page(width, scheme)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    score = board(page, "tempo/set").locator(".primary").first.bounding_box()
    assert score["x"] + score["width"] <= width
    paper, ink = (
        int(page.evaluate(f"getComputedStyle(document.body).{part}.match(/\\d+/)[0]"))
        for part in ("backgroundColor", "color")
    )
    assert (paper - ink) * (1 if scheme == "light" else -1) > 180
    page.locator(".system").first.click()
    assert page.get_by_role("dialog").bounding_box()["width"] <= width
