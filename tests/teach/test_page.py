"""The page, in a real browser."""

import shutil

import pytest

import tinygrad_ce as tg
from tests.helpers import leaf


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser, tmp_path):
    w = leaf([[2.0, 1.0, 0.1], [0.0, 3.0, 0.0]], name="</script><img src=x>")
    loss = tg.nn.functional.cross_entropy(tg.eye(2).double() @ w, [0, 2])
    address, troubles = tg.explain(loss).save(tmp_path / "a.html").as_uri(), []
    page = browser.new_page()
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("request", lambda request: request.url == address or troubles.append(request.url))
    page.goto(address)
    yield page
    assert not troubles


def test_keys_buttons_and_slider_step_both_ways(page):
    titles = []
    for _ in range(6):
        titles.append(page.inner_text("#step h2"))
        page.keyboard.press("ArrowRight")
    assert [title.split()[0] for title in titles] == [
        *("Given", "Forward:", "Forward:", "Backward", "Backward", "Gradients")
    ]
    page.click("#back")
    page.keyboard.press("ArrowLeft")
    assert "(p − y)/N" in page.inner_text("#step")
    page.fill("#slider", "1")
    assert page.inner_text("#step h2") == titles[1]


def test_the_fused_node_opens_both_derivations_for_any_row(page):
    page.fill("#slider", "5")
    page.click("#graph .node:has-text('cross_entropy')")
    assert "-0.3410" in page.inner_text("#derivations")
    page.select_option("#row", index=1)
    text = page.inner_text("#derivations")
    assert all(part in text for part in ("-0.9547", "Jacobian", "log-sum-exp"))


def test_the_quiz_hides_a_result_until_asked(page):
    page.check("#quiz")
    page.fill("#slider", "3")
    assert "-0.1705" not in page.inner_text("#step")
    page.click("#next")
    assert "-0.1705" in page.inner_text("#step")


def test_nothing_is_cut_off_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
