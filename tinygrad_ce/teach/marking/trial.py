"""One try of a student's gradient: for one input, at one point, with one upstream gradient."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...autograd import enable_grad, grad
from ...creation import tensor
from ...engine.tools import Array, snapshot
from ...tensor import Tensor
from . import evidence, mistakes
from .checks import check_gradient
from .differences import Differences
from .epsilons import WithoutEpsilon
from .homework import BadAnswerError, Homework, Place, Values
from .marker import SEVERAL
from .nearby import is_label
from .numpy_graph import graph_of
from .verdict import RIGHT, Verdict

MAX_PARTIALS = 200  # a larger input is not differenced one element at a time
OUR_SUM = "Σ g·out"  # the name of the loss that we add, which is not the student's to get wrong


class Trial:
    def __init__(self, work: Homework, values: Values, place: Place, g: Array, seed: int) -> None:
        self.work, self.values, self.place, self.g, self.seed = work, values, place, g, seed
        self.x, self.name = np.asarray(values[place]), f"The gradient for {work.name_of(place)}"
        self.slopes = self._differences(values, g, seed)

    def mark(self, answer: Any, reveal: bool) -> Verdict:
        try:
            given, shape = np.asarray(snapshot(answer), np.float64), self.x.shape
        except (TypeError, ValueError):
            return Verdict(False, "unknown", f"{self.name} must be numbers, not {answer!r:.60}.")
        line = evidence.line_of(self.work.forward)
        if given.squeeze().shape != self.x.squeeze().shape:
            shapes = f"has shape {given.shape}, but it must have the input's shape, {shape}."
            mistake = evidence.wrong_shape(given, self.x)
            return Verdict(False, mistake, f"{self.name} {shapes}{line}")
        if self.slopes.refutes(given.reshape(shape)) and not self._is_right_without_epsilon():
            return self._explained(given.reshape(shape), line, reveal)
        if given.shape == shape:
            return RIGHT
        remark = f"{self.name} has shape {given.shape}. Reshape it to {shape} before you use it."
        return Verdict(True, None, f"{RIGHT.message} {remark}")

    def _differences(self, values: Values, g: Array, seed: int) -> Differences:
        def function(x: Array) -> Array:
            moved = np.asarray(x).view(type(values[self.place]))
            return self.work.output({**values, self.place: moved})

        return Differences(function, self.x, g, np.random.default_rng(seed))

    def _is_right_without_epsilon(self) -> bool:
        values = {place: x.view(WithoutEpsilon) for place, x in self.values.items()}
        try:
            if not np.isfinite(self.work.output(values)).all():
                # If only large inputs need the epsilon, the trials on small ones decide.
                small = {p: x if is_label(x) else x / 100 for p, x in values.items()}
                return bool(np.isfinite(self.work.output(small)).all())
            answer = snapshot(self.work.answers(values, self.g)[self.place])
            slopes = self._differences(values, self.g, self.seed)
            return not slopes.refutes(np.asarray(answer).reshape(self.x.shape))
        except (BadAnswerError, TypeError, ValueError):  # it needs plain arrays
            return False

    def _explained(self, given: Array, line: str, reveal: bool) -> Verdict:
        mistake = next(self._whole_mistakes(given), "unknown")
        hint, truth = evidence.HINTS[mistake], None
        if graph := self._graph():
            loss, leaf, truth = graph
            inner = check_gradient(loss, leaf, given)
            is_found = inner.mistake in mistakes.HINTS or inner.message.startswith(SEVERAL)
            is_theirs = is_found and OUR_SUM not in inner.message
            if is_theirs and mistake in ("unknown", inner.mistake):
                text, newline, lines = inner.message.partition("\n")
                if mistake == "unknown":
                    mistake, hint = str(inner.mistake), f"is wrong. {text}"
                own = [row for row in lines.splitlines() if "(out * tensor(self.g))" not in row]
                line = newline + "\n".join(own) if own else line
        elif self.x.size <= MAX_PARTIALS:
            truth = np.reshape([self.slopes.partial(i) for i in range(self.x.size)], self.x.shape)
        if truth is None:
            index = self.slopes.wrong_element(given)
            where = [int(i) for i in np.unravel_index(index, self.x.shape)]
            found, right = (
                f"One element that is off is {where}.",
                np.array(self.slopes.partial(index)),
            )
        else:
            found, right = evidence.pattern(given, truth), truth
        if reveal:
            shown = [(self.work.name_of(place), x) for place, x in self.values.items()]
            shown += [("g", self.g), ("your answer", given), ("the right answer", right)]
            found += "".join(f"\n{name} = {np.array2string(x, precision=4)}" for name, x in shown)
        return Verdict(False, mistake, f"{self.name} {hint} {found}{line}")

    def _whole_mistakes(self, given: Array) -> Iterator[str]:
        """Mistakes in the answer as a whole. Two directions must agree, so none fits by luck."""
        x, g, other = self.x, self.g, self._differences(self.values, self.g, self.seed + 100)
        if not (np.isfinite(given).all() and given.any()):
            return
        local = self._differences(self.values, np.ones_like(g), self.seed)
        if self.work.takes_g and not local.refutes(given):
            yield "missing-upstream"
        counts = {max(g.size / x.size, x.size / g.size), g.size, *x.shape[:1], *g.shape[:1]}
        fixes = [("sign", -given), ("factor-2", given * 2), ("factor-2", given / 2)]
        fixes += [
            ("batch-mean", given * n**p) for n in counts for p in (1, -1) if n > 2 and not n % 1
        ]
        if x.ndim == 2 and x.shape == x.T.shape:
            fixes.append(("transposed", given.T))
        for mistake, fixed in fixes:
            if not (self.slopes.refutes(fixed) or other.refutes(fixed)):
                yield mistake
        if np.array_equal(given, g):
            yield "skipped-op"

    def _graph(self) -> tuple[Tensor, Tensor, Array] | None:
        """A loss, the input's leaf and its gradient, if finite differences confirm it."""
        places = list(self.values)

        def forward(*arrays: Any) -> Any:
            return self.work.run(dict(zip(places, arrays, strict=True)))

        with enable_grad(), contextlib.suppress(RuntimeError, TypeError, ValueError):
            if self.work.has_tensors:
                leaves = [tensor(self.values[p], name=self.work.name_of(p)) for p in places]
                leaves[places.index(self.place)].requires_grad_()
                traced: tuple[Tensor, list[Tensor]] | None = forward(*leaves), leaves
            else:
                traced = graph_of(forward, list(self.values.values()))
            if traced:
                out, leaf = traced[0], traced[1][places.index(self.place)]
                loss = out
                if self.work.takes_g or out.ndim:
                    loss = (out * tensor(self.g)).sum().named(OUR_SUM)
                truth = snapshot(grad(loss, leaf, retain_graph=True)[0])
                if not self.slopes.refutes(truth):
                    return loss, leaf, truth
        return None
