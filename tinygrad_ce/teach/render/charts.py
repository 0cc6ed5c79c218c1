"""Charts over the steps of a run, as HTML. A plot stretches to any width, but its text does not."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...engine.tools import Array
from .png import data_url

MAX_POINTS = 500  # of a curve. A longer one shows the mean and the range of each group of steps.
BINS = 25
LARGEST = 1e300  # so that the width of a range is finite
# Okabe and Ito's colours, which readers with colour blindness can tell apart, with grey for black.
COLOURS = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#888888"


@dataclass(frozen=True)
class Scale:
    """An axis from `low` to `high`."""

    low: float
    high: float
    is_log: bool = False

    @classmethod
    def around(cls, values: Array, is_log: bool = False) -> "Scale":
        """The axis that holds all the finite values."""
        values = values[np.isfinite(values) & ((values > 0) | (not is_log))].astype(np.float64)
        values = values.clip(-LARGEST, LARGEST) if values.size else np.ones(1)
        low, high = float(values.min()), float(values.max())
        if low < high:
            return cls(low, high, is_log)
        margin = abs(low) / 2 or 1
        return cls(low - margin, high + margin, is_log)

    def percent(self, values: Array | float) -> Array:
        """How far along the axis each value lies. Values beyond an end are put at that end."""
        return 100 * self.fraction(np.clip(np.asarray(values, np.float64), self.low, self.high))

    def fraction(self, values: Array | float) -> Array:
        """0 at the low end and 1 at the high end. It is not finite for a value with no place."""
        warp = np.log if self.is_log else np.asarray
        low, high = warp(self.low), warp(self.high)
        with np.errstate(all="ignore"):
            return np.asarray((warp(values) - low) / (high - low))

    def at(self, fractions: Array) -> Array:
        """The inverse of `fraction`."""
        if not self.is_log:
            return self.low + fractions * (self.high - self.low)
        exponents = Scale(math.log10(self.low), math.log10(self.high)).at(fractions)
        return np.asarray(10 ** exponents.clip(-323, 308))  # the range of a float

    def widened(self, margin: float) -> "Scale":
        low, high = self.at(np.array([-margin, 1 + margin])).tolist()
        return Scale(low, high, self.is_log)

    def ticks(self, most: int = 4) -> list[float]:
        """Round numbers on the axis."""
        if self.is_log:
            first, last = math.ceil(math.log10(self.low)), math.floor(math.log10(self.high))
            if first < last:
                return [10.0**n for n in range(first, last + 1, (last - first) // most + 1)]
        least = max((self.high - self.low) / most, 1 / LARGEST)
        unit = 10.0 ** math.floor(math.log10(least))
        gap = next(n * unit for n in (1, 2, 5, 10, 20) if n * unit >= least)
        return [n * gap for n in range(math.ceil(self.low / gap), math.floor(self.high / gap) + 1)]


def label(value: float) -> str:
    """A number in few characters.

    >>> label(0.25), label(0.001), label(-3e21), label(float("nan"))
    ('0.25', '1e−3', '−3e21', 'NaN')
    """
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "∞" if value > 0 else "−∞"
    if value == 0 or 0.01 <= abs(value) < 1e4:
        return f"{value + 0.0:.{3 if abs(value) < 999 else 4}g}".replace("-", "−")
    digits, exponent = f"{value:.1e}".split("e")
    return f"{digits.removesuffix('.0')}e{int(exponent)}".replace("-", "−")


class Level(NamedTuple):
    """A value to compare with, which is drawn as a dotted line."""

    name: str
    value: float


@dataclass(frozen=True)
class Chart:
    """A pair of axes. Each method gives one part, and `html` puts the parts together."""

    x: Scale
    y: Scale
    is_time: bool = True  # whether x counts steps

    def curve(self, steps: Array, values: Array) -> str:
        """A line, with a band that keeps every spike. Steps with a NaN or infinity are shaded."""
        line, band, broken, pen = "", "", "", "M"
        # Groups of one size, so that all of the line is equally smooth. The last may overlap.
        size = math.ceil(len(steps) / MAX_POINTS) or 1
        reach = np.array([-0.5, 0.5]) * (np.median(np.diff(steps)) if len(steps) > 1 else 1)
        for first in range(0, len(steps), size):
            group = np.arange(size) + min(first, len(steps) - size)
            is_finite = np.isfinite(values[group])
            if not is_finite.all():
                start, end = self.x.percent(steps[group[[0, -1]]] + reach)
                broken += f"M{start:.2f} 0H{max(end, start + 0.3):.2f}V100H{start:.2f}z"
            if not (some := values[group][is_finite]).size:
                pen = "M"
                continue
            x = self.x.percent(steps[group].mean())
            low, mean, high = 100 - self.y.percent(
                np.array([some.min(), (some / some.size).sum(), some.max()])
            )
            line += f"{pen}{x:.1f} {mean:.1f}" + "h0" * (pen == "M")  # a lone point is a dot
            band += f"M{x:.1f} {low:.1f}V{high:.1f}" * (some.size > 1)
            pen = "L"
        parts = {"broken": broken, "band": band, "curve": line}
        paths = "".join(f'<path class="{name}" d="{d}"/>' for name, d in parts.items() if d)
        return f'<svg viewBox="0 0 100 100" preserveAspectRatio="none">{paths}</svg>'

    def point(self, step: float, value: float, text: str) -> str:
        """A ring with a text beside it."""
        x, y = self.x.percent(step), self.y.percent(value)
        return (
            f'<b class="point{" late" * int(x > 50)}" style="left:{x:.1f}%;bottom:{y:.1f}%">'
            f"<i>{html.escape(text)}</i></b>"
        )

    def histograms(self, steps: Array, samples: Sequence[Array], last: int, colour: str) -> str:
        """A column for each sample, up to step `last`. More values give a stronger colour."""
        columns = []
        for values in samples:
            counts = np.histogram(self.y.percent(values[np.isfinite(values)]), BINS, (0, 100))[0]
            columns.append(np.ceil(15 * np.sqrt(counts / max(counts.max(), 1)))[::-1])
        # Each column lasts until the next sample, since samples need not be evenly spaced.
        places = np.linspace(0.25, 99.75, 200)
        shown = np.searchsorted(self.x.percent(steps - 0.5), places, "right") - 1
        shown[places > self.x.percent(last + 0.5)] = -1
        pixels = np.stack(columns, axis=1).astype(int)[:, shown] * (shown >= 0)
        palette = [f"{colour}{17 * n:02x}" for n in range(16)]
        return f'<img alt="" src="{data_url(pixels, palette)}">'

    def html(
        self,
        title: str,
        note: str,
        *parts: str,
        unit: str = "",
        levels: Sequence[Level] = (),
        keys: str = "",
    ) -> str:
        """`keys` is HTML for the legend, which also names the `levels`."""
        ticks = "".join(
            f'<span class="y" style="bottom:{self.y.percent(y):.1f}%">'
            f"<i>{label(y)}{unit}</i></span>"
            for y in self.y.ticks()
        ) + "".join(
            f'<span class="x" style="left:{self.x.percent(x):.1f}%">'
            f"{f'{x:,.0f}' if self.is_time else label(x)}</span>"
            for x in self.x.ticks(3)
            if x.is_integer() or not self.is_time
        )
        for level in levels:
            ticks += f'<b class="level" style="bottom:{self.y.percent(level.value):.1f}%"></b>'
            keys += f'<span class="legend">{html.escape(level.name)}, {label(level.value)}</span>'
        title, note = html.escape(title), html.escape(note)
        return (
            f"<figure><figcaption><b>{title}</b> <span>{note}</span> {keys}</figcaption>"
            f'<div class="plot" role="img" aria-label="{title}: {note}" data-end="{self.x.high}">'
            f"{ticks}{''.join(parts)}</div></figure>"
        )
