"""Every example runs from an empty folder, and every code block of the manual runs as printed."""

import doctest
import re
import runpy
import sys
from pathlib import Path

import pytest

import tinygrad_ce as tg
from tinygrad_ce.teach.course import LESSONS

ROOT = Path(__file__).parents[1]
pytest.importorskip("sklearn")
pytest.importorskip("matplotlib").use("agg")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(script, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [str(script), *arguments])
        monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
        return runpy.run_path(
            str(ROOT / "examples" / script), run_name="__main__"
        ), capsys.readouterr().out

    return run


def test_a_lesson_also_runs_as_a_script(run, tmp_path):
    assert len(re.findall(r"(?m)^Right[.:]", run(LESSONS[0])[1])) == 3
    assert list((tmp_path / "out").glob("*.svg"))


def test_the_demo_learns_the_digits(run, tmp_path):
    names, _ = run("demo.py")
    assert names["accuracy"] >= 0.96
    assert tg.allclose(names["logits"].grad, names["by_hand"], atol=1e-6)
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"digits.svg", "digits.html"}


@pytest.mark.parametrize("kind", ["mlp", "cnn"])
def test_the_image_example_falls_back_on_the_digits(run, kind):
    names, _ = run("fashion.py", kind)
    assert names["right"] / len(names["test"]) > 0.92
    images, labels = next(iter(tg.utils.data.DataLoader(names["train"], 64)))
    loss = tg.nn.functional.cross_entropy(names["model"](images), labels)
    names["model"].zero_grad()
    loss.backward()
    assert tg.diagnose(loss, names["model"]) == []


def test_the_demos_training_has_no_finding(run):
    with tg.watch() as training:
        run("demo.py")
    assert len(training.losses) > 100
    assert training.findings == []


def prose_of(page):
    return re.sub("(?s)```.*?```", "", page.read_text("utf-8"))


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "CONTRIBUTING.md"],
    ids=lambda path: path.name,
)
def test_a_pages_code_runs_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / file if file else page
        assert target.exists()
        assert not heading or heading in anchors_of(target)
    for kind, code in re.findall(r"^```(python|pycon)\n(.*?)^```", text, re.S | re.M):
        if "torch" in code or "dask" in code:
            pytest.importorskip("torch" if "torch" in code else "distributed")
        if kind == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            session = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0)
            runner = doctest.DocTestRunner(
                optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            )
            assert not runner.run(session, clear_globs=False).failed
            names = session.globs


def test_the_reference_is_up_to_date():
    for path, text in runpy.run_path(str(ROOT / "docs" / "reference.py"))["pages"]():
        assert path.read_text("utf-8") == text, "run make docs"
