"""The decision boundary of a model with two input features, from the graph of one step.

The recorded ops are run again on new points. The model is never called, so nothing in it changes.
"""

import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from ... import ops
from ...engine.tools import Array, Node, Value, replay, run_forward, saved
from ...ops.normalization import batch_axes, batch_norm_eval
from ...ops.softmax import softmax
from ...tensor import Tensor
from ..graph.collecting import Term, unnamed_terms
from ..render.charts import Scale
from .samples import tensor_of

MAX_CLASSES = 8
_STATISTICS = {"mean", "var", "std"}


@dataclass(eq=False)
class RecordedClassifier:
    """The part of a graph that leads from a batch of points to their scores."""

    points: Term
    path: list[Term]  # the ops that depend on the points. The last gives the scores.
    loss: str  # the name of the op
    targets: Array  # one row for each point
    terms: list[Term]  # the whole graph
    statistics: set[Term]  # the means and variances over the batch that the scores use

    @property
    def labels(self) -> Array:
        return self.labels_of(self.targets)

    def labels_of(self, targets: Array) -> Array:
        if targets.shape[1] > 1:
            return np.asarray(targets.argmax(1))
        return (targets[:, 0] > self._threshold).astype(int)

    @property
    def _threshold(self) -> float:
        return 0 if self.targets.min() < 0 else 0.5  # the targets are −1 and 1, or 0 and 1

    def probabilities(self, points: Array) -> Array:
        """One row for each point, and one column for each class."""
        scores = self.scores(points).reshape(len(points), -1).astype(np.float64)
        if self.loss in ("cross_entropy", "nll_loss"):
            return np.asarray(softmax.forward(scores, axis=(1,)))
        if self.loss == "binary_cross_entropy_with_logits":
            scores = np.exp(-np.logaddexp(0, -scores))
        elif self._threshold == 0:
            scores = (scores + 1) / 2
        return scores if scores.shape[1] > 1 else np.hstack([1 - scores, scores])

    def scores(self, points: Array) -> Array:
        return self.values_at(points, self.path[-1:])[0]

    def values_at(self, points: Array, terms: list[Term]) -> list[Array]:
        """What some terms of the path are for new points."""
        copies = self._replayed(self.path, {self.points: points})
        return [copies[term.node].out for term in terms if term.node]

    def loss_at(self, point: Array, target: Array) -> Tensor:
        """The loss of one point with its row of targets, as a graph that `explain` can walk."""
        targets = next(term for term in self.terms if term.is_loss).sources[1]
        given = {targets: target.reshape(1, *targets.value.shape[1:]), self.points: point[None]}
        if any(term not in given and _is_batch(term, len(self.targets)) for term in self.terms):
            raise ValueError("This loss uses other data for each point besides its target.")
        return _last(self._replayed(_computed_from(given, self.terms, self.statistics), given))

    def _replayed(self, path: list[Term], given: dict[Term, Array]) -> dict[Node, Node]:
        """The ops of `path` for new points. Dropout is off, and batch statistics are constants."""
        for source in (source for term in path for source in term.sources.values()):
            if _is_dropout_mask(source):
                given[source] = np.ones_like(source.value[:1])
            elif source in self.statistics:
                given[source] = source.value
        rows = len(self.targets), len(given[self.points])
        return _replayed(path, given, functools.partial(_run_on_new_rows, *rows))


def at_current_weights(loss: Tensor) -> Tensor:
    """The same loss of the same batch, with the values that its weights have now."""
    terms = unnamed_terms(loss, "watch")
    weights = {x: tensor_of(x.node) for x in terms if x.node and x.kind == "parameter"}
    now = {x: saved(w) for x, w in weights.items() if w is not None and w.shape == x.value.shape}
    return _last(_replayed(terms, now, _run_built_in))


def _replayed(
    terms: list[Term], given: dict[Term, Array], run: Callable[[Node, Node], Array]
) -> dict[Node, Node]:
    """The nodes of `terms`, computed again with other values for some terms."""
    nodes, values = [term.node for term in terms if term.node and term.op], {}
    for term, value in given.items():
        key = term.node if term.node and not term.encoding else id(term.value)
        values[key] = value.astype(term.value.dtype)
    return replay(nodes, values, run)


def _last(copies: dict[Node, Node]) -> Tensor:
    *_, last = copies.values()
    return Value.wrap(last.out, last)


def _is_built_in(node: Node) -> bool:
    return node.op is not None and node.op.forward.__module__.startswith(f"{ops.__name__}.")


def _run_built_in(node: Node, recorded: Node) -> Array:
    """A user's own op is never run again, since it may draw random numbers or change something."""
    if node.op and not _is_built_in(node):
        raise ValueError(f"The op {node.op.name} is not built in, so it cannot be run again.")
    return run_forward(node)


def _run_on_new_rows(old_rows: int, rows: int, node: Node, recorded: Node) -> Array:
    """Run an op that was recorded for another batch. BatchNorm keeps that batch's statistics."""
    name, options = node.op and node.op.name, dict(node.options)
    if name == "batch_norm":
        x, axes = recorded.args[0], batch_axes(recorded.args[0].ndim)
        statistics = [np.array(f(x, axes, np.float64), x.dtype) for f in (np.mean, np.var)]
        node.op, options = batch_norm_eval, {"eps": options["eps"]}
        node.args, node.inputs = [*node.args, *statistics], [*node.inputs, None, None]
    elif name == "reshape" and recorded.out.shape[:1] == (old_rows,):
        options["shape"] = rows, *recorded.out.shape[1:]
    elif "N" in options:  # with class weights, a mean divides by their sum
        options["N"] = rows if options["N"] == old_rows else float(np.sum(node.args[1]))
    node.options = options
    return _run_built_in(node, recorded)


def _computed_from(starts: Collection[Term], terms: list[Term], constants: set[Term]) -> list[Term]:
    """The terms that depend on `starts`, other than through one of the `constants`."""
    reached = set(starts)
    for term in terms:
        if term not in constants and not reached.isdisjoint(term.sources.values()):
            reached.add(term)
    return [term for term in terms if term in reached and term not in starts]


def grid_around(points: Array, size: int, margin: float = 0.08) -> tuple[Scale, Scale, Array]:
    """The axes of a picture of the points, and its cells' centres, row by row from the top."""
    ends = [Scale.around(column) for column in points.T]
    x, y = (Scale(s.low - gap, s.high + gap) for s in ends for gap in [margin * (s.high - s.low)])
    centres = (np.arange(size) + 0.5) / size
    axes = x.low + centres * (x.high - x.low), y.high - centres * (y.high - y.low)
    return x, y, np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)


def recorded_classifier(loss: Tensor) -> RecordedClassifier | None:
    """None unless the graph classifies points of the plane, each one on its own."""
    terms = unnamed_terms(loss, "watch")
    losses = [term for term in terms if term.is_loss]
    if len(losses) != 1 or 1 not in losses[0].sources:
        return None
    scores, targets = losses[0].sources[0], losses[0].sources[1].value
    if scores.value.ndim not in (1, 2) or not scores.value.size:
        return None
    rows, needed = len(scores.value), {scores}
    for term in reversed(terms):
        if term in needed:
            needed.update(term.sources.values())
    inputs = [term for term in terms if term in needed and _is_batch(term, rows)]
    if len(inputs) != 1 or inputs[0].value.shape != (rows, 2):  # new points have no other data
        return None
    statistics = set(filter(_is_batch_statistic, needed))
    steps = [term for term in _computed_from(inputs, terms, statistics) if term in needed]
    if scores not in steps or not all(_keeps_rows(term, rows) for term in steps):
        return None
    targets = target_rows(scores.value, targets)
    found = RecordedClassifier(inputs[0], steps, losses[0].op, targets, terms, statistics)
    return found if _has_classes(found) and _is_row_by_row(found) else None


def target_rows(scores: Array, targets: Array) -> Array:
    """One row for each point, also if the targets are class numbers."""
    if targets.size == len(scores) < scores.size:
        targets = targets.reshape(-1, 1) == np.arange(scores.shape[1])
    return targets.reshape(len(scores), -1).astype(np.float64)


def _is_batch(term: Term, rows: int) -> bool:
    """Whether it is data with a row for each example, and not a frozen weight."""
    if term.kind != "input" or _is_dropout_mask(term) or term.value.shape[:1] != (rows,):
        return False
    return any(
        user.value.ndim == term.value.ndim
        if user.op not in ("linear", "matmul")
        else user.sources[0] is term
        for user in term.users
    )


def _is_dropout_mask(term: Term) -> bool:
    is_named = term.kind == "input" and term.node is not None and term.node.name == "mask"
    return is_named and all(user.op == "mul" for user in term.users)


def _is_batch_statistic(term: Term) -> bool:
    return term.op in _STATISTICS and term.node is not None and 0 in term.node.options["axis"]


def _keeps_rows(term: Term, rows: int) -> bool:
    return term.node is not None and _is_built_in(term.node) and term.value.shape[:1] == (rows,)


def _has_classes(found: RecordedClassifier) -> bool:
    targets = found.targets
    if targets.shape[1] > MAX_CLASSES or not np.isfinite(found.points.value).all():
        return False
    if found.loss in ("cross_entropy", "nll_loss"):
        return targets.shape[1] > 1 and bool((targets.max(1) > 0).all())
    values = set(np.unique(targets).tolist())
    if targets.shape[1] > 1:
        return values <= {0, 1} and bool((targets.sum(1) == 1).all())
    return values <= {0, 1} or values <= {-1, 1}


def _is_row_by_row(found: RecordedClassifier) -> bool:
    """Whether a point's scores stay the same among other points. A softmax over the batch fails."""
    some = np.resize(found.points.value, (7, 2)) * np.linspace(0.5, 1.5, 7)[:, None]
    try:
        together, apart = found.scores(some), found.scores(some[:3:-1])
    except (ValueError, IndexError):  # an op needs the size of the recorded batch
        return False
    if (len(together), len(apart)) != (7, 3):
        return False
    tolerance = 1e-4 * np.abs(together).max()
    return bool(np.allclose(together[:3:-1], apart, atol=tolerance))
