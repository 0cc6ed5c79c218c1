"""The playground's Python, in CPython and with no browser."""

import contextlib
import gc
import io
import itertools
import json
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import tinygrad_ce as tg
from playground.runner import display, panel, rich, session
from tinygrad_ce.teach.draw import dot

START = """\
import copy, sys
import tinygrad_ce as tg
from tinygrad_ce import nn
from tinygrad_ce.nn import functional as F
from tinygrad_ce.teach.toys import toy
tg.manual_seed(0)
"""


def program(layers="", loss="F.cross_entropy(logits, y[rows])", rows="slice(None)", **more):
    settings = {"data": "spiral", "outputs": 3, "rate": 0.5, "steps": 30} | more
    return START + (
        "x, y = toy({data!r})\n"
        f"net = nn.Sequential(nn.Linear(2, 8), {layers} nn.Tanh(), nn.Linear(8, {{outputs}}))\n"
        "optimizer = tg.optim.SGD(net.parameters(), lr={rate})\n"
        "for step in range({steps}):\n"
        f"    rows = {rows}\n"
        "    optimizer.zero_grad()\n"
        "    logits = net(x[rows])\n"
        f"    loss = {loss}\n"
        "    loss.backward()\n"
        "    optimizer.step()\n"
        "    print(loss.item())\n"
    ).format(**settings)


def in_a_function(code):
    return "def main():\n" + "".join(f"    {line}\n" for line in code.splitlines()) + "main()\n"


def by_a_library(code):
    return in_a_function(code).replace("\nmain()", "\nnext(iter(main, 0))")


BARE = f"""{START}
points, classes = toy("moons")
W = tg.randn(1, 2, requires_grad=True)
b = tg.zeros(1, requires_grad=True)
for i in range(30):
    cost = F.binary_cross_entropy_with_logits((points @ W.T + b).view(240), classes.float())
    cost.backward()
    with tg.no_grad():
        for p in (W, b):
            p -= 0.5 * p.grad
            p.grad = None
    print(cost.item())
"""
TWO = f"""{START}
x, y = toy("spiral")
a = nn.Linear(2, 3)
mse = lambda z, y: F.mse_loss(z.softmax(1), F.one_hot(y, 3).float())
runs = [(a, F.cross_entropy), (copy.deepcopy(a), mse)]
runs = [(m, f, tg.optim.SGD(m.parameters(), lr=0.1)) for m, f in runs]
for step in range(30):
    for model, loss_fn, optimizer in runs:
        optimizer.zero_grad()
        loss = loss_fn(model(x), y)
        loss.backward()
        optimizer.step()
        print(loss.item())
"""
PROGRAMS = {
    "plain": program(),
    "minibatches": program(rows="tg.randint(240, (32,))", steps=80),
    "dropout and BatchNorm": program("nn.BatchNorm1d(8), nn.Dropout(0.2),"),
    "in a function": in_a_function(program()),
    "bare tensors": BARE,
    "two models": TWO,
}


class Page:
    def __init__(self):
        self.messages = []
        self.session = session.Session(lambda text: self.messages.append(json.loads(text)))

    def send(self, type, **fields):
        self.session.receive(json.dumps({"type": type, **fields}))
        while self.session.state == "running":
            self.session.advance()

    def last(self, type):
        return next((x for x in reversed(self.messages) if x["type"] == type), None)

    def models(self):
        return self.last("frame")["models"]

    def __getitem__(self, name):
        return getattr(self.session.main, name)


@pytest.fixture(scope="module", autouse=True)
def small_heap():
    """Each run collects garbage, which would search all that pytest and PyTorch have loaded."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture
def page():
    page = Page()
    yield page
    page.send("run", code="")


@pytest.fixture
def explained(monkeypatch):
    """The explanations from which stepper pages were made."""
    seen, make = [], panel.page
    monkeypatch.setattr(
        panel, "page", lambda steps, **how: seen.append(steps) or make(steps, **how)
    )
    return seen


@pytest.mark.parametrize("code", PROGRAMS.values(), ids=PROGRAMS)
def test_looking_changes_no_number(page, code, capsys):
    exec(code, {})
    page.send("run", code=code, paused=True)
    for _ in range(4):
        page.send("inside", model=0, point=3)
        assert "html" in page.last("inside"), page.last("inside")
        page.send("step")
    page.send("resume")
    assert page.last("error") is None
    assert page.last("frame")["output"] == capsys.readouterr().out
    assert page.last("state")["state"] == "ended"
    assert all(len(model["points"]) > 230 for model in page.models())


def test_a_step_moves_every_model_by_one(page):
    page.send("run", code=TWO, paused=True)
    for step in range(4):
        assert [model["step"] for model in page.models()] == [step, step]
        page.send("step")
    assert [model["title"] for model in page.models()] == ["cross-entropy", "MSE after a softmax"]


def test_the_last_frame_shows_the_trained_model(page):
    page.send("run", code=program())
    (model,), net = page.models(), page["net"]
    grid, size = model["grid"], model["grid"]["size"]
    left, right, bottom, top = grid["box"]
    cell = left + 5.5 / size * (right - left), top - 9.5 / size * (top - bottom)
    p = np.reshape(grid["p"], (size, size, 3))[9, 5] / 255
    assert p == pytest.approx(net(tg.tensor([cell]).float()).softmax(1).tolist()[0], abs=0.5 / 255)
    accuracy = (net(page["x"]).argmax(1) == page["y"]).float().mean().item()
    assert (model["step"], model["accuracy"]) == (30, pytest.approx(accuracy))
    sizes = {f"net[{i}].weight": pytest.approx(net[i].weight.grad.norm().item()) for i in (0, 2)}
    assert {layer["name"]: layer["size"] for layer in model["layers"]} == sizes


@pytest.mark.parametrize("paused", [True, False])
@pytest.mark.parametrize(
    "loss",
    [
        "F.cross_entropy(logits, y[rows])",
        "F.cross_entropy(logits, y[rows], weight=tg.tensor([1.0, 2.0, 5.0]).float())",
        "F.nll_loss(logits.log_softmax(1), y[rows]) + 0.1 * (net[0].weight ** 2).sum()",
        "3 * F.mse_loss(logits.softmax(1), F.one_hot(y[rows], 3).float())",
    ],
)
def test_inside_has_the_gradients_of_that_point_alone(page, explained, loss, paused):
    page.send("run", code=program(loss=loss), paused=paused)
    page.send("inside", model=0, point=7)
    exec(program(loss=loss, steps=0 if paused else 30), names := {})
    exec(f"net.zero_grad(); rows = [7]; logits = net(x[rows]); ({loss}).backward()", names)
    totals = {term.name: total for term, total in explained[0].totals.items()}
    for i in (0, 2):
        expected = names["net"][i].weight.grad.numpy()
        np.testing.assert_allclose(totals[f"net[{i}].weight"], expected, rtol=1e-5, atol=1e-7)


def test_inside_uses_the_programs_names_and_derives_p_minus_y(page, explained):
    page.send("run", code=program(), paused=True)
    page.send("inside", model=0, point=0)
    step = explained[0][0]
    assert (step.name, step.edges[0].name) == ("loss", "logits")
    assert "p − y" in step.edges[0].formula
    assert "See both derivations" in page.last("inside")["html"]


def test_three_features_give_curves_and_a_note(page):
    code = program().replace("Linear(2,", "Linear(3,").replace("x[rows]", "x[:, [0, 1, 1]]")
    page.send("run", code=code)
    (model,) = page.models()
    assert (model["grid"], len(model["curve"]), len(model["layers"])) == (None, 30, 2)
    page.send("inside", model=0, point=0)
    assert "two input features" in model["note"] == page.last("inside")["message"]


def test_a_finding_has_its_line(page):
    code = program(loss="F.cross_entropy(logits.softmax(1), y)")
    page.send("run", code=code)
    (finding,) = page.last("frame")["findings"]
    assert finding["title"] == "double-softmax"
    assert "softmax(1)" in code.splitlines()[finding["line"] - 1]


@pytest.mark.parametrize("rate", ["+= 0.5", "-= 0.5"])
def test_pausing_changes_no_finding(page, rate):
    code = BARE.replace("-= 0.5", rate)
    with tg.watch() as run:
        exec(code, {})
    page.send("run", code=code, paused=True)
    while page.session.state == "paused":
        page.send("step")
    assert [x["text"] for x in page.last("frame")["findings"]] == [x.message for x in run.findings]
    assert bool(run.findings) == ("+" in rate)


def test_a_slow_start_is_not_judged_while_the_run_goes_on(page):
    page.send("run", code=program(rate=0.003, steps=26), paused=True)
    while page.session.state == "paused":
        assert page.last("frame")["findings"] == []
        page.send("step")
    assert [x["title"] for x in page.last("frame")["findings"]] == ["plateau"]


def test_a_second_model_is_not_judged_by_the_steps_of_the_first(page, monkeypatch):
    monkeypatch.setattr(display, "EARLY", 40)
    code = program(steps=40) + program(rate=0.003, steps=33)
    page.send("run", code=code, paused=True)
    while page.session.state == "paused":
        assert "did not learn" not in str(page.last("frame")["findings"])
        page.send("step")
    assert "did not learn. After 33 steps" in str(page.last("frame")["findings"])


def test_a_run_that_is_dropped_gets_no_frame_and_no_findings(page):
    page.session.receive(json.dumps({"type": "run", "code": program(rate=0, steps=10**9)}))
    page.session.advance()
    page.messages.clear()
    page.send("end")
    page.send("end")  # A second answer could be taken for the end of the next run.
    assert page.messages == [{"type": "state", "state": "ended"}]


def test_a_diverging_rate_is_named(page):
    page.send("run", code=program(loss="F.mse_loss(logits, F.one_hot(y, 3).float())", rate=1e3))
    assert [x["title"] for x in page.last("frame")["findings"]] == ["diverging"]
    page.send("resume")
    assert (page.models()[0]["loss"], page.models()[0]["note"]) == (None, panel.OVERFLOW)


def test_a_run_pauses_once_at_its_first_nan_and_keeps_its_early_curve(page):
    loss = "F.mse_loss(logits, F.one_hot(y, 3).float())"
    page.send("run", code=program(loss=loss, rate=1e3, steps=500))
    (model,) = page.models()
    assert page.last("state")["state"] == "paused"
    assert [step for step, loss in model["curve"] if loss] == list(range(model["step"]))
    page.send("resume")
    assert (page.models()[0]["step"], page.models()[0]["curve"]) == (500, model["curve"])


@pytest.mark.parametrize(("scale", "stays"), [(0.5, True), (0.01, False), (50, False)])
def test_points_that_fit_the_square_stay_in_place(page, scale, stays):
    page.send("run", code=program().replace("x[rows]", f"{scale} * x"), paused=True)
    assert (page.models()[0]["grid"]["box"] == [-2.5, 2.5, -2.5, 2.5]) == stays


@pytest.mark.parametrize("name", ["plain", "minibatches"])
def test_the_loss_of_a_batch_is_labelled(page, name):
    page.send("run", code=PROGRAMS[name])
    assert page.models()[0]["isBatch"] == (name == "minibatches")


def test_from_a_confidently_wrong_start_only_mse_has_a_finding(page):
    code = TWO.replace("nn.Linear(2, 3)", "nn.Linear(2, 2); a.bias.data[0] = 12")
    code = code.replace("spiral", "moons").replace("y, 3", "y, 2").replace("(30)", "(500)")
    page.send("run", code=code)
    (finding,) = page.last("frame")["findings"]
    assert "The softmax is flat" in finding["text"]


@pytest.mark.parametrize(
    ("code", "words", "line"),
    [
        ("x = 1\nfor i in range(3)\n    pass", "SyntaxError", 2),
        ("await x", "SyntaxError", 1),
        ("def f():\n    1 / 0\nfor i in [1]:\n    f()", "ZeroDivisionError", 2),
        ("\ninput('Name?')", "no keyboard", 2),
        ("import sys\nsys.exit(3)", "sys.exit()", 2),
        ("import no_such_package", "at home", 1),
        ("raise ModuleNotFoundError(name='matplotlib.pyplot')", "Delete the plotting", 1),
        ("raise ModuleNotFoundError(name='sklearn')", 'toy("moons")', 1),
        (program("nn.Linear(8, 40_000), nn.Linear(40_000, 8),"), "680,059 weights", 13),
        ("import tinygrad_ce as tg\ntg.ones(2) @ tg.ones(3)", "shapes", 2),
    ],
)
def test_an_error_has_its_line_and_only_the_programs_frames(page, code, words, line):
    page.send("run", code=code)
    error = page.last("error")
    assert words in error["message"]
    assert error["line"] == line
    assert not [x for x in page.last("frame")["findings"] if "The program stopped" in x["text"]]
    assert error["traceback"].count("File ") == error["traceback"].count('File "program.py"')
    page.send("run", code=program())
    assert page.models()[0]["step"] == 30


def test_an_endless_loop_that_prints_is_named_bounded_and_can_pause(page, monkeypatch):
    monkeypatch.setattr(display, "IDLE", 0)
    code = "\nwhile True:\n    print('a' * 30_000)\n    continue"
    page.session.receive(json.dumps({"type": "run", "code": code}))
    page.session.advance()
    frame = page.last("frame")
    assert [x["title"] for x in frame["findings"]] == ["endless loop?"]
    assert len(frame["output"]) <= 2 * display.MAX_OUTPUT
    page.send("pause")
    assert page.last("state")["state"] == "paused"


def test_a_loop_that_cannot_pause_sends_frames(page, monkeypatch):
    seconds = (4.0**n for n in itertools.count())  # a clock by which every frame is late
    monkeypatch.setattr(session, "time", SimpleNamespace(monotonic=seconds.__next__))
    page.send("run", code=by_a_library(program(steps=5)))
    frames = [x["models"] for x in page.messages if x["type"] == "frame" and x["models"]]
    assert {models[0]["step"] for models in frames} == set(range(6))


def test_a_program_leaves_no_setting_to_the_next(page):
    code = f"{START}tg.set_default_dtype(tg.float64)\ntg.set_grad_enabled(False)\n"
    page.send("run", code=code)
    page.send("run", code=f"{START}print(tg.ones(1).dtype, tg.is_grad_enabled())")
    assert page.last("frame")["output"] == "float32 True\n"


@pytest.mark.parametrize("code", [program(steps=2), program(steps=2) + "1 / 0"])
def test_a_step_compiles_after_a_program_has_ended(page, code):
    page.send("run", code=code)
    step = tg.jit(lambda x: x * 2)
    step(tg.ones(1))
    assert step.recordings == 1


def test_import_torch_gives_the_package():
    code = program().replace("import tinygrad_ce as tg", "import torch as tg")
    script = "import sys; from playground.runner.session import Session; s = Session(print)\n"
    script += "s.post = sys.stdout.write; s.receive(sys.argv[1])\n"
    script += "while s.program: s.advance()\nprint('\\n', s.main.tg.__name__)"
    command = [sys.executable, "-c", script, json.dumps({"type": "run", "code": code})]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert '"step": 30' in result.stdout
    assert result.stdout.split()[-1] == "tinygrad_ce"


@pytest.mark.parametrize(
    ("count", "batch", "words"),
    [(3000, 3000, "all 3,000"), (3000, 100, "all 3,000"), (9000, 300, "sample of 5,000")],
)
def test_many_sorted_points_give_a_fair_picture_and_accuracy(page, count, batch, words):
    code = program(rows=f"tg.arange({batch}) + step * {batch} % {count}", rate=0.02)
    data = f"x, y = toy('spiral', {count}); order = y.argsort(); x, y = x[order], y[order]"
    page.send("run", code=code.replace("x, y = toy('spiral')", data))
    (model,) = page.models()
    accuracy = (page["net"](page["x"]).argmax(1) == page["y"]).float().mean().item()
    # Three standard errors of a sample: 0.015 for the accuracy, and 45 for a class's points.
    assert model["accuracy"] == pytest.approx(accuracy, abs=0.015 if count > 5000 else 1e-6)
    assert np.bincount(model["labels"]) == pytest.approx([333] * 3, abs=45)
    assert len(model["points"]) == 1000
    assert words in model["sample"]


@pytest.mark.parametrize(
    ("old", "new", "kind", "marked"),
    [
        ("(8, 3))", "(8, 3),\n nn.Softmax(1))", "double-softmax", "nn.Softmax(1))"),
        ("optimizer.zero_grad()", "pass", "stale-gradient", None),
        ("optimizer.step()", "optimizer.step", "not-optimized", None),
        (" nn.Tanh(), ", "\n", "no-nonlinearity", None),
        (
            "for step",
            "for w in net.parameters(): w.data[:] = 0.1\nfor step",
            "symmetric-init",
            None,
        ),
    ],
)
def test_only_a_line_to_change_is_marked(page, old, new, kind, marked):
    code = program(steps=60).replace(old, new)
    page.send("run", code=code)
    (finding,) = page.last("frame")["findings"]
    assert finding["title"] == kind
    assert (finding["line"] and code.splitlines()[finding["line"] - 1].strip()) == marked


def test_a_run_that_stops_at_a_nan_has_a_finding(page):
    loss = "F.cross_entropy(logits, y) + (logits.sum() * 0 + 5 - step).log()"
    stop = "    if not loss.isfinite(): break\n    loss.backward()"
    page.send("run", code=program(loss=loss).replace("    loss.backward()", stop))
    (finding,) = page.last("frame")["findings"]
    assert (finding["title"], finding["line"]) == ("non-finite", 14)
    assert "Step 5 is the first" in finding["text"]


NESTED = f"""{START}
class Trainer:
    def fit(self, net, x, y, steps):
        optimizer = tg.optim.SGD(net.parameters(), lr=0.5)
        for epoch in range(steps):
            for rows in (slice(0, 120), slice(120, 240)):
                optimizer.zero_grad()
                logits = net(x[rows])
                loss = F.cross_entropy(logits, y[rows])
                loss.backward()
                optimizer.step()
        return loss.item()
class Careful(Trainer):
    def fit(self, *args, steps=5):
        return super().fit(*args, steps)
def main():
    x, y = toy("spiral")
    def train(net):
        net.train()
        return Careful().fit(net, x, y)
    net = nn.Linear(2, 3)
    print([train(net) for _ in range(1)])
if __name__ == "__main__":
    main()
"""


@pytest.mark.parametrize("code", [in_a_function(program(steps=10)), NESTED], ids=["main", "nested"])
def test_a_loop_in_a_function_waits_at_each_step_and_keeps_its_end(page, code, capsys):
    exec(code, {"__name__": "__main__"})
    page.send("run", code=code, paused=True)
    for step in range(4):
        assert (page.models()[0]["step"], page.session.state) == (step, "paused")
        page.send("step")
    page.send("resume")
    trained = page.last("frame")
    assert trained["output"] == capsys.readouterr().out
    assert trained["models"][0]["layers"][0]["name"].startswith("net")
    for command in ("step", "resume"):
        page.send(command)
        assert (page.messages[-1]["state"], page.last("frame")) == ("ended", trained)


def test_functions_that_can_pause_behave_and_draw_as_at_home(page, tmp_path):
    code = f"""{START}
def first(items):
    for _ in range(1):
        return next(items)
def power(x, n=2):
    for _ in range(n - 1):
        x = x * w
    return x.tanh()
class Net(nn.Module):
    def forward(self, x):
        for _ in range(2):
            x = power(x)
        return x
def main():
    hidden = power(w, n=3)
    loss = Net()(hidden) + 1
    loss.backward()
    print(tg.draw(loss), tg.explain(loss))
    try:
        first(iter([]))
    except StopIteration:
        print("empty", list(map(first, [iter([1])])))
w = tg.tensor(0.5, requires_grad=True)
main()
"""
    (file := tmp_path / "program.py").write_text(code)
    page.send("run", code=code)
    with contextlib.redirect_stdout(io.StringIO()) as at_home:
        runpy.run_path(str(file))
    assert page.last("frame")["output"] == at_home.getvalue()
    assert "hidden" in at_home.getvalue()


def test_a_loop_that_cannot_pause_is_not_started_by_reset(page):
    page.send("run", code=by_a_library(program()), paused=True)
    page.send("step")
    frame = page.last("frame")
    assert (frame["models"][0]["step"], frame["output"]) == (0, "")
    assert (frame["findings"][0]["title"], page.last("state")["state"]) == (
        "cannot pause",
        "paused",
    )
    page.send("resume")
    assert page.models()[0]["step"] == 30


def test_a_generator_that_trains_pauses_in_the_loop_that_reads_it(page):
    code = in_a_function(program().replace("print(loss.item())", "yield"))
    page.send("run", code=code.replace("\nmain()", "\nfor _ in main(): pass"), paused=True)
    page.send("step")
    assert (page.models()[0]["step"], page.last("frame")["findings"]) == (1, [])


def test_the_test_points_are_those_that_the_program_evaluated(page):
    evaluation = """\
    if step % 10 == 9:
        with tg.no_grad():
            test_loss = F.cross_entropy(net(x_test), y_test)
"""
    code = program().replace("for step", "x_test, y_test = toy('spiral', 60, seed=1)\nfor step")
    page.send("run", code=code)
    assert page.models()[0]["test"] is None
    page.send("run", code=code + evaluation)
    test, x, y = page.models()[0]["test"], page["x_test"], page["y_test"]
    np.testing.assert_allclose(test["points"], x.numpy(), atol=1e-6)
    assert (test["labels"], [step for step, _ in test["curve"]]) == (y.tolist(), [10, 20, 30])
    assert test["loss"] == pytest.approx(page["test_loss"].item())
    assert test["accuracy"] == pytest.approx((page["net"](x).argmax(1) == y).float().mean().item())


def test_the_network_has_the_models_weights_gradients_and_outputs(page):
    page.send("run", code=program().replace("8", "11"))
    network, net = page.models()[0]["network"], page["net"]
    first, last = network["layers"]
    assert [(x["name"], x["hidden"]) for x in network["layers"]] == [("net[0]", 3), ("net[2]", 0)]
    for layer, linear in ((first, net[0]), (last, net[2])):
        assert layer["weights"] == linear.weight[:8, :8].tolist()
        assert layer["grads"] == linear.weight.grad[:8, :8].tolist()
        assert layer["bias"] == linear.bias[:8].tolist()
    size = network["size"]
    cell = tg.tensor([[-2.5 + 5 * 3.5 / size, 2.5 - 5 * 1.5 / size]]).float()
    outputs = [unit[size + 3] for unit in first["maps"]]
    assert outputs == pytest.approx((127 * net[0](cell).tanh())[0, :8].tolist(), abs=0.51)


def test_a_network_by_hand_is_shown_and_one_with_a_shortcut_is_not(page):
    page.send("run", code=BARE)
    (layer,) = page.models()[0]["network"]["layers"]
    assert (layer["name"], layer["weights"]) == ("W", page["W"].tolist())
    assert layer["bias"] == page["b"].tolist()
    page.send(
        "run",
        code=program().replace(
            "net(x[rows])", "net(x) + x.sum(1, keepdim=True) * net[0](x)[:, :3]"
        ),
    )
    assert page.models()[0]["network"] is None


def test_pictures_show_as_in_a_cell_and_are_sent_once(page):
    code = f"""{START}from tinygrad_ce import teach
w = tg.tensor(3.0, requires_grad=True)
cost = w * w
cost.backward()
tg.draw(cost)
tg.explain(cost)
teach.show(teach.plot({{"falling": [3, 2, 1]}}), "plot.svg")
cost
{program()}"""
    page.send("run", code=code, paused=True)
    page.send("step")
    pictures = [x["pictures"] for x in page.messages if x["type"] == "frame"]
    assert pictures[-1] is None
    drawing, stepper, plot = [x for x in pictures if x][-1]
    assert "cost" in drawing["svg"]
    assert stepper["html"].lower().startswith("<!doctype html>")
    assert "falling" in plot["svg"]


def test_a_browser_refuses_to_draw_a_png(monkeypatch):
    monkeypatch.setattr(dot, "own_graphviz", None)
    rich.use_graphviz(lambda source, format: f"{format} of {source}")
    assert dot.render(dot.graphviz.Digraph(), "svg").startswith(b"svg of digraph")
    with pytest.raises(ValueError, match=r"Use \.svg"):
        dot.render(dot.graphviz.Digraph(), "png")
