"""The page in a real browser: alone, and inside the sandboxed frame that a notebook gets."""

import itertools
import os
import shutil

import numpy as np
import pytest

import tinygrad_ce as tg
from tests.helpers import leaf
from tests.teach import models, planted
from tinygrad_ce.teach.explain.page import page as page_of

F = tg.nn.functional
# The size on screen of the smallest visible type, after the graph's zoom.
SMALLEST_TYPE = """Math.min(...[...document.querySelectorAll("body *")]
  .filter((e) => [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim()))
  .filter((e) => e.checkVisibility({ visibilityProperty: true }))
  .map((e) => parseFloat(getComputedStyle(e).fontSize)
    * new DOMMatrix(e.closest(".sheet")?.style.transform).a))"""
CUT_OFF = """[...document.querySelectorAll("html, #step, .scroll, .numbers, .figure, .node")]
  .filter((e) => e.scrollWidth > e.clientWidth + 1).map((e) => e.textContent.slice(0, 80))"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module")
def tab(browser):
    tab = browser.new_page(has_touch=True)
    tab.set_default_timeout(15_000)
    tab.troubles = []
    tab.on("console", lambda message: tab.troubles.append(message.text))
    tab.on("pageerror", lambda error: tab.troubles.append(error))
    tab.on("request", lambda r: r.url.startswith(("file:", "data:")) or tab.troubles.append(r.url))
    return tab


@pytest.fixture
def show(tab, tmp_path, request):
    """Opens the page of a loss, and gives the frame that it is in."""

    def show(loss, size=(1280, 720), **options):
        steps, path = tg.explain(loss, **options), tmp_path / "a.html"
        if getattr(request, "param", "alone") == "alone":
            steps.save(path)
        else:
            path.write_text(f"<meta charset=utf-8>{steps._repr_html_()}", "utf-8")
        tab.set_viewport_size({"width": size[0], "height": size[1]})
        tab.goto(path.as_uri())
        frame = tab.frames[-1]
        frame.click("#step h2")
        return frame

    tab.troubles.clear()
    yield show
    assert not tab.troubles


in_both = pytest.mark.parametrize("show", ["alone", "notebook"], indirect=True)


def press(frame, *keys):
    for key in keys:
        frame.page.keyboard.press(key)


def numbers_shown(frame):
    """All the text but the user's code, which here is this file."""
    return "".join(map(frame.inner_text, ["#graph", "#step", "#details"]))


def two_rows():
    w = leaf([[2.0, 1.0, 0.1], [0.0, 3.0, 0.0]], name="</script><img src=x>")
    return F.cross_entropy(tg.eye(2).double() @ w, [0, 2])


@in_both
def test_keys_buttons_and_slider_step_both_ways(show):
    page, titles = show(two_rows()), []
    for _ in range(6):
        titles.append(page.inner_text("#step h2"))
        press(page, "ArrowRight")
    assert [title.split()[0] for title in titles] == [
        *("Given", "Forward:", "Forward:", "Backward", "Backward", "Gradients")
    ]
    page.click("#back")
    press(page, "PageUp")
    assert "(p − y)/N" in page.inner_text("#step")
    page.fill("#slider", "1")
    assert page.inner_text("#step h2") == titles[1]
    assert "</script><img src=x>" in page.inner_text("#graph")


@in_both
def test_a_dialog_closes_by_button_by_key_and_by_clicker(show):
    page = show(two_rows())
    for close in (lambda: page.click("#details .close"), lambda: press(page, "Escape")):
        page.click("#n0")
        assert page.is_visible("#details")
        close()
        assert not page.is_visible("#details")
    page.click("#n0")
    press(page, "PageDown")
    assert (page.is_visible("#details"), page.inner_text("#position")) == (False, "2 / 6")


@in_both
def test_both_derivations_are_in_view_and_end_in_the_gradient_at_the_logits(show):
    page = show(two_rows())
    page.fill("#slider", "3")
    page.click("#step >> text=See both derivations")
    page.select_option("#row", index=1)
    for route in ("Through the Jacobian", "Through log-sum-exp"):
        assert page.locator("#derivations h2", has_text=route).bounding_box()["y"] < 200
    last = page.locator("#derivations .line").last
    assert last.inner_text().split()[-3:] == ["0.0226", "0.4547", "-0.4774"]  # (p − y)/2
    assert page.evaluate(CUT_OFF) == []


@in_both
def test_one_output_column_is_not_derived_as_a_sigmoid(show):
    page = show(F.cross_entropy(leaf([[2.0], [1.0]]), [0, 0]))
    page.click("#graph .node:has-text('cross_entropy')")
    assert "sigmoid" not in page.inner_text("#derivations")
    assert float(page.locator("#derivations .line").last.inner_text().split()[-1]) == 0


@in_both
def test_the_quiz_shows_no_answer_by_any_route_until_asked(show):
    page = show(two_rows())
    answers = ("0.1705", "0.3410", "0.659", "1.756")  # the gradient, p − y, p and the loss
    page.check("#quiz")
    for position in "012453":
        page.fill("#slider", position)
        assert not [each for each in answers if each in numbers_shown(page)]
    press(page, "End")
    for node in page.locator("#graph .node").all():
        node.press("Enter")
        assert not [each for each in answers if each in numbers_shown(page)]
        press(page, "Escape")
    page.fill("#slider", "3")
    page.click("#next")
    assert "-0.1705" in page.inner_text("#step")
    assert "-0.1705" in page.inner_text("#graph")


@in_both
def test_the_quiz_hides_the_sum_for_a_tensor_that_is_used_twice(show):
    h = leaf(1.5) * 2
    page = show(h * 137 + h * 211)
    page.check("#quiz")
    while "is used 2 times" not in page.inner_text("#step"):
        assert "348" not in page.inner_text("#graph")
        press(page, "PageDown")
    assert "348" not in page.inner_text("#graph") + page.inner_text("#step")
    press(page, "PageDown")
    assert "348" in page.inner_text("#step")


def test_later_values_are_hidden_and_no_graphviz_is_needed(show, monkeypatch):
    monkeypatch.setattr("graphviz.Digraph", None)
    page = show(leaf(3.0) * 41)
    assert "123" not in page.inner_text("#graph")
    press(page, "PageDown")
    assert "123" in page.inner_text("#graph")


@in_both
@pytest.mark.parametrize("depth", [None, 0])
def test_every_parameter_is_under_gradients(show, depth):
    loss = models.rnn_cell(8)
    steps, page = tg.explain(loss, depth=depth), show(loss, depth=depth)
    names = [term.name for term in steps.terms if term.kind == "parameter"]
    press(page, "End")
    assert len(names) >= 4
    for text in (page.inner_text("#step"), str(steps).partition("\nGradients\n")[2]):
        assert all(f"/∂{name}" in text for name in names)


@in_both
def test_a_finding_leads_to_its_node(show):
    loss, model = planted.softmax_in_the_model()
    loss.backward()
    page = show(loss, mark=tg.diagnose(loss, model), depth=0)
    page.click("#findings button")
    assert "double-softmax" in page.inner_text("#graph .node.marked.lit")
    assert "0.5514" in page.inner_text("#step .finding")


@in_both
def test_folds_open_and_any_parameter_is_found_with_a_way_back(show):
    page = show(models.transformer(3))
    page.fill("#slider", "2")
    before = page.inner_text("#step"), page.inner_text("#path")
    page.locator("#graph .node.fold").first.press("Enter")
    assert page.inner_text("#path") != before[1]
    page.click("#up")
    assert (page.inner_text("#step"), page.inner_text("#path")) == before
    page.click("#find")
    page.fill("#query", "blocks.1.attn.qkv.weight")
    press(page, "Enter")
    assert "blocks.1.attn.qkv.weight" in page.inner_text("#subject")
    assert page.locator("#values .listing").count() == 2
    press(page, "Escape")
    page.click("#path button")
    assert page.inner_text("#path") == before[1]


def test_a_graph_too_large_for_the_page_says_which_folds_stay_closed(show, monkeypatch):
    monkeypatch.setattr("tinygrad_ce.teach.explain.views.MAX_BOXES", 0)
    page = show(models.transformer(2), depth=0)
    page.click("#graph .node:has-text('too large to open')")
    assert page.locator("#values .listing").count() == 2


def test_a_recurrence_shows_the_gradient_at_each_step(show):
    page = show(models.rnn_loop(40))
    press(page, "End", "PageUp")
    assert page.locator("#step .sizes tr").count() == 1 + 40


def test_the_code_marks_the_line_of_each_step(show):
    w = leaf(2.0)
    square = w * w
    page = show(square.sin())
    press(page, "PageDown")
    assert page.inner_text("#code .current").strip() == "square = w * w"
    press(page, "PageDown")
    assert page.inner_text("#code .current").strip() == "page = show(square.sin())"


@in_both
def test_fit_zoom_and_pan(show):
    page = show(models.lenet())
    node, pane = page.locator("#n0"), page.locator("#graph").bounding_box()
    page.click("#fit")
    for box in (each.bounding_box() for each in page.locator("#graph .node").all()):
        assert pane["x"] <= box["x"] <= pane["x"] + pane["width"] - box["width"]
        assert pane["y"] <= box["y"] <= pane["y"] + pane["height"] - box["height"]
    assert page.evaluate(SMALLEST_TYPE) >= 10
    small = node.bounding_box()
    press(page, *"+++++")
    large = node.bounding_box()
    assert large["width"] > 3 * small["width"]
    mouse = page.page.mouse
    mouse.move(300, 300)
    mouse.down()
    mouse.move(360, 300, steps=3)
    mouse.up()
    press(page, "Shift+ArrowLeft")
    assert node.bounding_box()["x"] == pytest.approx(large["x"] + 60 + 80, abs=1)
    assert not page.is_visible("#details")


def test_two_fingers_zoom(show):
    page = show(models.readme(), (390, 800))
    before = page.locator("#n0").bounding_box()["width"]
    screen = page.page.context.new_cdp_session(page.page)
    for kind, gap in [("touchStart", 30), ("touchMove", 45), ("touchMove", 60), ("touchEnd", 0)]:
        points = [{"x": 200 + side * gap, "y": 200} for side in (-1, 1) if gap]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert page.locator("#n0").bounding_box()["width"] == pytest.approx(2 * before, rel=0.02)


@pytest.mark.parametrize(
    ("show", "size"), [("alone", (360, 700)), ("notebook", (1000, 800))], indirect=["show"]
)
@pytest.mark.parametrize("model", [models.classifier, models.lenet, models.rnn_loop])
def test_no_type_is_small_and_no_number_is_cut_off(show, size, model):
    page = show(model(), size)
    for _ in range(int(page.get_attribute("#slider", "max"))):
        press(page, "PageDown")
        assert page.evaluate(CUT_OFF) == []
    assert page.evaluate(SMALLEST_TYPE) >= 10
    page.locator("#graph .node:has-text('derivations')").press("Enter")
    assert page.evaluate(CUT_OFF) == []


@pytest.mark.parametrize("model", [models.lenet, models.transformer])
def test_the_file_takes_few_bytes_for_each_number(model):
    steps = tg.explain(model())
    count = sum(term.value.size * (1 + (term in steps.totals)) for term in steps.terms)
    assert len(steps._repr_html_().encode()) < 400_000 + 5 * count


def find(page, name, index=""):
    page.click("#find")
    page.fill("#query", name)
    press(page, "Enter")
    if index:
        page.fill("#slice", index)


def listed(page, section=-1):
    cells = page.locator("#values section").nth(section).locator(".listing :is(td, span)")
    return [float(text) for text in cells.all_text_contents()]


def test_any_slice_of_a_million_gradients_can_be_read_but_not_in_a_quiz(show):
    table = tg.randn(8000, 128, requires_grad=True).named("table")
    loss = table[[7999, 5, 7999]].sin().sum()
    loss.backward()
    page, grad = show(loss), table.grad.numpy()
    find(page, "table")
    for text, index in [
        ("7999", 7999),
        ("[-1, 100:]", np.s_[-1, 100:]),
        ("4:7, :3", np.s_[4:7, :3]),
    ]:
        page.fill("#slice", text)
        assert listed(page) == pytest.approx(grad[index].ravel(), rel=1e-5)
        assert listed(page, 0) == pytest.approx(table.detach().numpy()[index].ravel(), rel=1e-5)
    for text, words in [("8000", "0 to 7999"), ("a", "not an index"), ("1,2,3", "too many axes")]:
        page.fill("#slice", text)
        assert words in page.inner_text("#values")
    press(page, "Escape", "Escape")
    page.check("#quiz")
    find(page, "table", "7999")
    assert listed(page) == []


def test_a_page_states_its_limit_where_it_cuts_a_tensor(tab, tmp_path):
    w = leaf(np.arange(100.0), name="w")
    (tmp_path / "a.html").write_text(page_of(tg.explain(w.sum()), max_numbers=42), "utf-8")
    tab.goto((tmp_path / "a.html").as_uri())
    tab.click("#n0")
    assert "up to 42 numbers, so it has only the first 20 of these 100" in tab.inner_text("#values")
    tab.fill("#slice", "19:21")
    assert tab.locator(".listing span").all_text_contents()[:2] == ["19", "…"]


def test_a_tensor_in_a_closed_fold_can_be_read(show, monkeypatch):
    monkeypatch.setattr("tinygrad_ce.teach.explain.views.MAX_BOXES", 0)
    x = leaf(1.0)
    for turn in range(40):
        x = (x + 1).named(f"turn{turn}") * 1
    page = show(x * 3)
    find(page, "turn20")
    assert (listed(page, 0), listed(page)) == ([22], [3])


@in_both
def test_a_finding_outside_the_graph_shows_its_message(show):
    loss, model = planted.detached_layer()
    loss.backward()
    findings = tg.diagnose(loss, model)
    page = show(loss, (390, 844), mark=findings)
    press(page, "PageDown")
    page.click("#findings button")
    assert findings[0].message in page.inner_text("#step .finding")
    assert page.evaluate(CUT_OFF) == []


def test_no_message_and_no_page_names_a_folder():
    loss, model = planted.softmax_in_the_model()
    findings = tg.diagnose(loss, model)
    assert "planted.py:" in findings[0].message
    folder = os.path.dirname(planted.__file__)
    assert folder not in f"{findings} {tg.explain(loss, mark=findings)._repr_html_()}"


def is_in_view(page, selector):
    box, pane = (page.locator(each).last.bounding_box() for each in (selector, "#graph"))
    return all(
        pane[start] <= box[start] <= pane[start] + pane[size] - box[size]
        for start, size in [("x", "width"), ("y", "height")]
    )


@pytest.mark.parametrize("size", [(1280, 800), (390, 844)])
def test_the_loss_and_then_each_current_box_is_in_view(show, size):
    x = tg.randn(4, 8, requires_grad=True)
    page = show(x.sin().cos().exp().tanh().sin().cos().exp().sum(), size)
    assert is_in_view(page, "#graph .node")
    for _ in range(4):
        press(page, "PageDown")
        assert is_in_view(page, "#graph .lit.node")


@pytest.mark.parametrize("show", ["notebook"], indirect=True)
def test_in_a_notebook_it_fits_the_window_and_leaves_the_wheel(show):
    page = show(models.lenet(), (1000, 600))
    assert page.frame_element().bounding_box()["height"] == 400
    assert not page.page.is_visible("pre")
    page.page.evaluate("document.body.style.height = '3000px'")
    page.click("#fit")
    page.page.mouse.move(100, 150)
    page.page.mouse.wheel(0, 100)
    page.page.wait_for_function("scrollY > 0")


def test_a_tall_tensor_is_not_a_sliver(show):
    image = show(tg.randn(60, 3, requires_grad=True).sum()).locator("#n0 img").first
    assert image.bounding_box()["width"] >= 60
    assert image.evaluate("(e) => getComputedStyle(e).objectFit") == "fill"


def test_pooling_and_convolution_are_explained_in_words():
    text = " ".join(str(tg.explain(models.lenet())).split())
    assert "gives its gradient to its largest input" in text
    assert "The same filter was used at every place" in text
    assert "overlap_add" not in text


def test_each_turn_of_a_recurrence_shows_its_own_share():
    w, h, states = leaf(0.5, name="W"), tg.tensor(1.0), [1.0]
    for _ in range(12):
        h = tg.tanh(h * w + 1)
        states.append(h.item())
    expected, upstream = [], 1.0
    for before, after in reversed([*itertools.pairwise(states)]):
        expected.append(upstream * (1 - after**2) * before)
        upstream *= (1 - after**2) * 0.5
    lines = [line for part in tg.explain(h)._document().sections for line in part.lines]
    shares = [line.value for line in lines if "/∂W +=" in str(line.formula)]
    assert shares == pytest.approx(expected)


def test_a_sanitized_export_shows_the_text_and_no_source(tab):
    nbconvert, nbformat = pytest.importorskip("nbconvert"), pytest.importorskip("nbformat").v4
    output = nbformat.new_output(
        "display_data", {"text/html": tg.explain(two_rows())._repr_html_()}
    )
    notebook = nbformat.new_notebook(cells=[nbformat.new_code_cell(outputs=[output])])
    export, _ = nbconvert.HTMLExporter(sanitize_html=True).from_notebook_node(notebook)
    offline = tab.context.browser.new_page(java_script_enabled=False, offline=True)
    offline.set_content(export)
    text = offline.inner_text("body")
    assert "(p − y)/N" in text
    assert not [each for each in ("iframe", "<style", "function") if each in text]


def test_forward_mode_shows_each_tangent_with_its_value_and_ends_with_the_cost(show):
    x = leaf(3.0, name="x")
    page = show(((x * 7).named("h") ** 2).named("y"), mode="forward", wrt=x)
    press(page, "ArrowRight")
    assert "∂h/∂x = (∂x/∂x)·7 = 7" in " ".join(page.inner_text("#step").split())
    assert "294" not in numbers_shown(page)
    page.check("#quiz")
    page.click("#next")  # this step's answers
    page.click("#next")
    assert page.inner_text("#step h2") == "Step 2: y (pow)"
    assert "294" not in numbers_shown(page)
    page.click("#next")
    assert "294" in page.inner_text("#graph")
    page.click("#next")
    assert "has to keep 8 bytes" in page.inner_text("#step")
    assert page.locator(".edge.back").count() == 0


def test_forward_mode_sets_the_tangent_apart_and_shows_a_tangent_of_zero(show):
    x, w = leaf(3.0, name="x"), leaf(7.0, name="w")
    page = show((x * w).named("y"), mode="forward", wrt=x)
    press(page, "ArrowRight")
    step = " ".join(page.inner_text("#step").split())
    assert "w = 7 The tangent of y: ∂y/∂x" in step
    assert "0" in page.inner_text("#graph").split()
