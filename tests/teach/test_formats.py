"""Every format holds users' names as typed."""

import html
import re
import shutil
import subprocess
import warnings
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest

import tinygrad_ce as tg
from tests.helpers import leaf, mazur, mlp

NAMES = ["</script>", "{a|b}", "a_b%", "[red]", "权重", '"&<b>', r"\input{x}$#^~"]


def odd_loss():
    loss = sum(leaf([1.0, 2.0], name=name).tanh().sum() for name in NAMES)
    loss.backward()
    return loss


def test_a_drawing_holds_the_names(tmp_path):
    drawing = tg.draw(odd_loss())
    words = "".join(ElementTree.parse(drawing.save(tmp_path / "a.svg")).getroot().itertext())
    assert all(name in words and name in str(drawing) for name in NAMES)


def test_the_steps_hold_the_names(tmp_path):
    steps = tg.explain(odd_loss())
    markdown, page = (steps.save(tmp_path / name).read_text("utf-8") for name in ("a.md", "a.html"))
    assert all(name in str(steps) and name in markdown for name in NAMES)
    assert page.count("</script>") == 2
    assert all(name in html.unescape(page) for name in NAMES)


@pytest.mark.parametrize("engine", ["pdflatex", "xelatex"])
def test_the_latex_compiles(engine, tmp_path):
    if not shutil.which(engine):
        pytest.skip(f"{engine} is not installed")
    loss, w, _ = mazur()
    x = tg.tensor(2.0, requires_grad=True, name="x1")
    y = x.sin() - x * tg.tensor(3.0, requires_grad=True, name="a_b%")
    forward = tg.explain(loss, mode="forward", wrt=w)
    traces = tg.explain(y).trace(), tg.explain(y, mode="forward", wrt=x).trace()
    derived = tg.derive([1000.0, 0.0], 1)
    for worked in (tg.explain(odd_loss()), tg.explain(loss), derived, forward, *traces):
        worked.save(tmp_path / "a.tex")
        command = [engine, "-halt-on-error", "-interaction=batchmode", "a.tex"]
        assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0
        assert "Missing character" not in (tmp_path / "a.log").read_text("latin-1")


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("dot", b"digraph")]
)
def test_pictures_need_no_dot_on_the_machine(suffix, start, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert tg.draw(mazur()[0]).save(tmp_path / f"a.{suffix}").read_bytes().startswith(start)


def test_a_two_layer_network_fits_one_slide():
    loss = tg.nn.functional.cross_entropy(mlp(2, 4, 3)(tg.randn(2, 2)), [0, 2])
    loss.backward()
    svg = tg.draw(loss)._repr_svg_()
    width, height = map(int, re.search(r'width="(\d+)pt" height="(\d+)pt"', svg).groups())
    assert (width <= 1600, height <= 900) == (True, True)
    assert "scale(1 1)" in svg  # and not by shrinking
    assert "(p − y)/N" in svg


def test_an_unknown_format_writes_nothing(tmp_path):
    with pytest.raises(ValueError, match=r"\.svg"):
        tg.draw(leaf(1.0)).save(tmp_path / "a.gif")
    assert not list(tmp_path.iterdir())


def test_a_page_holds_only_the_lines_that_built_the_graph(tmp_path):
    password = "swordfish"
    shown = leaf(2.0).exp(
        # this comment is inside the statement
    )
    page = tg.explain(shown).save(tmp_path / "a.html").read_text("utf-8")
    assert "this comment is inside" in page
    assert "def test_a_page_holds_only" in page
    assert password not in page


@pytest.mark.parametrize("suffix", ["png", "pdf"])
def test_a_picture_says_which_characters_have_no_font(suffix, tmp_path):
    unassigned = "\u0378"  # so no computer has a font for it
    drawing = tg.draw(leaf(1.0, name=f"é{unassigned}") * 2)
    with pytest.warns(
        UserWarning, match=f"no font for {unassigned}, so .* Save it as .svg"
    ) as seen:
        assert drawing.save(tmp_path / f"a.{suffix}").exists()
    assert seen[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        drawing.save(tmp_path / "a.svg")
        tg.draw(leaf(1.0, name="é") * 2).save(tmp_path / f"b.{suffix}")


def test_a_function_that_a_library_calls_shows_its_ops():
    """The library's line, `self.fn(*self.args)`, is not something that the user wrote."""
    with ThreadPoolExecutor(1) as pool:
        loss = pool.submit(tg.nn.functional.cosine_similarity, *[leaf([[1.0, 2.0]])] * 2).result()
    text = str(tg.explain(loss.sum()))
    assert "fn" not in text
    assert "fold" not in text
