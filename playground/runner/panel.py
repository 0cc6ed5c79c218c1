"""What the page shows of one model. It reads recorded graphs, and never calls the model."""

import functools
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from tinygrad_ce import Tensor
from tinygrad_ce.engine import Array
from tinygrad_ce.teach.explain.explanation import explain
from tinygrad_ce.teach.explain.page import page
from tinygrad_ce.teach.graph.collecting import terms_of, unnamed_terms
from tinygrad_ce.teach.watch.boundary import (
    RecordedClassifier,
    at_current_weights,
    grid_around,
    recorded_classifier,
)
from tinygrad_ce.teach.watch.measurements import Measurements
from tinygrad_ce.teach.watch.track import Track

from . import network
from .curves import curve_of, finite
from .held_out import HeldOut
from .points import Points, accuracy_of

T = TypeVar("T")
GRID, MAX_LAYERS = 48, 24
MAX_BATCHES = 3000  # that are searched for new points. After that, only those of frames are.
EDGE = 2.5  # of the square in which points are placed by hand, as in settings.js
TITLES = {
    "cross_entropy": "cross-entropy",
    "nll_loss": "negative log-likelihood",
    "binary_cross_entropy": "binary cross-entropy",
    "binary_cross_entropy_with_logits": "binary cross-entropy",
    "mse_loss": "MSE",
}
OVERFLOW = "The model's numbers have overflowed, so it predicts nothing. Lower the rate, and reset."
NO_PICTURE = (
    "The picture needs a model that takes two input features and tells up to 8 classes apart, "
    "with built-in operations and one built-in loss."
)


class Panel:
    """Step n shows the weights after n updates, with the loss and the gradients that they gave."""

    def __init__(self, track: Track, namespace: dict[str, object], own: dict[str, object]) -> None:
        """`own` holds the variables of the functions that the training loop is in."""
        self.track, self.namespace, self.own = track, namespace, own
        self.trained: RecordedClassifier | None = None  # the graph of the last backward pass
        self._gathered = 0
        self.classifier: RecordedClassifier | None = None
        self.points, self.held_out = Points(), HeldOut(track)
        self.drawn: list[Array] = []  # the points of the last frame, their targets and classes
        terms = self._by_student(terms_of, self._loss(), "watch")
        self.names = [term.name for term in terms if term.kind == "parameter"]
        loss = next((term for term in terms if term.is_loss), None)
        self.title = TITLES.get(loss.op, loss.op) if loss else "your own loss"
        if loss and loss.op == "mse_loss" and loss.sources[0].op in ("softmax", "sigmoid"):
            self.title += f" after a {loss.sources[0].op}"

    def _by_student(self, function: Callable[..., T], *args: object) -> T:
        """Tensors get their names from the calling frames, so call from the program's globals."""
        call = self.own | {"_call": functools.partial(function, *args)}
        result: T = eval("_call()", self.namespace, call)
        return result

    def _loss(self) -> Tensor:
        self.track.keep_latest()
        return self.track.kept[self.track.steps[-1]]

    @property
    def is_gathering(self) -> bool:
        """Three batches in a row with no new point show that the data has come round again."""
        is_hopeful = self.classifier is not None or len(self.track.steps) < 4
        return is_hopeful and self.points.repeats < 3 and len(self.track.steps) <= MAX_BATCHES

    def gather(self) -> None:
        """Add the points of the latest batch to those of the earlier ones."""
        if self._gathered != len(self.track.steps):
            self._gathered = len(self.track.steps)
            self.trained = recorded_classifier(self._loss())
            if self.trained:
                self.points.add(self.trained)
        self.classifier = self.trained

    def frame(self, has_ended: bool, measurements: Measurements | None) -> dict[str, object]:
        loss, losses = self._loss(), self.track.losses
        weights = [term for term in unnamed_terms(loss, "watch") if term.kind == "parameter"]
        grads = [(name, term.grad) for name, term in zip(self.names, weights, strict=False)]
        matrices = [(name, grad) for name, grad in grads if grad is not None and grad.ndim > 1]
        layers = [
            {"name": name, "size": finite(float(np.linalg.norm(grad.astype(np.float64))))}
            for name, grad in (matrices or grads)[:MAX_LAYERS]
            if grad is not None
        ]
        self.gather()
        if has_ended and self.classifier:  # the last update came after the last backward pass
            self.classifier = recorded_classifier(at_current_weights(loss))
        return {
            "title": self.title,
            "step": len(losses) - 1 + has_ended,
            "loss": finite(losses[-1]),
            "curve": curve_of(losses),
            "layers": layers,
            "test": self.held_out.frame(measurements, self.classifier),
        } | self._picture()

    @property
    def why_not(self) -> str:
        """Why there is no picture. A graph that once gave one fails only by its numbers."""
        return OVERFLOW if self.points.rows else NO_PICTURE

    def _picture(self) -> dict[str, object]:
        if self.classifier is None or self.trained is None:
            return {
                "points": [],
                "labels": [],
                "grid": None,
                "accuracy": None,
                "note": self.why_not,
                "sample": None,
                "network": None,
            }
        self.drawn = self.points.drawn()
        points, labels = self.drawn[0].astype(float), self.drawn[2]
        fits = EDGE / 10 < np.abs(points).max() <= EDGE
        box = (np.array([[-EDGE, -EDGE], [EDGE, EDGE]]), 0) if fits else (points, 0.08)
        x, y, grid = grid_around(box[0], GRID, box[1])
        coarse = grid_around(box[0], network.SIZE, box[1])[2]
        p = self.classifier.probabilities(grid)
        return {
            "points": points.round(6).tolist(),
            "labels": labels.tolist(),
            "accuracy": accuracy_of(self.classifier, *self.points.scored()),
            "sample": self.points.description,
            "isBatch": self.points.is_batch,
            "network": network.network_of(self.classifier, self.trained, self.names, coarse),
            "note": None if np.isfinite(p).all() else OVERFLOW,
            "grid": {
                "box": [float(end) for end in (x.low, x.high, y.low, y.high)],
                "size": GRID,
                "classes": p.shape[1],
                "p": (255 * np.nan_to_num(p).clip(0, 1)).round().astype(int).ravel().tolist(),
            },
        }

    def inside(self, index: int) -> str:
        """The stepper's page for one point, at the weights of the last frame."""
        if self.classifier is None:
            raise ValueError(self.why_not)
        points, targets, _ = self.drawn
        loss = self.classifier.loss_at(points[index], targets[index])
        return page(self._by_student(explain, loss), skips_forward=True)
