"""The baseline of a loss: how low it gets with the best prediction that ignores the input."""

from collections import Counter

import numpy as np

from ...engine.tools import Array
from .loss_reader import LossPart

MAX_KEPT = 50_000  # targets of an absolute error, whose median cannot be found from sums

Head = tuple[int, str, tuple[int, ...]]  # one output of a model: its number, kind and shape


class Baseline:
    """Sums over the targets of one batch, for `diagnose`, or of many, for `watch`."""

    def __init__(self) -> None:
        self.batches = 0
        self.sums: dict[Head, Array] = {}
        self.kept: dict[Head, list[Array]] = {}
        self._kept_count = Counter[Head]()

    def add(self, parts: list[LossPart]) -> None:
        """Add a batch. Predictions from one place in the code, as in a loop, share a constant."""
        self.batches += 1
        sites: dict[object, int] = {}
        for part in parts:
            head = sites.setdefault(part.prediction.site, len(sites)), part.kind, part.sums.shape
            self.sums[head] = self.sums.get(head, 0) + part.sums
            if part.kind == "absolute" and self._kept_count[head] < MAX_KEPT:
                self.kept.setdefault(head, []).append(part.target_rows)
                self._kept_count[head] += part.target_rows.size

    @property
    def loss(self) -> float | None:
        """The mean over the batches. None if the targets never vary, or the loss is maximised."""
        with np.errstate(all="ignore"):
            loss = sum(map(self._lowest, self.sums)) / max(self.batches, 1)
        return loss if 0 < loss < np.inf else None

    def _lowest(self, head: Head) -> float:
        kind, sums = head[1], self.sums[head]
        if kind in ("classes", "binary"):  # predict how often each class occurs
            terms = -sums * np.log(sums / sums.sum(0))
            return float(terms[sums != 0].sum())
        weight, total, squares = sums
        if kind == "absolute":  # predict the median
            y = np.concatenate(self.kept[head])
            return float(weight @ np.abs(y - np.median(y, axis=0)).mean(0))
        loss = float(np.nansum(squares - total**2 / weight))  # predict the mean
        return loss if loss > 1e-12 * abs(squares.sum()) else 0  # less is only rounding

    @property
    def only_label(self) -> int | None:
        """The label, if a classifier has had only one."""
        if len(self.sums) != 1:
            return None
        (((_, kind, _), sums),) = self.sums.items()
        seen = np.flatnonzero(sums.any(axis=1))
        return int(seen[0]) if kind in ("classes", "binary") and len(seen) == 1 else None
