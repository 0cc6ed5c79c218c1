"""Slides: one frame for each step, in a fixed layout that a hall can read."""

import itertools
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import tinygrad_ce as tg
from tests.teach import models
from tinygrad_ce.cli import main

pytest.importorskip("matplotlib")
from tinygrad_ce.teach.explain.slides import readable_deck


def shared(name="x"):
    """L = 5x + log x, so at x = 2 the shares of ∂L/∂x are 5 and 0.5."""
    x = tg.tensor(2.0, requires_grad=True, name=name)
    a = tg.log(x)
    b = x * 5
    L = a + b
    return L


def recurrence():
    w, h = tg.tensor(0.5, requires_grad=True, name="w"), tg.tensor(1.0, name="start")
    for _ in range(4):
        h = tg.tanh(h * w + w)
    return h


def chain(length):
    x = tg.tensor(1.0, requires_grad=True, name="x")
    for _ in range(length):
        x = tg.sin(x)
    return x


def named(numbers):
    return {box.last.name: " ".join(lines) for box, lines in numbers.items()}


def pages(path):
    return len(re.findall(rb"/Type /Page\b", path.read_bytes()))


def test_numbers_appear_only_once_they_are_computed():
    frames = readable_deck(tg.explain(shared()), None).frames
    assert ["".join(named(f.values)) for f in frames] == ["x", "xa", "xab", *["xabL"] * 5]
    assert [named(f.grads).get("x") for f in frames[:6]] == [None] * 5 + ["5"]
    assert named(frames[6].grads)["x"] == "5 + 0.5 = 5.5"
    assert [(a.last.name, b.last.name) for a, b in frames[6].arrows] == [("x", "a")]


def test_the_shares_that_come_out_of_folds_add_up_to_the_gradient():
    w, h, slope = 0.5, 1.0, 0.0
    for _ in range(4):
        h, before = np.tanh(h * w + w), h
        slope = (1 - h**2) * (slope * w + before + 1)
    last = readable_deck(tg.explain(recurrence()), None).frames[-1]
    assert named(last.grads)["w"].endswith(f"= {slope:.4f}")


@pytest.mark.parametrize("program", [shared, recurrence, models.lenet])
def test_type_is_readable_and_inside_the_slide_and_no_box_moves(program):
    deck = readable_deck(tg.explain(program()), None)
    figures = list(deck.figures())
    places = [[p.get_window_extent().bounds for p in f.axes[1].patches[-3:]] for f in figures]
    assert all(each == places[0] for each in places)
    texts = [text for axes in figures[-1].axes for text in axes.texts]
    assert min(text.get_size() * figures[-1].dpi / 72 for text in texts) >= 20
    for text in texts:
        assert figures[-1].bbox.count_contains(text.get_window_extent().corners()) == 4


def test_in_wrapped_rows_boxes_stay_apart_and_arrows_join_their_own_boxes():
    layout = readable_deck(tg.explain(models.lenet()), None).layout
    centres, sizes = layout.centres, layout.sizes
    assert any(centres[user][0] < centres[source][0] for source, user in layout.arrows)
    for a, b in itertools.combinations(centres, 2):
        assert (abs(centres[a] - centres[b]) > (sizes[a] + sizes[b]) / 2).any()
    for pair, points in layout.arrows.items():
        for box, end in zip(pair, points[[0, -1]], strict=True):
            assert (abs(end - centres[box]) <= sizes[box] / 2 + 2).all()


def test_a_pdf_and_a_gif_have_one_frame_for_each_step(tmp_path):
    steps = tg.explain(shared())
    assert pages(steps.save(tmp_path / "a.pdf")) == 8
    with Image.open(steps.save(tmp_path / "a.gif")) as gif:
        assert (gif.n_frames, gif.size) == (8, (1920, 1080))


def test_a_leaf_alone_has_a_first_and_a_last_slide(tmp_path):
    assert pages(tg.explain(chain(0)).save(tmp_path / "a.pdf")) == 2


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler")
def test_names_stay_text(tmp_path):
    name = r"$\frac{a$<b>&"
    path = tg.explain(shared(name)).save(tmp_path / "a.pdf")
    assert name in subprocess.check_output(["pdftotext", path, "-"], encoding="utf-8")


def test_a_character_with_no_font_gets_one_warning(tmp_path, monkeypatch):
    from matplotlib.font_manager import fontManager

    own = [font for font in fontManager.ttflist if font.name == "DejaVu Sans"]
    monkeypatch.setattr(fontManager, "ttflist", own)
    with pytest.warns(UserWarning, match="no font for 重") as caught:
        tg.explain(shared("重")).save(tmp_path / "a.pdf")
    assert [warning.filename for warning in caught] == [__file__]


def test_too_many_frames_say_what_to_choose_and_write_nothing(tmp_path):
    with pytest.raises(ValueError, match=r"202 frames.*Leave depth out"):
        tg.explain(chain(100), depth=1).save(tmp_path / "a.pdf")
    assert not list(tmp_path.iterdir())
    assert readable_deck(tg.explain(chain(100)), None).scale >= 1


def test_without_matplotlib_the_error_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, readable_deck.__module__)
    monkeypatch.setitem(sys.modules, "matplotlib.style", None)
    with pytest.raises(ModuleNotFoundError, match=r"\[plots\]"):
        tg.explain(shared()).save(tmp_path / "a.gif")


def test_the_command_saves_slides_and_its_plain_pdf_is_still_the_graph(tmp_path):
    command = ["explain", "x*x", "x=3", "-o"]
    assert not main([*command, str(tmp_path / "a.pdf"), "--slides"])
    assert not main([*command, str(tmp_path / "graph.pdf")])
    assert not main([*command, str(tmp_path / "a.gif")])
    assert pages(tmp_path / "a.pdf") == 4
    assert b"Matplotlib" not in (tmp_path / "graph.pdf").read_bytes()
    assert main([*command, str(tmp_path / "a.svg"), "--slides"])


def test_forward_mode_has_one_slide_for_each_value_and_its_tangent():
    x = tg.tensor(2.0, requires_grad=True, name="x")
    deck = readable_deck(tg.explain(tg.log(x) + x * 5, mode="forward", wrt=x), None)
    tangents = [[lines[0] for lines in frame.grads.values()] for frame in deck.frames]
    assert tangents == [["1", "0.5", "5", "5.5"][:count] for count in (1, 2, 3, 4, 4)]
    assert not any(frame.is_backward for frame in deck.frames)
