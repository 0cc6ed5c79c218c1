"""`plot`: curves, points and decision regions as SVG, with no plotting library."""

import copy
import html
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from ..autograd import no_grad
from ..creation import tensor
from ..engine.tools import Array
from ..files import FilePath
from ..nn.module import Module
from ..tensor import Tensor
from .render.charts import COLOURS, Scale, label
from .render.document import save_as
from .render.png import data_url
from .render.text import plain

WIDTH, LEFT, TOP, ACROSS, UP, LINE = 350, 66, 30, 266, 200, 18  # in pixels. A panel fits a phone.
CELLS = 200  # along each side of the decision regions
# Dashes and shapes tell the series apart where colour does not.
DASHES = "none", "7 3", "2 3", "9 3 2 3"
MARKERS = "m-3 0a3 3 0 1 0 0-.01z", "m0-4l4 7h-8z", "m-3-3h6v6h-6z", "m0-4l4 4-4 4-4-4z"
Limits = tuple[float, float] | None


@dataclass(frozen=True)
class Plot:
    """One or more panels. `a + b` puts two plots side by side."""

    titles: tuple[str, ...]
    panels: tuple[str, ...] = field(repr=False)
    height: int = field(repr=False)

    def __add__(self, other: "Plot") -> "Plot":
        height = max(self.height, other.height)
        return Plot(self.titles + other.titles, self.panels + other.panels, height)

    def save(self, path: FilePath) -> Path:
        """Write the picture as .svg."""
        return save_as(path, {".svg": self._repr_svg_})

    def _repr_svg_(self) -> str:
        width = WIDTH * len(self.panels)
        panels = (f'<svg x="{WIDTH * n}">{panel}</svg>' for n, panel in enumerate(self.panels))
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {self.height}" '
            f'width="{width}" height="{self.height}" font-family="sans-serif" font-size="13" '
            f'fill="#222"><rect width="100%" height="100%" fill="white"/>{"".join(panels)}</svg>'
        )

    def _repr_html_(self) -> str:
        """An image for each panel, so that a narrow page wraps them and does not shrink them."""
        return "".join(
            f'<img alt="Plot: {html.escape(plain(title))}" '
            f'src="data:image/svg+xml,{quote(Plot((title,), (panel,), self.height)._repr_svg_())}">'
            for title, panel in zip(self.titles, self.panels, strict=True)
        )


def plot(
    curves: Mapping[str, Any] | None = None,
    *,
    points: Mapping[str, Any] | tuple[Any, Any] | None = None,
    model: Callable[[Tensor], Tensor] | None = None,
    title: str = "",
    xlabel: str = "",
    ylabel: str = "",
    log: str = "",
    xlim: Limits = None,
    ylim: Limits = None,
) -> Plot:
    """A picture of named curves, each given as `ys` or as `(xs, ys)`.

    `points` has the same form, or is `(x, labels)` with a row of two coordinates for each point.
    `model` gives logits for such rows, and the class that it picks shades the background.
    `log` is "x", "y" or "xy". The legend counts the values that have no place on the axes.

    >>> from tinygrad_ce import teach
    >>> losses = teach.plot({"training": [1.1, 0.4, 0.2]}, xlabel="step", log="y")
    >>> picture = losses + teach.plot(points=([[0, 1], [1, 0]], [0, 1]))
    """
    if log not in ("", "x", "y", "xy"):
        raise ValueError(f'Got log={log!r}. Give "x", "y" or "xy", or leave it out.')
    lines = _named(curves)
    dots = _named(_by_class(*points) if isinstance(points, tuple) else points)
    xs, ys = np.hstack([np.empty((2, 0)), *dots.values(), *lines.values()])
    x, y = _axis(xs, "x" in log, xlim), _axis(ys, "y" in log, ylim)
    drawn, legend = [] if model is None else [_regions(model, x, y)], []
    for n, (name, (xs, ys)) in enumerate([*dots.items(), *lines.items()]):
        places = np.stack([ACROSS * x.fraction(xs), UP * (1 - y.fraction(ys))], axis=1)
        is_shown, colour = np.isfinite(places).all(1), COLOURS[n % len(COLOURS)]
        places, row = places.clip(-1e6, 1e6), TOP + UP + LINE * (n + 3)
        if n < len(dots):
            style, marker = f'fill="{colour}" fill-opacity=".85"', MARKERS[n % len(MARKERS)]
            path = "".join(f"M{a:.1f} {b:.1f}{marker}" for a, b in places[is_shown])
            key = f"M24 {row}{marker}"
        else:
            dashes = DASHES[(n - len(dots)) % len(DASHES)]
            style = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
            path, key = "".join(_strokes(places, is_shown)), f"M10 {row}h28"
        drawn.append(f'<path d="{path}" {style} stroke-linejoin="round"/>')
        note = f" ({(~is_shown).sum():,} not shown)" * (not is_shown.all())
        legend.append(f'<path d="{key}" {style}/>{_text(f"{name}{note}", 44, row, "start")}')
    panel = (
        f"{''.join(_frame(x, y, title, xlabel, ylabel))}{''.join(legend)}"
        f'<svg x="{LEFT}" y="{TOP}" width="{ACROSS}" height="{UP}">{"".join(drawn)}</svg>'
    )
    return Plot((title,), (panel,), TOP + UP + LINE * (len(legend) + 3))


def _numbers(values: Any) -> Array:
    """Lists may hold tensors, such as the loss of each step."""
    if isinstance(values, Tensor):
        values = values.tolist()
    return np.array([*map(_numbers, values)] if isinstance(values, list | tuple) else values, float)


def _named(series: Mapping[str, Any] | None) -> dict[str, Array]:
    """Each series as two rows, of xs and of ys."""
    if not isinstance(series, Mapping | None):
        raise TypeError('Give each series a name, as in plot({"loss": losses}).')
    found = {}
    for name, values in (series or {}).items():
        is_pair = isinstance(values, tuple) and len(values) == 2
        rows = [np.atleast_1d(_numbers(row)) for row in (values if is_pair else [values])]
        if rows[0].ndim != 1 or rows[0].shape != rows[-1].shape:
            raise ValueError(
                f"{name!r} has shape {' and '.join(str(row.shape) for row in rows)}. Give a flat "
                "list of numbers, or a tuple (xs, ys) of two that are equally long."
            )
        found[name] = np.stack(rows if is_pair else [np.arange(len(rows[0])), *rows])
    return found


def _by_class(x: Any, labels: Any) -> dict[str, Any]:
    x, labels = _numbers(x), _numbers(labels)
    if x.shape != (*labels.shape, 2) or not np.isin(labels, range(len(COLOURS))).all():
        raise ValueError(
            f"Got points of shape {x.shape} and labels of shape {labels.shape}. Give shapes (N, 2) "
            f"and (N,), with classes from 0 to {len(COLOURS) - 1}, or a dictionary of (xs, ys)."
        )
    return {f"class {k}": tuple(x[labels == k].T) for k in range(int(labels.max(initial=-1)) + 1)}


def _axis(values: Array, is_log: bool, limits: Limits) -> Scale:
    if limits is None:
        return Scale.around(values, is_log).widened(0.05)
    low, high = map(float, limits)
    if not (0 if is_log else -np.inf) < low < high < np.inf:
        raise ValueError(f"Got the limits {limits}. Give (low, high), above 0 on a log axis.")
    return Scale(low, high, is_log)


def _strokes(places: Array, is_shown: Array) -> Iterator[str]:
    """A line for each stretch between gaps. A lone point gets a short dash."""
    for shown, stretch in itertools.groupby(range(len(places)), is_shown.__getitem__):
        if shown:
            corners = [f"{a:.1f} {b:.1f}" for a, b in places[list(stretch)]]
            yield "M" + "L".join(corners) + "m-2 0h4" * (len(corners) == 1)


def _regions(model: Callable[[Tensor], Tensor], x: Scale, y: Scale) -> str:
    centres = (np.arange(CELLS) + 0.5) / CELLS
    grid = np.stack(np.meshgrid(x.at(centres), y.at(1 - centres)), -1).reshape(-1, 2)
    if isinstance(model, Module):  # a copy, so that no statistic and no random stream changes
        model = copy.deepcopy(model).eval()
    with no_grad():
        logits = np.asarray(model(tensor(grid.astype(np.float32)))).reshape(len(grid), -1)
    chosen = logits.argmax(1) if logits.shape[1] > 1 else logits[:, 0] > 0
    pixels = np.where(np.isnan(logits).any(1), 0, 1 + chosen % len(COLOURS)).reshape(CELLS, CELLS)
    url = data_url(pixels, ["#00000000", *(f"{colour}40" for colour in COLOURS)])
    return f'<image href="{url}" width="{ACROSS}" height="{UP}" preserveAspectRatio="none"/>'


def _frame(x: Scale, y: Scale, title: str, xlabel: str, ylabel: str) -> Iterator[str]:
    for tick in x.ticks(5):
        at = LEFT + ACROSS * x.fraction(tick)
        yield f'<path d="M{at:.1f} {TOP}v{UP}" stroke="#eee"/>'
        yield _text(_tick_label(tick), at, TOP + UP + 12)
    for tick in y.ticks(6):
        at = TOP + UP * (1 - y.fraction(tick))
        yield f'<path d="M{LEFT} {at:.1f}h{ACROSS}" stroke="#eee"/>'
        yield _text(_tick_label(tick), LEFT - 5, at, "end")
    yield f'<path d="M{LEFT} {TOP}h{ACROSS}v{UP}h-{ACROSS}z" fill="none" stroke="#888"/>'
    yield f'<g font-weight="bold">{_text(title, LEFT + ACROSS / 2, 15)}</g>'
    yield _text(xlabel, LEFT + ACROSS / 2, TOP + UP + 31)
    yield f'<g transform="rotate(-90)">{_text(ylabel, -TOP - UP / 2, 12)}</g>'


def _tick_label(tick: float) -> str:
    """On a narrow axis, the short label would be the same for every tick."""
    is_round = float(f"{tick:.2g}") == float(f"{tick:.7g}")
    return label(tick) if is_round else f"{tick:.7g}".replace("-", "−")


def _text(text: str, x: float | Array, y: float | Array, anchor: str = "middle") -> str:
    """A long text gets smaller letters, so that it stays in its panel."""
    text = plain(text)
    size = min(13, 520 / max(len(text), 1))
    return (
        f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}" font-size="{size:.3g}">'
        f"{html.escape(text)}</text>"
    )
