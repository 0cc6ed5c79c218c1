"""`teach.plot` puts each value where its axes say, whatever the data and the labels are."""

import base64
import io
import re
import subprocess
import sys
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest

import tinygrad_ce as tg
from tinygrad_ce import nn, teach


def elements(picture, tag):
    return ElementTree.fromstring(picture._repr_svg_()).findall(f".//{{*}}{tag}")


def texts(picture):
    return [text.text for text in elements(picture, "text")]


def strokes(picture):
    """The corners of each stretch of the first series, in shares of the axes from the low ends."""
    area = elements(picture, "svg")[-1]
    size = float(area.get("width")), -float(area.get("height"))
    return [
        np.array(re.findall(r"(?:^|L)([-\d.]+) ([-\d.]+)", stretch), float) / size + (0, 1)
        for stretch in area.find("{*}path").get("d").split("M")[1:]
    ]


@pytest.mark.parametrize(
    "kind",
    [
        list,
        np.array,
        lambda values: tg.tensor(values, requires_grad=True) * 1,
        lambda values: [tg.tensor(value, requires_grad=True) for value in values],
    ],
)
def test_a_curve_lies_where_the_axes_say(kind):
    (line,) = strokes(
        teach.plot({"a": kind([1.0, 10.0, 100.0])}, log="y", xlim=(0, 4), ylim=(1, 100))
    )
    np.testing.assert_allclose(line, [[0, 0], [0.25, 0.5], [0.5, 1]], atol=1e-3)


def test_a_curve_that_leaves_the_limits_keeps_its_direction():
    (line,) = strokes(teach.plot({"a": ([0, 1], [0, 5])}, xlim=(0, 1), ylim=(0, 1)))
    np.testing.assert_allclose(line, [[0, 0], [1, 5]], atol=1e-3)


def test_a_tick_stands_at_the_height_of_its_value():
    picture = teach.plot({"a": [20, 0, 50]})
    area = elements(picture, "svg")[-1]
    (tick,) = (text for text in elements(picture, "text") if text.text == "20")
    height = float(area.get("y")) + float(area.get("height")) * (1 - strokes(picture)[0][0, 1])
    assert float(tick.get("y")) == pytest.approx(height, abs=5)


def test_the_ticks_of_a_narrow_axis_differ():
    assert {"1.0985", "1.0986"} <= set(texts(teach.plot({"a": [1.0985, 1.0987]})))
    assert "1e6" in texts(teach.plot({"a": [0, 1e6]}))


def test_values_with_no_place_leave_a_gap_and_are_counted():
    picture = teach.plot({"loss": [1, 2, np.nan, 3, np.inf, 0, -1, 4, 5]}, log="y")
    assert [len(stretch) for stretch in strokes(picture)] == [2, 1, 2]
    assert "loss (4 not shown)" in texts(picture)


@pytest.mark.parametrize("log", ["", "xy"])
@pytest.mark.parametrize("ys", [[], [np.nan], [0, 0], [3], [1e308, -1e308], [5e-324, 1e308]])
def test_odd_data_gives_a_valid_picture(ys, log):
    picture = teach.plot({"a": ys}, points={"b": ys}, log=log)
    assert elements(picture, "path")
    assert not re.search("nan|inf", picture._repr_svg_())


def test_labels_stay_text():
    name = '"><script>&\x00'
    picture = teach.plot({name: [1]}, title=name, xlabel=name, ylabel=name)
    assert texts(picture).count('"><script>&\\x00') == 4
    assert "<script" not in picture._repr_html_()


def test_the_shading_shows_the_class_that_the_model_picks():
    image = pytest.importorskip("PIL.Image")
    points = [[-1, -1], [1, 1], [1, -1]], [0, 1, 2]
    picture = teach.plot(points=points, model=lambda x: x @ tg.tensor(points[0]).float().T)
    data = base64.b64decode(elements(picture, "image")[0].get("href").partition(",")[2])
    pixels = np.array(image.open(io.BytesIO(data)).convert("RGBA"))[..., :3]
    corners = [f"#{pixels[place].tobytes().hex()}" for place in [(-1, 0), (0, -1), (-1, -1)]]
    dots = elements(picture, "svg")[-1].findall("{*}path")
    assert corners == [each.get("fill") for each in dots]
    assert len(set(corners)) == 3


def test_looking_at_a_model_changes_nothing():
    model = nn.Sequential(nn.Linear(2, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Linear(4, 1))
    tg.manual_seed(0)
    expected = tg.rand(1)
    tg.manual_seed(0)
    teach.plot(points=([[0, 1], [1, 0]], [0, 1]), model=model)
    assert tg.rand(1) == expected
    assert model.training
    assert not model[1].running_mean.any()


def test_panels_stand_side_by_side_in_a_file_and_wrap_in_a_notebook(tmp_path):
    left, right = teach.plot({"a": [1]}, title="left"), teach.plot({"b": [2]}, title="right")
    saved = ElementTree.parse((left + right).save(tmp_path / "both.svg")).getroot()
    assert [2 * int(panel.get("x")) for panel in saved[1:]] == [0, int(saved.get("width"))]
    images = re.findall('src="data:image/svg\\+xml,([^"]*)"', (left + right)._repr_html_())
    assert [*map(unquote, images)] == [left._repr_svg_(), right._repr_svg_()]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"curves": [1, 2]}, "Give each series a name"),
        ({"curves": {"a": ([1, 2], [1])}}, r"'a' has shape \(2,\) and \(1,\)"),
        ({"curves": {"a": np.ones((3, 2))}}, "Give a flat list"),
        ({"points": ([1, 2], [0, 1])}, r"Give shapes \(N, 2\)"),
        ({"points": ([[1, 2]], [-1])}, "classes from 0 to 7"),
        ({"log": True}, 'Give "x", "y" or "xy"'),
        ({"log": "y", "ylim": (0, 1)}, "above 0 on a log axis"),
    ],
)
def test_bad_input_is_told_what_to_give(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        teach.plot(**arguments)


def test_a_script_needs_no_plotting_library(tmp_path):
    code = (
        "import sys; sys.modules.update(matplotlib=None, PIL=None); from tinygrad_ce import teach; "
        "teach.show(teach.plot({'loss': [2, 1]}, model=lambda x: x), 'loss.svg')"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)
    assert ">loss<" in (tmp_path / "out" / "loss.svg").read_text("utf-8")
