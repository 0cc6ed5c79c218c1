"""Plots, in colours that colour-blind readers can tell apart."""

from __future__ import annotations

import functools
import io
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..autograd import no_grad
from ..creation import tensor
from ..engine import Operand
from ..extras import needs_extra
from .toys import toy

if TYPE_CHECKING:
    from .comparison import Comparison

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]  # Okabe and Ito's
DASHES = ["-", "--", ":"]


def new_figure(width: float, height: float) -> Any:
    """A figure that needs no display, and leaves pyplot's own alone."""
    with needs_extra("plots", "Plotting"):
        from matplotlib.figure import Figure
    return Figure((width, height), layout="constrained")


def pictures(figure: Callable[[], Any]) -> dict[str, Callable[[], bytes | str]]:
    """The formats of a figure, for `save_as`."""

    def render(kind: str) -> bytes:
        figure().savefig(file := io.BytesIO(), format=kind)
        return file.getvalue()

    return {f".{kind}": functools.partial(render, kind) for kind in ("png", "svg", "pdf")}


def decision_boundary(axes: Any, model: Callable[[Any], Any], x: Operand, y: Operand) -> None:
    """On matplotlib's `axes`, shade the class that `model` picks, and scatter the points."""
    x, y = np.asarray(x), np.asarray(y)
    across, up = np.meshgrid(*np.linspace(x.min(0) - 0.3, x.max(0) + 0.3, 200).T)
    with no_grad():
        chosen = model(tensor(np.stack([across, up], -1).reshape(-1, 2), dtype=x.dtype)).argmax(1)
    levels = np.arange(y.max() + 2) - 0.5
    axes.contourf(across, up, chosen.numpy().reshape(up.shape), levels, colors=COLOURS, alpha=0.2)
    for label, colour, marker in zip(range(y.max() + 1), COLOURS, "o^sDv*", strict=False):
        axes.scatter(*x[y == label].T, s=9, color=colour, marker=marker)
    axes.set(xticks=[], yticks=[])


def comparison_figure(comparison: Comparison) -> Any:
    from .comparison import LOSSES, STARTS

    rows = [(name, start) for name in comparison.toys for start in STARTS]
    figure = new_figure(13, 3.4 + 2.4 * len(rows))
    top, rest = figure.subfigures(2, height_ratios=[3.4, 2.4 * len(rows)])
    styles = [{"color": c, "linestyle": d} for c, d in zip(COLOURS, DASHES, strict=False)]

    costs, slopes = top.subplots(1, 2)
    margins = np.linspace(-5, 5, 81)
    for (name, function), style in zip(LOSSES.items(), styles, strict=True):
        logits = [tensor([[m / 2 + 0.5, 0.5 - m / 2]], requires_grad=True) for m in margins]
        values = [function(z, tensor([0])) for z in logits]
        sum(values[1:], values[0]).backward()
        p = 1 / (1 + np.exp(-margins))
        costs.plot(p, [value.item() for value in values], label=name, **style)
        slopes.plot(p, [np.linalg.norm(np.asarray(z.grad)) for z in logits], **style)
    costs.set(title="Loss", xlabel="probability of the true class, of two", ylim=(0, 5))
    slopes.set(title="Size of the gradient at the logits", xlabel=costs.get_xlabel(), ylim=(0, 2))
    costs.legend()

    for (name, start), (curves, *maps) in zip(rows, rest.subplots(len(rows), 4), strict=True):
        for loss, style, axes in zip(LOSSES, styles, maps, strict=True):
            result = comparison.results[name, start, loss]
            curves.plot(result.curves.mean(0), **style)
            decision_boundary(axes, result.model, *toy(name))
            axes.set_title(f"{loss}: {result.accuracies[-1]:.0%}", fontsize=10)
        curves.set(xlabel="step", ylabel="training accuracy", ylim=(-0.03, 1.03))
        curves.set_title(f"{name}, {start} start", fontsize=10)
    return figure
