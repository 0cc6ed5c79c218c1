"""Judging the answers for one loss, and wording the verdicts."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...engine.tools import Array, Node, Operand, Value, node_of, walk
from ..graph.collecting import Term, seeds_of, terms_of
from ..render.text import plain
from .mistakes import HINTS
from .precision import FLOAT32_EPS, Answer, Rounding, eps_of, largest, read_answer
from .search import Candidate, Search
from .verdict import RIGHT, UNANSWERED, Verdict, is_unanswered


class Marker:
    """Marks the gradients of `tensors`. Call `mark` in backward order."""

    def __init__(self, loss: Value, tensors: Iterable[Value], caller: str) -> None:
        self.caller = caller
        terms = terms_of(loss, caller)
        self.terms, self.seeds = {term.node: term for term in terms}, seeds_of(loss, terms)
        self.copies = {node.serial: node for node in self.terms if node and node.op}
        nodes = {self.node_of(tensor) for tensor in tensors}
        self.truths: dict[Node, Array] = {}
        self.eps = 0.0  # the precision of the least precise float in the backward pass
        for step in walk(self.seeds, towards=nodes):
            self.eps = max(self.eps, eps_of(step.upstream))
            if step.node in nodes:
                self.truths[step.node] = np.asarray(step.upstream, np.float64)
        self.earlier: dict[Node, Array] = {}  # the student's gradients, which later answers use
        self.wrong: set[Node] = set()
        self.growth = 1.0  # a gradient that is too large makes later rounding errors larger too
        self.spreads: dict[tuple[float, int | None, bool], dict[Node, Array]] = {}

    def node_of(self, tensor: Value) -> Node:
        node = node_of(tensor) if isinstance(tensor, Value) else None
        if node and node.op:  # the terms may be those of an unrolled copy
            node = self.copies.get(node.serial)
        if node is None or node not in self.terms or not node.requires_grad:
            raise ValueError(
                f"{self.caller} got {tensor!r:.60}, which is not in the graph of this loss. Pass "
                "the same tensor that the loss was computed from, made with requires_grad=True."
            )
        return node

    def mark(self, node: Node, given: Operand, reveal: bool) -> Verdict:
        if is_unanswered(given):
            return UNANSWERED
        answer, truth = read_answer(given, self.caller), self.truths[node]
        shape = answer.values.shape
        if answer.values.squeeze().shape == truth.squeeze().shape:
            answer = replace(answer, values=answer.values.reshape(truth.shape))
        with np.errstate(all="ignore"):
            mistake, message, places = self._judge(node, answer)
        fits = answer.values.shape == truth.shape
        name = self.terms[node].name
        if mistake is None:
            self.earlier[node] = truth
            remark = f"Right. Your answer has shape {shape}, and {name} has shape {truth.shape}."
            return RIGHT if shape == truth.shape else Verdict(True, None, remark)
        if fits:
            self.earlier[node] = answer.values
            self.wrong.add(node)
            if largest(truth) > largest(self._float_error(node, answer)):
                self.growth = max(self.growth, largest(answer.values) / largest(truth))
        else:
            shapes = f"The answer has shape {shape}, but {name} has shape {truth.shape}."
            message = f"{shapes} {message}" if places else shapes
        if reveal:
            message += (
                f" The right answer is {np.array2string(truth, precision=4, separator=', ')}."
            )
        sources = [term.source for term in places if term.op and term.source]
        lines = dict.fromkeys(f"\n  {plain(line.label)}: {plain(line.text)}" for line in sources)
        return Verdict(False, mistake, message + "".join(lines))

    def _judge(self, node: Node, answer: Answer) -> tuple[str | None, str, list[Term]]:
        """The name of the mistake or None, the hint, and the tensors that the hint speaks of."""
        given, truth = answer.values, self.truths[node]
        eps = max(self.eps, answer.eps)
        is_typed_whole = answer.decimals == 0 and answer.eps < 1e-9
        is_exact = is_typed_whole and np.all(truth == truth.round()) and largest(truth) < 1 / eps
        if _within(given, truth, 0 if is_exact else 8 * eps * np.abs(truth)):
            return None, "", []
        noise = 0 * truth if is_exact else self._float_error(node, answer)
        if _within(given, truth, noise):
            return None, "", []
        slack = noise if is_exact else noise + self._hand_error(node, answer)
        if eps < FLOAT32_EPS and not is_exact:
            slack = slack + self._constant_error(node)
        gap, is_near = _gap(given, truth), _within(given, truth, slack)
        unit = 0 if answer.decimals is None else 10.0 ** -max(answer.decimals, 2)
        if is_near and (answer.decimals or 0) > 2 and _within(given, truth, noise + unit / 2):
            return None, "", []
        search = Search(self.terms, self.seeds, node, self.earlier)

        def explains(wrong: Array) -> bool:
            if is_near:  # rounding can explain the answer too, so a mistake must do much better
                return _gap(given, wrong) < gap / (3 if gap > 2 * unit else 50)
            scale = max(self.growth, min(largest(wrong) / (largest(truth) or np.inf), 100))
            rounding = min(unit, 0.1 * largest(wrong)) if answer.decimals else 0
            allowed = largest(slack) * scale + 256 * eps * largest(wrong) + rounding
            return _within(given, wrong, allowed) and _gap(given, wrong) < gap / 2

        causes = [self.terms[step.node].name for step, _ in search.steps if step.node in self.wrong]
        if causes and explains(search.expected):
            cause = " and ".join(causes)
            return "follows", f"This step is right, but it uses the wrong gradient of {cause}.", []
        tie = unit + min(1e-5, 256 * eps) * largest(given)
        for candidates in (search.candidates(), search.guesses()):
            if found := _best([c for c in candidates if explains(c[2])], given, tie):
                return _named(found)
        if is_near:
            return None, "", []
        if answer.decimals == 1 and _within(given, truth, 0.0501):
            return "unknown", "The answer is rounded too far to judge. Give three decimals.", []
        if _within(given, truth, 0.01 * largest(truth)) and np.all(given * truth >= 0):
            return "unknown", _CLOSE, []
        users = list(dict.fromkeys(self.terms[node].users))[:3]
        hint = "No single common mistake gives this answer."
        ratio = (
            float(np.vdot(given, truth) / np.vdot(truth, truth))
            if given.shape == truth.shape
            else 0
        )
        if truth.size > 1 and ratio > 0 and _within(given, ratio * truth, ratio * slack):
            hint = f"The answer is {ratio:.3g} times the gradient. Check what you divide by."
        if users:
            route = " and ".join(user.title for user in users)
            hint += f" Work back to {self.terms[node].name} through {route}, one op at a time."
        return "unknown", hint, users if given.shape == truth.shape else []

    def _float_error(self, node: Node, answer: Answer) -> Array:
        eps = max(self.eps, answer.eps)
        margin = 32 if eps < 1e-6 else 4  # float16 has few digits to spare
        return margin * (self._spread(node, eps, None) + eps * largest(self.truths[node]))

    def _constant_error(self, node: Node) -> Array:
        """What a float32 constant, such as `tg.ones(N, 3) / N`, does to a float64 answer."""
        spread = self._spread(node, FLOAT32_EPS, None, only_factors=True)
        return np.asarray(3 * spread + FLOAT32_EPS * np.abs(self.truths[node]))

    def _hand_error(self, node: Node, answer: Answer) -> Array | float:
        if answer.decimals is None:
            return 0
        unit, size = 10.0**-answer.decimals, largest(self.truths[node])
        # 2 and 0.5 are more often short for 2.000 and 0.500 than the result of such rough work.
        working = answer.decimals if answer.decimals > 1 else 3
        error = 0.501 * unit + 5 * self._spread(node, self.eps, working)
        limits = {0: 0.005 * size, 1: 0.05 * size}
        # The spread has no bound near a division by 0, but it must not make every answer right.
        limit = limits.get(answer.decimals, max(0.1 * size, min(25 * unit, 0.5 * size), unit))
        return np.asarray(np.minimum(error, limit))

    def _spread(
        self, node: Node, eps: float, decimals: int | None, only_factors: bool = False
    ) -> Array:
        kind = eps, decimals, only_factors
        if kind not in self.spreads:
            with np.errstate(all="ignore"):
                self.spreads[kind] = Rounding(*kind).spread(self.seeds, self.truths)
        return self.spreads[kind][node]


SEVERAL = "More than one mistake gives this answer. "
_CLOSE = (
    "The answer is close, but the difference is more than rounding at its precision. Look for a "
    "small missing term. If you worked with rounded numbers, round the answer in the same way."
)


def _best(found: list[Candidate], given: Array, tie: float) -> list[Candidate]:
    """The candidates that fit about as well as the best one."""
    best = min((_gap(given, wrong) for _, _, wrong in found), default=0)
    found = [c for c in found if _gap(given, c[2]) <= 3 * best + tie]
    # Leaving out an upstream gradient of −1 or 1/N is better named as a wrong sign or a lost 1/N.
    return [c for c in found if c[0] != "missing-upstream"] or found


def _named(found: list[Candidate]) -> tuple[str, str, list[Term]]:
    """A mistake is named only if no other kind of mistake gives the same answer."""
    places: dict[str, list[Term]] = {}
    for mistake, term, _ in found:
        if term not in places.setdefault(mistake, []) and len(places[mistake]) < 3:
            places[mistake].append(term)
    hints = [HINTS[m].format(" or ".join(t.title for t in terms)) for m, terms in places.items()]
    terms = [term for group in places.values() for term in group]
    if len(hints) == 1:
        return found[0][0], hints[0], terms
    return "unknown", SEVERAL + " Or: ".join(hints), terms


def _within(given: Array, expected: Array, error: Array | float) -> bool:
    if given.shape != expected.shape:
        return False
    is_same = (given == expected) | (np.isnan(given) & np.isnan(expected))
    return bool(np.all(is_same | (np.isfinite(expected) & (np.abs(given - expected) <= error))))


def _gap(a: Array, b: Array) -> float:
    if a.shape != b.shape:
        return np.inf
    return float(np.where(a == b, 0, np.nan_to_num(np.abs(a - b), nan=np.inf)).max(initial=0))
