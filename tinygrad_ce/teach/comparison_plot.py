"""The picture of a comparison: the losses' shapes, the learning curves and the boundaries."""

from typing import Any

import numpy as np

from ..creation import tensor
from .comparison import LOSSES, STARTS, Comparison
from .plots import COLOURS, decision_boundary, new_figure
from .toys import toy

DASHES = ["-", "--", ":"]


def comparison_figure(comparison: Comparison) -> Any:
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
