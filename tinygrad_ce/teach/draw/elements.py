"""A graph read one number at a time, so that matrices and scalars give the same weighted sums."""

import itertools
import re
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ...engine.tools import Array, Unrepeatable
from ..graph.collecting import Term

MOVES = {"reshape", "transpose", "expand", "index", "gather", "astype", "clone", "cat", "stack"}


def refuse(reason: str, fix: str = "Leave out view= to see the graph's ops.") -> NoReturn:
    raise ValueError(f'view="neurons" draws a small dense network, but {reason}. {fix}')


class Element(NamedTuple):
    """One number of a tensor."""

    term: Term
    at: tuple[int, ...]

    @property
    def value(self) -> float:
        return float(self.term.value[self.at])

    @property
    def grad(self) -> float | None:
        return None if (grad := self.term.grad) is None else float(grad[self.at])


class Sum(NamedTuple):
    links: list[tuple[Element, Element]]  # each source, with its weight
    biases: list[Element]


class Elements:
    """Says what each number of a graph was computed from."""

    def __init__(self, terms: list[Term]) -> None:
        self.arguments = {term: _arguments(term) for term in terms}
        self.sums: dict[Term, bool] = {}  # each tensor of weighted sums, and whether it has a bias
        self._leaves: dict[Term, Term] = {}  # the leaf whose numbers a tensor only rearranges
        self._weights: dict[Term, int] = {}  # which argument of a product is the weight
        self._moves: dict[Term, Array] = {}
        self._elementwise: dict[Term, bool] = {}
        self._behind: dict[Element, set[Element] | None] = {}
        for term in terms:
            self._classify(term)

    def _classify(self, term: Term) -> None:
        parts = self.arguments[term]
        if term.op in MOVES and all(part in self.sums for part in parts):
            self.sums[term] = any(self.sums[part] for part in parts)
        elif term.op in MOVES and (leaf := self._leaf(parts[0])) and all(map(self._leaf, parts)):
            self._leaves[term] = leaf
        elif term.op in ("linear", "matmul", "mul") and (i := self._weight(term)) is not None:
            self._weights[term], self.sums[term] = i, len(parts) > 2
        elif term.op == "sum" and parts[0].op == "mul" and parts[0] in self.sums:
            self.sums[term] = False
        elif term.op == "add" and any(part in self.sums for part in parts):
            biases = sum(self.sums.get(part, not _is_zero(part)) for part in parts)
            if biases <= 1 and all(part in self.sums or self._leaf(part) for part in parts):
                self.sums[term] = bool(biases)

    def _leaf(self, term: Term) -> Term | None:
        return self._leaves.get(term) if term.op else term

    def _weight(self, product: Term) -> int | None:
        """A weight is a leaf. Of two leaves, it is the trained one, or else the one named so."""
        if product.op == "linear":
            return 1 if self._leaf(self.arguments[product][1]) else None
        leaves = [self._leaf(part) for part in self.arguments[product]]
        ranks = [
            (leaf.kind == "parameter", bool(re.match(r"(?i)(.*\.)?w", leaf.name)), leaf.value.ndim)
            if leaf
            else ()
            for leaf in leaves
        ]
        if leaves[0] is leaves[1] or (product.op == "mul" and max(ranks)[:1] != (True,)):
            return None
        if ranks[0] == ranks[1]:
            fix = "Make the input without requires_grad, or start the weight's name with w."
            refuse(f"either factor of {product.name} could be the weight", fix)
        return ranks.index(max(ranks))

    def origin(self, term: Term, at: tuple[int, ...]) -> Element:
        """The number where it was made, before it was broadcast, reshaped or picked out."""
        shape = term.value.shape
        at = tuple(i % size for i, size in zip(at[len(at) - len(shape) :], shape, strict=True))
        if term.op not in MOVES:
            return Element(term, at)
        parts = self.arguments[term]
        starts = np.cumsum([0, *(part.value.size for part in parts)])
        if term not in self._moves:  # the op moves the numbers' places as it moved the numbers
            places = [
                start + np.arange(part.value.size).reshape(part.value.shape)
                for start, part in zip(starts, parts, strict=False)
            ]
            places[1:] = [part.value for part in parts[1:]] if term.op == "gather" else places[1:]
            self._moves[term] = places[0] if term.op == "astype" else _run(term, places)
        place = int(self._moves[term][at])
        i = int(np.searchsorted(starts, place, "right")) - 1
        inner = np.unravel_index(place - starts[i], parts[i].value.shape)
        return self.origin(parts[i], tuple(map(int, inner)))

    def operands(self, element: Element) -> list[Element]:
        """The numbers at the same place in the arguments of an elementwise op."""
        return [self.origin(part, element.at) for part in self.arguments[element.term]]

    def sum_of(self, element: Element) -> Sum:
        term, at = element
        if term not in self.sums:
            return Sum([], [] if _is_zero(term) else [element])
        parts = self.arguments[term]
        if term in self._weights:
            step = 1 if self._weights[term] else -1
            pairs = [[*map(self.origin, parts, places)][::step] for places in _factors(element)]
            biases = [self.origin(bias, at) for bias in parts[2:]]
            return Sum([(source, weight) for source, weight in pairs], biases)
        if term.op == "sum":
            assert term.node is not None
            shape, axes = parts[0].value.shape, term.node.options["axis"]
            kept = [i for axis, i in enumerate(at) if len(at) < len(shape) or axis not in axes]
            spans = [range(n) if axis in axes else [kept.pop(0)] for axis, n in enumerate(shape)]
            addends = [Element(parts[0], place) for place in itertools.product(*spans)]
        else:
            addends = self.operands(element)
        all_links, all_biases = zip(*map(self.sum_of, addends), strict=True)
        return Sum([*itertools.chain(*all_links)], [*itertools.chain(*all_biases)])

    def sums_behind(self, element: Element) -> set[Element] | None:
        """The weighted sums that a number is an elementwise function of. None if it is not."""
        term = element.term
        if term in self.sums:
            return {element}
        if not term.op:  # a constant or a mask, but no input that skips a layer
            is_plain = np.unique(term.value).size == 1 or _is_mask(term)
            is_free = not any(user in self._weights for user in term.users)
            return set() if is_plain and is_free and term.kind == "input" else None
        if term not in self._elementwise:
            self._elementwise[term] = is_elementwise(term)
        if not self._elementwise[term]:
            return None
        if element not in self._behind:
            found = [self.sums_behind(operand) for operand in self.operands(element)]
            self._behind[element] = None if None in found else set().union(*filter(None, found))
        return self._behind[element]

    def curve(self, element: Element, z: Array) -> Array:
        """What an elementwise function of one weighted sum would give for other sums, `z`."""
        if element.term in self.sums:
            return z
        if not element.term.op:
            return np.full_like(z, element.value)
        if any(map(_is_mask, element.term.sources.values())):  # known only for the recorded sum
            return np.full_like(z, np.nan)
        return _run(element.term, [self.curve(operand, z) for operand in self.operands(element)])


def _arguments(term: Term) -> list[Term]:
    """A Python number becomes a term with no name."""
    given = (
        [(i, arg) for i, arg in enumerate(term.node.args) if arg is not None] if term.node else []
    )
    return [term.sources.get(i) or Term(np.asarray(arg), None) for i, arg in given]


def _is_zero(term: Term) -> bool:
    """Whether it is the 0 that Python's `sum` starts from."""
    return term.node is None and term.value.ndim == 0 and not term.value


def _is_mask(term: Term) -> bool:
    """Whether it could be the z > 0 of a hand-written ReLU."""
    selects = bool(term.users) and all(user.op in ("mul", "where") for user in term.users)
    return selects and not term.op and bool(np.isin(term.value, (0, 1)).all())


def _run(term: Term, arrays: list[Any]) -> Array:
    assert term.node is not None
    assert term.node.op is not None
    given = iter(arrays)
    args = [None if arg is None else next(given) for arg in term.node.args]
    with np.errstate(all="ignore"):
        return np.asarray(term.node.op.forward(*args, **term.node.options))


def is_elementwise(term: Term) -> bool:
    """Whether the op gives its last few results again, from their own operands alone."""
    if term.is_loss or (term.node and isinstance(term.node.op, Unrepeatable)):
        return False
    if {"axis", "axes"} & set(term.node.options if term.node else ()) or term.op == "matmul":
        return False
    try:
        columns = [np.broadcast_to(x.value, term.value.shape).flat[-12:] for x in _arguments(term)]
        alone = [
            _run(term, [*map(np.atleast_1d, row)]).item() for row in zip(*columns, strict=True)
        ]
    except (ValueError, IndexError, TypeError):  # it needs the whole shape
        return False
    return np.allclose(alone, term.value.flat[-12:], rtol=1e-3, atol=1e-5, equal_nan=True)


def _factors(product: Element) -> list[tuple[tuple[int, ...], tuple[int, ...]]]:
    """The places of the two factors, for each product that this number adds up."""
    term, at = product
    if term.op == "mul":
        return [(at, at)]
    left, right = term.sources[0].value, term.sources[1].value
    inner = range(left.shape[-1])
    if term.op == "linear":
        return [((*at[:-1], k), (at[-1], k)) for k in inner]
    if right.ndim > 2:
        refuse(f"{term.name} multiplies a stack of matrices")
    rows, column = (at[:-1], at[-1:]) if right.ndim == 2 else (at, ())
    return [((*rows, k), (k, *column)) for k in inner]
