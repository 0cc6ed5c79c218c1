"""The points that a model was trained on, or a fair sample of them."""

import numpy as np

from tinygrad_ce.engine import Array
from tinygrad_ce.teach.watch.boundary import RecordedClassifier

MAX_DRAWN, MAX_SCORED = 1000, 5000


def keys_of(points: Array, labels: Array) -> Array:
    """A hash of each point. The lowest few are a random sample, in whatever order points come."""
    keys = labels.astype(np.uint64)
    for column in np.ascontiguousarray(points.T, np.float64).view(np.uint64):
        keys = keys + column
        for _ in range(2):
            keys = (keys ^ (keys >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return keys


def lowest(keys: Array, count: int) -> Array:
    """The rows that have the lowest keys, in their own order."""
    return np.sort(np.argsort(keys, kind="stable")[:count])


def accuracy_of(classifier: RecordedClassifier, points: Array, labels: Array) -> float:
    p = classifier.probabilities(points)
    return float(np.mean((p.argmax(1) == labels) & np.isfinite(p).all(1)))


class Points:
    """The distinct points of the batches so far."""

    def __init__(self) -> None:
        self.rows: list[Array] = []  # the keys, the points, their targets and their classes
        self.is_sample = False
        self.is_batch = False  # whether the latest batch was only a part of them
        self.repeats = 0  # the batches in a row that had no new point
        self._limit = np.uint64(2**64 - 1)  # no higher key can be in the sample
        self._latest: tuple[Array, Array] | None = None

    def add(self, batch: RecordedClassifier) -> None:
        points, labels = batch.points.value, batch.labels
        if self._latest and all(map(np.array_equal, self._latest, (points, labels))):
            self.repeats += 1
            return
        self._latest, keys = (points, labels), keys_of(points, labels)
        distinct, first = np.unique(keys, return_index=True)
        first = np.sort(first[distinct <= self._limit])
        new = [x[first] for x in (keys, points, batch.targets, labels)]
        if self.rows:
            is_new = ~np.isin(new[0], self.rows[0], assume_unique=True)
            self.repeats = 0 if is_new.any() else self.repeats + bool(len(first))
            new = [np.concatenate([a, b[is_new]]) for a, b in zip(self.rows, new, strict=True)]
        self.is_batch = len(first) < len(new[0])
        if len(new[0]) > MAX_SCORED:
            kept = lowest(new[0], MAX_SCORED)
            new, self.is_sample, self._limit = [x[kept] for x in new], True, new[0][kept].max()
        self.rows = new

    def drawn(self) -> list[Array]:
        """The points of the picture, their targets and their classes."""
        chosen = lowest(self.rows[0], MAX_DRAWN)
        return [x[chosen] for x in self.rows[1:]]

    def scored(self) -> tuple[Array, Array]:
        """The points of the accuracy, and their classes. A full batch counts as it is."""
        return self._latest if self._latest and not self.is_batch else (self.rows[1], self.rows[3])

    @property
    def description(self) -> str | None:
        if len(self.rows[0]) <= MAX_DRAWN:
            return None
        count = len(self.scored()[0])
        which = f"a random sample of {count:,}" if self.is_sample and self.is_batch else None
        return (
            f"A random sample of {MAX_DRAWN:,} points is drawn. The accuracy is that of "
            f"{which or f'all {count:,}'} points{' seen so far' * self.is_batch}."
        )
