"""Sorts the losses and predictions of a run into those that trained it and those that tested it."""

import array
import collections
import sys
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import numpy as np

from ...engine.tools import Array, Op, Position, array_of, caller_position, mode, node_of, saved
from ...nn import Module, MSELoss
from ...tensor import Tensor
from .samples import Totals
from .tally import Batch, Moments, Tally
from .track import Line, Track, line_at

MAX_PENDING = 64  # losses that wait to see whether a backward pass uses them
MAX_SPLITS = 16
MAX_KNOWN = 60_000  # examples of the training data that are recognised
LATE_STEPS, LATE_NUMBERS = 32, 1_000_000
_SPLIT_NAMES = {"train", "training", "val", "valid", "validation", "dev", "test"}
_MIXER = np.sqrt(np.arange(2, 258))


@dataclass(eq=False)
class Split:
    """The evaluations from one place in the code. A round is those between two backward passes."""

    position: Position
    steps: "array.array[int]" = field(default_factory=lambda: array.array("q"))
    losses: "array.array[float]" = field(default_factory=lambda: array.array("d"))
    rows: int = 0  # this and the rest are of the latest round
    serial: int | None = None
    latest: list[Batch] = field(default_factory=list)  # not yet in the tally
    inputs: Moments = field(default_factory=Moments)
    _tally: Tally = field(default_factory=Tally)

    def add(self, batch: Batch, step: int) -> None:
        if not self.steps or self.steps[-1] != step:
            self.steps.append(step)
            self.losses.append(0)
            self.rows, self.latest, self._tally, self.inputs = 0, [], Tally(), Moments()
        loss = batch.value.mean() if batch.value.ndim else batch.value
        self.rows += batch.rows
        self.losses[-1] += (float(loss) - self.losses[-1]) * batch.rows / self.rows
        self.serial = batch.serial
        self.latest.append(batch)
        if len(self.latest) == MAX_PENDING or self.rows * batch.args[0][:1].size > LATE_NUMBERS:
            self.tally()

    def tally(self) -> Tally:
        """Only the last round is shown, so most rounds are never counted."""
        for batch in self.latest:
            self._tally.add(batch.parts(), batch.data)
            self.inputs.add(batch.data)
        self.latest = []
        return self._tally


class Measurements:
    """What is known of one track's data."""

    def __init__(self) -> None:
        self.late: collections.deque[Batch] = collections.deque()  # the last that were trained on
        self.inputs = Moments()
        self.splits: dict[object, Split] = {}
        self.predictions: dict[Line, tuple[Position, Moments]] = {}  # calls with no graph
        self.model: Module | None = None
        self.optimizer: tuple[str, float] | None = None  # its name and its first rate
        self._known: set[float] = set()
        self._repeats = 0  # the batches in a row that had no new example

    def add_training(self, batch: Batch) -> None:
        if not self.late:
            size = batch.args[0].size + (0 if batch.data is None else batch.data.size)
            self.late = collections.deque(maxlen=min(LATE_NUMBERS // (size + 1) + 1, LATE_STEPS))
        self.late.append(batch)
        if self._repeats < 8 and (before := len(self._known)) < MAX_KNOWN:
            self._known.update(_fingerprints(batch))
            self._repeats = self._repeats + 1 if len(self._known) == before else 0

    def add_evaluation(self, batch: Batch, step: int) -> None:
        if not self.late or batch.name != self.late[-1].name or not batch.args[0].size:
            return  # another loss cannot be compared with that of training
        names = _SPLIT_NAMES.intersection(batch.site)
        is_training = {x.startswith("train") for x in names}
        if len(is_training) != 1:
            is_training = {self._known.issuperset(_fingerprints(batch))}
        if is_training == {True}:
            return
        # Put a sum on the scale of the training loss, which may be a mean or a sum of other rows.
        batch.value = batch.value / _terms(batch) * max(map(_terms, self.late))
        site = tuple(line_at(x) if isinstance(x, tuple) else x for x in batch.site)
        if site not in self.splits and len(self.splits) == MAX_SPLITS:
            del self.splits[min(self.splits, key=lambda x: len(self.splits[x].steps))]
        if site not in self.splits:
            self.splits[site] = Split(batch.site[0])
        self.splits[site].add(batch, step)

    @property
    def validation(self) -> Split | None:
        """The split that was evaluated most often, and of several the latest and hardest."""
        splits = self.splits.values()
        return max(splits, key=lambda x: (len(x.steps), x.steps[-1], x.losses[-1]), default=None)


class Sorter:
    def __init__(self) -> None:
        self.of: dict[Track, Measurements] = {}  # the track of the latest pass comes last
        self.latest: Measurements | None = None
        self.pending: list[Batch] = []
        self._call: tuple[Module | None, Array | None] = None, None
        self._is_used = True  # whether a loss or a backward pass came after that call

    def on_call(self, model: Module, arguments: Any) -> None:
        if type(model).__module__ == MSELoss.__module__:
            return
        x = arguments[0] if arguments else None
        if not isinstance(x, Tensor) or not array_of(x).ndim:
            self._call = model, None
        elif (node := node_of(x)) is None or node.op is None:
            self._call = model, saved(x)
            if not (mode.grad_enabled and model.training):
                self._predicted(model, array_of(x))
        elif self._is_used:  # otherwise it goes on from the call before, as a head does
            self._call = model, None
        self._is_used = False

    def _predicted(self, model: Module, data: Array) -> None:
        own = next((x for x in reversed(self.of.values()) if x.model is model), None)
        if own is not None and len(own.predictions) < MAX_SPLITS:
            position = caller_position()
            _, inputs = own.predictions.setdefault(line_at(position), (position, Moments()))
            if inputs.rows < 1000:
                inputs.add(data)

    def on_loss(self, op: Op | str, loss: Tensor, args: Any, options: Any) -> None:
        if (node := node_of(loss)) is None:
            serial, site = None, _site(sys._getframe())
        else:
            serial, site = node.serial, node.site[0] if node.site else [caller_position()]
        if node is not None and node.op is op:
            arrays = node.args
        else:
            arrays = [saved(x) if isinstance(x, Tensor) else x for x in args]
        if len(self.pending) == MAX_PENDING:
            self.flush()
        self.pending.append(Batch(op, array_of(loss), arrays, options, serial, site, *self._call))
        self._is_used = True

    def on_backward(self, track: Track, totals: Totals) -> None:
        """Call it before the track counts this pass."""
        own = self.of.get(track) or Measurements()
        pending, trained = self.pending, None
        if len(pending) == 1 and pending[0].serial == next(iter(totals)).serial:
            trained = pending.pop()  # the usual step, which must be quick
        else:
            serials = {node.serial for node in totals}
            trained = next((x for x in pending if x.serial in serials), None)
            self.pending = [x for x in pending if x.serial not in serials]
            self.flush()
            for each in self.of.values():  # a loss may go backward long after it was computed
                each.splits = {k: x for k, x in each.splits.items() if x.serial not in serials}
        own.model, data = (trained.model, trained.data) if trained else self._call
        if trained:
            own.add_training(trained)
        if (steps := len(track.steps)) < 8 or not steps % 64:
            own.inputs.add(data)
        if own is not self.latest:
            self.of.pop(track, None)
            self.of[track] = self.latest = own
        self._is_used = True

    def flush(self) -> None:
        """No backward pass has used the waiting losses, so they are evaluations."""
        for batch in self.pending:
            for track, own in reversed(self.of.items()):
                if batch.model is own.model or batch.model in track.models:
                    own.add_evaluation(batch, track.steps[-1])
                    break
        self.pending = []


def _site(frame: FrameType | None) -> list[Any]:
    """The user's calls, and any word such as "val" in `for split in ["train", "val"]`."""
    site: list[object] = [caller_position()]
    words: set[str] = set()
    while frame is not None:
        site.append((frame.f_code, frame.f_lasti))
        if not words and (frame.f_globals.get("__package__") or "").split(".")[0] != _OURS:
            values = frame.f_locals.values()
            words = {x for x in values if type(x) is str and x in _SPLIT_NAMES}
        frame = None if frame.f_code.co_name == "<module>" else frame.f_back
    return [*site, *sorted(words)]


_OURS = __name__.split(".")[0]


def _terms(batch: Batch) -> float:
    """What the loss would be divided by to make it a mean."""
    if batch.options["reduction"] != "sum":
        return 1
    axes = batch.options.get("axis")
    return int(batch.args[0].size // (batch.args[0].shape[axes[0]] if axes else 1))


@np.errstate(all="ignore")
def _fingerprints(batch: Batch) -> list[float]:
    """A number for each example, or for all the targets if no module was given the inputs."""
    data = np.reshape(batch.args[1], (1, -1)) if batch.data is None else batch.data
    if not data.size:
        return []
    rows = data.reshape(len(data), -1)
    rows = np.ascontiguousarray(rows[:, :: rows.shape[1] // len(_MIXER) + 1])
    return (rows * _MIXER[: rows.shape[1]]).sum(1).tolist()  # type: ignore[no-any-return]
