"""The test points of one model, from the losses that the program took under `no_grad`."""

import bisect

import numpy as np

from tinygrad_ce.engine import Array
from tinygrad_ce.teach.watch.boundary import RecordedClassifier, target_rows
from tinygrad_ce.teach.watch.measurements import Measurements, Split
from tinygrad_ce.teach.watch.track import Track

from .curves import curve_of, finite
from .points import MAX_DRAWN, accuracy_of, keys_of, lowest


class HeldOut:
    def __init__(self, track: Track) -> None:
        self.track = track
        self.data: dict[Split, tuple[Array, Array]] = {}  # the points and targets of a whole round

    def frame(
        self, own: Measurements | None, classifier: RecordedClassifier | None
    ) -> dict[str, object] | None:
        splits = [x for x in own.splits.values() if x.serial is None] if own else []
        if not own or not splits:
            return None
        split = max(splits, key=lambda x: len(x.steps))
        steps = self.track.steps  # an evaluation follows the update of the pass before it
        curve = [[bisect.bisect(steps, split.steps[i]), x] for i, x in curve_of(split.losses)]
        test = {"loss": finite(split.losses[-1]), "curve": curve}
        # A model that changes its input before the first op has other points than it was given.
        given = own.late[-1].data
        if classifier and given is not None and np.array_equal(given, classifier.points.value):
            self._keep(split)
        if classifier is None or split not in self.data:
            return test | {"points": [], "labels": [], "accuracy": split.tally().accuracy}
        points, targets = self.data[split]
        labels = classifier.labels_of(targets)
        drawn = lowest(keys_of(points, labels), MAX_DRAWN)
        return test | {
            "points": points[drawn].astype(float).round(6).tolist(),
            "labels": labels[drawn].tolist(),
            "accuracy": accuracy_of(classifier, points, labels),
        }

    def _keep(self, split: Split) -> None:
        """The split forgets its batches when it counts them."""
        batches = [x for x in split.latest if x.data is not None and x.data.shape == (x.rows, 2)]
        if sum(x.rows for x in batches) == split.rows:
            points = np.concatenate([x.data for x in batches])
            targets = np.concatenate([target_rows(x.args[0], x.args[1]) for x in batches])
            if np.isfinite(points).all():
                self.data[split] = points, targets
