"""The built playground in Chromium, served from a subfolder. Run `make site` first."""

import base64
import functools
import http.server
import json
import re
import shutil
import subprocess
import sys
import threading
import zlib
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
SITE = ROOT / "site"
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = [
    pytest.mark.skipif(not (SITE / "index.html").exists(), reason="run `make site` first"),
    pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed"),
]
# As the links of the first release have them.
SETTINGS = {
    **{"puzzle": "none", "data": "spiral", "depth": "2", "width": "16", "activation": "Tanh"},
    **{"loss": "entropy", "optimizer": "sgd", "rate": "0.1", "start": "ordinary", "points": []},
}
MARKUP = "<img src=x onerror=alert(1)>"


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    host = tmp_path_factory.mktemp("host")
    (host / "class").symlink_to(SITE)
    handler = functools.partial(Quiet, directory=host)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    home = f"http://127.0.0.1:{server.server_port}/class/"
    expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_context(viewport={"width": 1280, "height": 720}).new_page()
        tab.home, tab.troubles = home, []
        note, own = tab.troubles.append, (home, "data:", "blob:")
        tab.context.on("console", lambda message: message.type == "error" and note(message.text))
        tab.context.on("weberror", lambda error: note(error.error))
        tab.context.on("request", lambda r: r.url.startswith(own) or note(r.url))
        tab.goto(home)
        yield tab
    server.shutdown()
    server.server_close()


@pytest.fixture
def page(tab):
    """The one loaded page, with the default program paused at its start."""
    tab.set_viewport_size({"width": 1280, "height": 720})
    choose(tab, puzzle="none")
    press(tab, "reset", until="paused")
    yield tab
    tab.keyboard.press("Escape")
    troubles, tab.troubles[:] = list(tab.troubles), []
    assert not troubles


@pytest.fixture
def new_tab(tab):
    """Opens tabs that share an empty storage, and in which Python never loads."""
    context = tab.context.browser.new_context()
    worker = "class { constructor() { window.worker = this } postMessage() {} }"
    context.add_init_script(f"window.Worker = {worker}")

    def open_tab(link="", script=""):
        page = context.new_page()
        page.add_init_script(script)
        page.goto(tab.home + link)
        page.wait_for_selector(".cm-line:has-text('=')")
        return page

    yield open_tab
    context.close()


def send_frame(page, models, findings=()):
    """Stand in for the Python of a `new_tab`."""
    frame = {"type": "frame", "models": models, "findings": list(findings), "output": "printed"}
    page.evaluate("(data) => worker.onmessage({ data })", frame)


def wait(page, state):
    expect(page.locator("body")).to_have_attribute("data-state", state)


def press(page, button, until):
    page.click(f"#{button}")
    wait(page, until)


def choose(page, **settings):
    for name, value in settings.items():
        page.select_option(f"[name={name}]", value)


def write(page, code):
    page.focus(".cm-content")
    page.keyboard.press("Control+a")
    page.keyboard.insert_text(code)


def download(page):
    with page.expect_download() as event:
        page.click("#download")
    return Path(event.value.path()).read_text("utf-8")


def run(page, code):
    write(page, code)
    press(page, "run", until="ended")


def says(page, text, where="#status"):
    expect(page.locator(where).first).to_contain_text(text)


def learns(page):
    expect(page.locator(".accuracy").first).to_have_text(re.compile(r"^(9[5-9]|100)%$"))


def code_of(page):
    return "\n".join(page.locator(".cm-line").all_inner_texts())


def saved_programs(page):
    """Open each saved program in turn, and give its code."""
    codes = []
    page.click("#saved")
    for row in range(page.locator("#programs li").count()):
        page.locator("#programs li").nth(row).get_by_text("Open").click()
        codes.append(code_of(page))
        page.click("#saved")
    page.keyboard.press("Escape")
    return codes


def score(page, row, name):
    return float(page.locator(f"tr.{row} .{name}").first.inner_text().rstrip("%"))


def click_point(page):
    """Click the first round marker, at the place where it is drawn."""
    path = page.locator(".plane .train path").first.get_attribute("d")
    x, y = map(float, re.match(r"M([\d.]+),([\d.]+)", path).groups())
    plane = page.locator(".plane").first
    side = plane.bounding_box()["width"]
    plane.click(position={"x": x * side / 100, "y": y * side / 100})


def fragment(code="print(1)", **settings):
    text = json.dumps({"settings": SETTINGS | settings, "code": code})
    return "#" + base64.urlsafe_b64encode(zlib.compress(text.encode())).decode().rstrip("=")


def test_the_site_is_at_most_16_mb_compressed():
    files = [path for path in SITE.rglob("*") if path.is_file()]
    assert sum(len(zlib.compress(path.read_bytes())) for path in files) <= 16_000_000


def test_step_play_pause_and_reset(page):
    write(page, download(page).replace("5000", "10**9"))  # so that it cannot end before Pause
    press(page, "reset", until="paused")
    start, first = int(page.inner_text(".step")), page.inner_text(".train .loss")
    page.click("#step")
    expect(page.locator(".step")).to_have_text(str(start + 1))
    canvases = "[...document.querySelectorAll('canvas')].map((x) => x.toDataURL())"
    pictures = page.evaluate(canvases)
    page.click("#play")
    learns(page)
    press(page, "play", until="paused")
    changed = [a != b for a, b in zip(page.evaluate(canvases), pictures, strict=True)]
    assert changed == [False] * 2 + [True] * (8 + 8 + 3 + 1)  # all but the two inputs
    assert page.locator(".layers i").count() == 3
    assert page.get_attribute("polyline.test", "points").count(",") > 10
    assert not page.locator(".remark").count()
    page.click("#reset")
    expect(page.locator(".train .loss")).to_have_text(first)


def test_the_lines_show_the_weights_and_a_step_shows_their_gradients(page):
    code = download(page).replace("lr=0.1", "lr=0.0").replace("5000", "2")
    show = "print([p.{}.flatten().tolist() for p in model.parameters() if p.ndim == 2])\n"
    write(page, code + show.format("data") + show.format("grad"))
    press(page, "reset", until="paused")
    assert not page.evaluate("document.getAnimations().length")
    page.click("#step")
    page.wait_for_function("() => document.getAnimations().length")
    page.emulate_media(reduced_motion="reduce")
    assert not page.evaluate("document.getAnimations().length")
    expect(page.locator(".flow")).to_have_css("opacity", "1")
    page.emulate_media(reduced_motion="no-preference")
    sign = "(x.matches('.negative') ? -1 : 1)"
    read = f"(all) => all.map((x) => {sign} * parseFloat(x.style.strokeWidth))"
    lines = [page.eval_on_selector_all(f".{name} path", read) for name in ("weights", "flow")]
    press(page, "play", until="ended")
    printed = page.inner_text("#output").splitlines()[-2:]
    weights, grads = (np.concatenate(json.loads(line)) for line in printed)
    assert lines[0] == pytest.approx(0.4 * weights / 3, abs=1e-3)
    assert lines[1] == pytest.approx(0.45 * abs(grads) / abs(grads).max(), abs=1e-3)
    page.click("#step")
    says(page, "The run has ended")
    assert page.inner_text(".step") == "2"


def test_few_noisy_points_overfit(page):
    page.click("#overfit")
    says(page, "test loss rises", "#lesson")
    run(page, download(page).replace("5000", "1000") + "print(test_loss.item())")
    assert score(page, "train", "accuracy") == 100
    assert score(page, "test", "accuracy") < 85
    printed = float(page.inner_text("#output").split()[-1])
    assert score(page, "test", "loss") == pytest.approx(printed, rel=0.01)
    assert printed > 1
    markers = "".join(page.eval_on_selector_all("g.test path", "(x) => x.map((p) => p.outerHTML)"))
    assert markers.count("M") == 120


def test_a_drawing_and_a_stepper_show_under_the_output(page):
    start = "import tinygrad_ce as tg\nw = tg.tensor(2.0, requires_grad=True)\nloss = w * w\n"
    run(page, start + "tg.draw(loss)\ntg.explain(loss)")
    page.wait_for_function("() => document.querySelector('#pictures img').naturalWidth > 50")
    stepper = page.frame_locator("#pictures iframe[sandbox=allow-scripts]")
    expect(stepper.locator("#step")).to_contain_text("w =")
    run(page, "print(1)")
    assert not page.locator("#pictures *").count()


def test_the_downloaded_program_gives_the_same_losses_in_cpython(page):
    choose(page, data="moons", width="4", optimizer="momentum", rate="0.003")
    code = download(page).replace("range(5000)", "range(201)").replace("% 500", "% 100")
    run(page, code)
    assert "nn.Linear(4, 4)" in code
    assert "lr=0.003, momentum=0.9" in code
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True)
    here, there = (
        [float(loss) for loss in re.findall(r"loss (\S+)", text)[:3]]
        for text in (page.inner_text("#output"), printed)
    )
    assert len(there) == 3
    assert here == pytest.approx(there, abs=2e-5)


def test_points_placed_by_mouse_and_keyboard_go_into_the_program(page):
    choose(page, data="hand")
    page.click("#clear")
    page.click("#play")
    says(page, "no points yet")
    page.click(".plane", position={"x": 60, "y": 60})
    page.click("text=Class 1")
    for key in ["ArrowRight"] * 5 + ["Enter"]:
        page.press(".plane", key)
    says(page, "[0.5, 0, 1]", ".cm-content")
    page.click("#play")
    learns(page)


def test_only_cross_entropy_recovers_from_a_confidently_wrong_start(page):
    page.click("#overfit")
    page.click("#compare")
    choose(page, start="wrong")
    expect(page.locator(".panel h2")).to_have_text(["cross-entropy", "MSE after a softmax"])
    learns(page)
    assert page.locator(".train .accuracy").last.inner_text() == "33%"
    says(page, "This is the lesson", "#notes")
    assert not re.search("kaiming|lr=", page.inner_text("#notes"))
    assert not page.locator(".cm-line.finding, #status.alert").count()


def test_an_activity_inherits_no_setting_but_keeps_the_placed_points(new_tab):
    page = new_tab()
    default = download(page)
    choose(page, data="hand")
    page.press(".plane", "Enter")
    page.click("#overfit")
    page.click("#single")
    assert download(page) == default
    choose(page, puzzle="floor")
    page.click("#single")
    assert download(page) == default
    choose(page, data="hand")
    says(page, "[0, 0, 0]", ".cm-content")


def test_the_race_has_a_lesson_only_while_mse_is_behind(new_tab):
    page = new_tab()
    page.click("#compare")
    choose(page, start="wrong")
    text = "The softmax is flat. After 300 steps the loss is near 0.4. Try kaiming_normal_."
    findings = [{"title": "saturated-units", "text": text, "line": None}]
    for mse, notes in [(0.33, ["This is the lesson\nThe softmax is flat."]), (0.9, [])]:
        send_frame(page, [{"accuracy": 0.9}, {"accuracy": mse}], findings)
        assert page.locator(".remark").all_inner_texts() == notes


def test_a_run_that_is_replaced_leaves_the_page_at_once(new_tab):
    page = new_tab()
    page.click("#compare")
    page.evaluate("worker.onmessage({ data: { type: 'ready' } })")
    old = [{"accuracy": 0.9}, {"accuracy": 0.3}], [{"title": "plateau", "text": "Old."}]
    send_frame(page, *old)
    assert page.locator(".remark").count() == 1
    page.click("#single")  # This worker never answers.
    send_frame(page, *old)
    assert page.locator(".train .accuracy").all_inner_texts() == ["–"]
    assert not page.locator(".remark").count()
    assert not page.inner_text("#output")


def test_accuracy_is_rounded_as_python_does_but_never_up_to_100(new_tab):
    page = new_tab()
    page.click("#play")
    shares = {x: f"{x:.0%}" for x in [0, 0.29, 0.625, 0.875, 0.8755, 1]} | {0.999: "99%"}
    for share, text in shares.items():
        send_frame(page, [{"accuracy": share}])
        assert page.inner_text(".train .accuracy") == text


def test_a_click_on_a_point_opens_the_stepper(page):
    click_point(page)
    stepper = page.frame_locator("iframe[sandbox=allow-scripts]")
    expect(stepper.locator("#step")).to_contain_text("p − y")
    stepper.locator("#step").get_by_text("See both derivations").click()
    expect(stepper.locator("dialog[open]")).to_contain_text("Jacobian")
    page.click("#inside button")


@pytest.mark.parametrize(
    ("puzzle", "finding", "bug", "fix"),
    [
        ("floor", "Remove this softmax", "nn.Softmax(dim=1),", ""),
        ("wild", "zero_grad", "    logits =", "    optimizer.zero_grad()\n    logits ="),
        ("straight", "nothing non-linear", "8),", "8), nn.ReLU(),"),
        ("still", "step()", "optimizer.step", "optimizer.step()"),
        ("weak", "random values", "constant_(weights, 0.1)", "normal_(weights, 0, 0.4)"),
    ],
)
def test_a_bug_misses_its_goal_and_the_fix_meets_it(page, puzzle, finding, bug, fix):
    choose(page, puzzle=puzzle)
    says(page, "Not yet", "#lesson")
    assert page.is_hidden("#settings")
    assert not page.locator(".remark, .cm-line.finding, #status.alert").count()
    page.click("#hint")
    says(page, finding, "#program .remark")
    marked = page.locator(".cm-line.finding").all_inner_texts()
    is_missing = puzzle in ("wild", "straight")  # so every line that is there is correct
    assert all(bug in line and not is_missing for line in marked)
    run(page, download(page).replace(bug, fix))
    says(page, "The bug is fixed", "#lesson")


def test_on_a_phone_the_hint_opens_under_the_goal_for_one_exercise(new_tab):
    page = new_tab()
    page.set_viewport_size({"width": 390, "height": 844})
    for puzzle in ["floor", "still"]:
        choose(page, puzzle=puzzle)
        send_frame(page, [{}], [{"title": "bug", "text": "The answer.", "line": 9}])
        assert "The answer." not in page.inner_text("body")
        page.click("text=Show hint")
        expect(page.locator("#hints .remark")).to_be_in_viewport()
        expect(page.locator("#lesson")).to_be_in_viewport()


def test_errors_show_at_their_line_and_text_stays_text(page):
    run(page, "a = 1\nb = = 2\nc = 3")
    says(page, "SyntaxError", ".remark.error")
    assert page.inner_text(".cm-line.error") == "b = = 2"
    run(page, f"print({MARKUP!r})\nraise ValueError({MARKUP!r})")
    says(page, MARKUP, ".remark.error")
    says(page, MARKUP, "#output")
    assert not page.locator("img[src=x]").count()


def test_a_diverging_rate_and_a_huge_network_get_a_message(page):
    choose(page, activation="ReLU", rate="100")
    write(page, download(page).replace("5000", "100"))
    page.click("#run")
    says(page, re.compile("The loss grows.*lr=.*the same batches reach"), ".remark")
    code = download(page)
    for width in ["1000", "100_000"]:
        run(page, re.sub(r"\b8\b", width, code))
        says(page, re.compile("memory|too large", re.I), ".remark.error")


def test_an_endless_loop_is_noticed_and_stop_ends_it(page):
    write(page, "def f():\n    while True: pass\nf()")
    page.click("#run")
    says(page, "may be endless")
    page.click("#stop")
    run(page, "print(6 * 7)")
    says(page, "42", "#output")


def test_a_loop_that_cannot_pause_gives_way_to_the_next_run(page):
    write(page, "def f(x):\n    while True: print('busy')\nsorted([1], key=f)")
    page.click("#run")
    says(page, "busy", "#output")
    run(page, "print(6 * 7)")
    says(page, "42", "#output")


def test_edited_code_from_a_link_runs_only_after_a_click(page):
    choose(page, width="4")
    write(page, "print('from', 'afar')")
    page.click("#share")
    page.wait_for_selector("#sharing[open]")
    link = page.input_value("#link")
    page.keyboard.press("Escape")
    write(page, "mine = 1")
    page.goto(link)
    says(page, "came from a link")
    wait(page, "idle")
    assert page.input_value("[name=width]") == "4"
    assert not page.inner_text("#output")
    press(page, "play", until="ended")
    says(page, "from afar", "#output")


def test_no_edit_is_lost_to_a_control_an_exercise_or_a_link(new_tab):
    page = new_tab()
    write(page, "mine = 1")
    choose(page, width="4")
    says(page, "under “My programs”")
    choose(page, puzzle="still")
    write(page, "exercise = 1")
    page.goto(page.url + fragment("theirs = 1"))
    says(page, "theirs", ".cm-content")
    page.press(".cm-content", "Control+z")
    assert code_of(page) == "theirs = 1"
    write(page, "theirs = 2")
    page.wait_for_url(lambda url: "#" not in url)  # the edit is no longer the link's code
    page.reload()
    says(page, "theirs = 2", ".cm-content")
    page.close()
    assert saved_programs(new_tab()) == ["theirs = 2", "exercise = 1", "mine = 1"]


def test_two_tabs_keep_both_versions_of_one_program(new_tab):
    first = new_tab()
    write(first, "a = 1")
    second = new_tab()
    assert code_of(second) == "a = 1"
    write(second, "b = 1")
    second.wait_for_function("() => localStorage.length === 3")  # with the mark of a visit
    write(first, "a = 2")
    write(second, "b = 2")
    first.close()
    assert saved_programs(second) == ["b = 2", "a = 2"]


def test_placed_points_are_saved_until_they_are_deleted(new_tab):
    page = new_tab()
    choose(page, data="hand")
    for key in ["Enter", "ArrowRight", "Enter"]:
        page.press(".plane", key)
    page.click("#clear")
    choose(page, puzzle="floor")
    [code] = saved_programs(page)
    assert "[0, 0, 0], [0.1, 0, 0]" in code
    page.click("#saved")
    page.click("#programs li >> text=Delete")
    page.click("text=Sure?")
    assert not saved_programs(new_tab())


def test_a_program_is_named_by_its_code_until_it_is_renamed(new_tab):
    page = new_tab()
    assert page.is_visible("text=Start with the course")
    choose(page, data="hand")
    edited = download(page).replace("5000", "50")
    names = {edited: "My points, edited", "a = 1": "My program", "# Week 2\na = 1": "Week 2"}
    for code, name in [*names.items(), ("b = 1", "Mine")]:
        write(page, code)
        page.click("#saved")
        assert page.input_value("#programs li input") == name
        if name == "Week 2":
            page.fill("#programs li input", "Mine")
        page.click("#programs form button")
    assert new_tab().is_hidden("#welcome")


def test_programs_that_the_first_release_stored_still_open(new_tab):
    stored = {"": "last = 1", " edited": "replaced = 1", "other/": "elsewhere = 1"}
    script = "".join(
        f"localStorage['tinygrad_ce /class/{key}'] = "
        f"JSON.stringify({json.dumps({'settings': SETTINGS, 'code': code})});"
        for key, code in stored.items()
    )
    page = new_tab(script=script)
    assert code_of(page) == "last = 1"
    assert saved_programs(page) == ["last = 1", "replaced = 1"]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("Object.defineProperty(window, 'localStorage', {get() { throw Error() }})", "blocked"),
        ("localStorage.filler = 'x'.repeat(5 * 2 ** 20 - 50)", "full"),
    ],
    ids=["blocked", "full"],
)
def test_the_page_shows_before_python_and_works_without_storage(new_tab, script, message):
    page = new_tab(script=script)
    assert page.is_visible("progress")
    assert page.is_visible(".plane")
    write(page, "mine = 1")
    says(page, f"storage is {message}")
    choose(page, width="4")
    assert saved_programs(page) == ["mine = 1"]


def test_escape_closes_a_dialog_then_a_fold_then_the_stepper(page):
    blocks = "*[nn.Sequential(nn.Linear(8, 8), nn.Tanh()) for _ in range(20)],"
    run(page, download(page).replace("5000", "2").replace("nn.Tanh(),", blocks, 1))
    click_point(page)
    stepper = page.frame_locator("iframe")
    stepper.locator("#graph .node.fold").first.press("Enter")
    stepper.locator("#find").click()
    page.keyboard.press("Escape")
    expect(stepper.locator("dialog[open]")).to_have_count(0)
    assert stepper.locator("#up").is_visible()
    page.keyboard.press("Escape")
    expect(stepper.locator("#up")).to_be_hidden()
    assert page.is_visible("#inside")
    page.keyboard.press("Escape")
    expect(page.locator("#inside")).to_be_hidden()


def test_the_status_line_describes_what_is_on_the_page(page):
    says(page, re.compile("Press Play to train.* Click a point"))
    run(page, "print(1)")
    expect(page.locator("#status")).to_have_text("Finished.")


def test_a_bad_link_gets_a_message(page):
    for bad, message in [
        (fragment()[:-9], "damaged"),
        (fragment(rate="0.1); import os; (0"), '"rate"'),
        (fragment(depth=["2"]), '"depth"'),
        (fragment(points=[[0, "print(1)", 0]]), "points"),
        (fragment(code=7), "no program"),
        (fragment(points=[[0, 0, 0]] * 301), "at most 300"),
        (fragment(code="#" * 1_000_000), "too large"),
        ("#%%%", "damaged"),
    ]:
        page.goto(page.home + bad)
        says(page, message)
        says(page, 'toy("spiral"', ".cm-content")
    write(page, "#" * 100_001)
    page.click("#share")
    says(page, "too long for a link")


def test_the_page_fits_each_screen(page):
    for loss in ["entropy", "both"]:
        choose(page, loss=loss)
        expect(page.locator(".panel")).to_have_count(1 + (loss == "both"))
        for width, height in [(1920, 1080), (1280, 720), (390, 844)]:
            page.set_viewport_size({"width": width, "height": height})
            assert page.evaluate("document.documentElement.scrollWidth") == width
            assert width == 390 or page.evaluate("document.documentElement.scrollHeight") == height
            assert page.locator(".plane").first.bounding_box()["width"] > 150
    page.set_viewport_size({"width": 1280, "height": 720})
    page.click("#hide")
    assert page.is_hidden("#editor")
    expect(page.locator(".network:visible")).to_have_count(2)
    page.click("#hide")
