"""The built course in Chromium and Firefox, served from a subfolder. Run `make site` first."""

import html
import itertools
import json
import mimetypes
import os
import re
import shutil
import subprocess
import sys
import threading
import time
import urllib.request
import zipfile
import zlib
from pathlib import Path

import pytest

from tinygrad_ce.cli import main
from tinygrad_ce.teach.course import LESSONS, SOLUTION, WRONG, cells_of, shown

serve = pytest.importorskip("playground.serve")
playwright = pytest.importorskip("playwright.sync_api")
expect, SITE = playwright.expect, serve.SITE
pytestmark = pytest.mark.skipif(not (SITE / "course").exists(), reason="run `make site` first")
FIRST = LESSONS[0]
FINDINGS = {
    "11": ["plateau", "diverging", "No findings", "No findings"],
    "12": ["vanishing-gradient", "No findings", "exploding-gradient"],
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    host = tmp_path_factory.mktemp("host")
    (host / "ml").symlink_to(SITE)
    with serve.Server(host) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/ml/"
        server.shutdown()


@pytest.fixture(scope="module")
def tab(home):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=60_000)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_context().new_page()
        tab.troubles = []
        note, own = tab.troubles.append, (home, "data:", "blob:")
        tab.context.on("console", lambda message: message.type == "error" and note(message.text))
        tab.context.on("weberror", lambda error: note(error.error))
        tab.context.on("request", lambda r: r.url.startswith(own) or note(r.url))
        tab.goto(f"{home}course/")
        yield tab


@pytest.fixture
def page(tab):
    """The one loaded page, with nothing saved. Its Python lives on from lesson to lesson."""
    tab.evaluate("localStorage.clear()")
    yield tab
    troubles, tab.troubles[:] = list(tab.troubles), []
    assert not troubles


def open_index(page):
    page.evaluate("document.querySelector('main').className = 'old'")
    page.get_by_role("link", name="Lessons", exact=True).dispatch_event("click")
    page.wait_for_selector("main.index", state="attached")


def open_lesson(page, lesson):
    open_index(page)
    page.dispatch_event(f'.lessons a[href="{lesson.stem}.html"]', "click")
    page.wait_for_selector(".cm-editor", state="attached")


def exercises_of(lesson):
    return [shown(text, True) for kind, text in cells_of(lesson) if kind == "exercise"]


def write(cell, code):
    cell.locator(".cm-content").focus()
    cell.page.keyboard.press("ControlOrMeta+a")
    cell.page.keyboard.insert_text(code)


def settle(page):
    page.wait_for_function(
        "() => document.querySelector('main').ariaBusy === 'false'", timeout=120_000
    )


def run(cell, code=None):
    if code is not None:
        write(cell, code)
    cell.locator(".run").dispatch_event("click")
    settle(cell.page)
    return cell.locator(".state").inner_text(), cell.locator(".output").inner_text()


def states(page, selector):
    return page.locator(selector).evaluate_all("cells => cells.map(cell => cell.dataset.state)")


def check_measurements(page, lesson):
    """What the prose says of figures that a browser's Python could measure differently."""
    text = "\n".join(page.locator(".output pre").all_text_contents())
    if lesson.name.startswith("10"):
        plain = int(re.search(r"No checkpoints: memory (\d+)", text)[1])
        peaks = {int(k): int(n) for k, n in re.findall(r"(\d+) segments: +memory (\d+)", text)}
        assert max(peaks[4], peaks[8]) < plain / 2
        assert all(abs(peak - (k + 32 / k + 4)) <= 2 for k, peak in peaks.items())
        assert len(peaks) == text.count("same gradient: True") == 6
    if expected := FINDINGS.get(lesson.name[:2]):
        assert re.findall(r"(?m)^([\w-]+|No findings)(?: at Cell |\.$)", text) == expected


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_runs_unanswered_and_solved(page, lesson):
    open_lesson(page, lesson)
    exercises = page.locator(".exercise").all()
    run(page.locator(".cell").last)
    assert states(page, ".exercise") == ["unanswered"] * 3, page.locator(".note").all_inner_texts()
    others = [state for state in states(page, ".cell:not(.exercise)") if state != "ran"]
    assert others == ["home"] * 3 * lesson.name.startswith("21")
    assert page.locator("figure").count() or others
    assert page.evaluate("Promise.all([...document.images].map(x => x.decode())).then(() => true)")
    check_measurements(page, lesson)
    for cell, code in zip(exercises, exercises_of(lesson), strict=True):
        write(cell, code)
    run(exercises[-1])
    assert states(page, ".exercise") == ["right"] * 3, page.locator(".note").all_inner_texts()


def test_a_first_exercise_is_marked_and_kept_in_two_tabs_and_in_the_notebook(page, home):
    open_lesson(page, FIRST)
    cell, right = page.locator(".exercise").first, exercises_of(FIRST)[0]
    state, hint = run(cell, right.replace("c + 2 * a", "c"))
    assert "Not yet" in state
    assert hint.startswith("Not yet (")
    page.frame_locator("iframe").get_by_role("button").first.wait_for()

    with page.context.new_page() as other:
        other.add_init_script("window.Worker = class { postMessage() {} }")
        other.goto(page.url)
        write(other.locator(".exercise").last, "from_the_other_tab = 1")
        assert run(cell, right) == ("✓ Right", "Right.\n")
        expect(page.locator(".exercise").last).to_contain_text("from_the_other_tab")
        other.reload()
        assert states(other, ".exercise") == ["right", "", ""]
        other.goto(f"{home}course/")
        expect(other.locator("#score")).to_have_text(f"1 of {3 * len(LESSONS)} exercises done")
        install = other.inner_text("#install")

    wheel = home + next(SITE.glob("*.whl")).name
    assert install == f"pip install {wheel}"
    with page.expect_download() as download:
        page.click("#download")
    nbformat = pytest.importorskip("nbformat")
    nbformat.validate(notebook := nbformat.read(download.value.path(), 4))
    sources = [cell.source for cell in notebook.cells]
    assert sources[0] == f'%pip install --quiet "{wheel}"'
    assert sources[-5::4] == [right, "from_the_other_tab = 1"]

    cell.get_by_role("button", name="Reset").click()
    expect(cell).to_contain_text("da = ...")
    cell.get_by_role("button", name="Undo reset").click()
    expect(cell).to_contain_text("da = c + 2 * a")


def test_bad_input_gets_a_clear_message_and_the_work_is_kept(page):
    open_lesson(page, FIRST)
    first, second = page.locator(".cell").all()[:2]
    assert run(first, "x = 1\nx +")[1] == "Cell 1, line 2: SyntaxError: invalid syntax"
    assert "because Cell 1 has an error" in run(second)[1]
    assert "It needs matplotlib" in run(first, "import matplotlib.pyplot as plt")[1]
    assert run(second, "plt.show()")[0] == "For home"
    assert run(second, "print('<b>text</b>')\n1 + 1") == ("Done", "<b>text</b>\n2\n")
    write(first, "while True: print('again')")
    page.keyboard.press("Shift+Enter")
    expect(page.locator("#python")).to_contain_text("a loop that cannot end, press Stop")
    page.click("#stop")
    expect(first.locator(".note")).to_contain_text("Your code is kept")
    assert first.locator(".cm-content").inner_text() == "while True: print('again')"
    assert run(first, "print(7)") == ("Done", "7\n")


@pytest.mark.parametrize(
    "fault",
    [
        "Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError') }",
        "Object.defineProperty(window, 'localStorage', { get() { throw new Error() } })",
    ],
    ids=["full", "blocked"],
)
def test_work_that_cannot_be_saved_is_reported_and_kept_in_the_tab(page, home, fault):
    with page.context.new_page() as other:
        other.add_init_script(f"window.Worker = class {{ postMessage() {{}} }}; {fault}")
        other.goto(f"{home}course/{FIRST.stem}.html")
        write(other.locator(".exercise").first, "mine = 1")
        expect(other.get_by_role("alert")).to_contain_text("storage is full or blocked")
        open_lesson(other, FIRST)
        expect(other.locator(".exercise").first).to_contain_text("mine = 1")


def test_the_text_and_formulas_need_no_script_and_fit_a_phone(page, home):
    phone = {"width": 360, "height": 640}
    with page.context.browser.new_context(java_script_enabled=False, viewport=phone) as context:
        reader = context.new_page()
        for lesson in LESSONS:
            reader.goto(f"{home}course/{lesson.stem}.html")
            assert reader.locator("math").count()
            assert "$" not in "".join(reader.locator(".prose").all_inner_texts())
            assert reader.evaluate("document.documentElement.scrollWidth") == 360, lesson.name


def test_no_solution_is_anywhere_in_the_site():
    files = [path for path in SITE.rglob("*") if path.is_file()]
    texts = [html.unescape(path.read_text("utf-8")) for path in (SITE / "course").glob("*.html")]
    texts += [path.read_text("latin-1") for path in files if path.suffix in (".js", ".txt")]
    for path in (*SITE.glob("*.whl"), SITE / "packages.zip"):
        with zipfile.ZipFile(path) as archive:
            ours = [name for name in archive.namelist() if not name.startswith("numpy")]
            texts += [archive.read(name).decode(errors="replace") for name in ours]
    everything, sources = "\n".join(texts), "\n".join(x.read_text("utf-8") for x in LESSONS)
    hidden = [x[0].strip() for pattern in (SOLUTION, WRONG) for x in pattern.finditer(sources)]
    assert len(hidden) > 3 * len(LESSONS)
    assert not [line for line in hidden if line in everything]
    assert everything.count("da = ...  # your answer") >= 3  # a page, its notebook, the wheel


def test_the_sites_wheel_writes_the_students_notebooks_only(tmp_path):
    shutil.unpack_archive(next(SITE.glob("*.whl")), tmp_path, "zip")
    code = (
        "from tinygrad_ce.cli import main; main(['lessons', 'a', '--install', 'https://x/y.whl']);"
        "raise SystemExit(main(['lessons', 'b', '--solutions']))"
    )
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}, "text": True}
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, **options)
    assert result.returncode == 2
    assert "git repository" in result.stderr
    assert not (tmp_path / "b").exists()
    main(["lessons", str(tmp_path / "clone"), "--install", "https://x/y.whl"])
    for lesson in LESSONS:
        text = (tmp_path / "a" / f"{lesson.stem}.ipynb").read_text("utf-8")
        assert text == (tmp_path / "clone" / f"{lesson.stem}.ipynb").read_text("utf-8")
        assert json.loads(text)["cells"][0]["source"] == '%pip install --quiet "https://x/y.whl"'


def test_the_site_is_at_most_16_mb_compressed():
    files = [path for path in SITE.rglob("*") if path.is_file()]
    assert sum(len(zlib.compress(path.read_bytes())) for path in files) <= 16_000_000


def test_the_server_ignores_the_systems_types(home, monkeypatch):
    mimetypes.init()
    for name, kind in {
        "worker.js": "text/javascript",
        "pyodide.asm.wasm": "application/wasm",
    }.items():
        monkeypatch.setitem(mimetypes.types_map, Path(name).suffix, "text/plain")
        with urllib.request.urlopen(urllib.request.Request(home + name, method="HEAD")) as reply:
            assert reply.headers["Content-Type"] == kind


class Firefox:
    """Speaks WebDriver BiDi, since Playwright drives only its own build of Firefox."""

    def __init__(self, socket):
        self.socket, self.ids = socket, itertools.count()
        self.call("session.new", capabilities={})
        self.context = self.call("browsingContext.create", type="tab")["context"]

    def call(self, method, **params):
        self.socket.send(json.dumps({"id": next(self.ids), "method": method, "params": params}))
        reply = json.loads(self.socket.recv(60))
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, url):
        self.call("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def value_of(self, script):
        script = f"{{ const $ = (x) => document.querySelector(x); {script} }}"
        target = {"context": self.context}
        reply = self.call("script.evaluate", expression=script, target=target, awaitPromise=False)
        assert reply["type"] == "success", reply
        return reply["result"].get("value")

    def wait_for(self, script):
        deadline = time.monotonic() + 90
        while not self.value_of(script):
            assert time.monotonic() < deadline, self.value_of("document.body.innerText")
            time.sleep(0.1)


@pytest.fixture
def firefox(tmp_path):
    client = pytest.importorskip("websockets.sync.client")
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("firefox is not installed")
    command = [program, "--headless", "--profile", tmp_path, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(line for line in process.stderr if "BiDi listening" in line).split()[-1]
            with client.connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


def test_firefox_marks_an_exercise_shows_a_picture_and_trains(firefox, home):
    firefox.open(f"{home}course/")
    answer = json.dumps({"code": exercises_of(FIRST)[0]})
    firefox.value_of(f"localStorage['tinygrad-ce course/{FIRST.stem}/1'] = {json.dumps(answer)}")
    firefox.open(f"{home}course/{FIRST.stem}.html")
    firefox.value_of("$('.exercise .run').click()")
    firefox.wait_for("$('.exercise .state').textContent === '✓ Right'")
    firefox.wait_for("$('figure img').naturalWidth > 100")
    firefox.open(home)
    firefox.wait_for("document.body.dataset.state === 'paused'")
    firefox.value_of("$('#play').click()")
    firefox.wait_for("parseFloat($('.accuracy')?.textContent) > 90")
