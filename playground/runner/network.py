"""A chain of dense layers, read from a recorded graph: its weights, and each unit's output."""

from typing import Any, NamedTuple

import numpy as np

from tinygrad_ce.engine import Array
from tinygrad_ce.teach.graph.collecting import Term
from tinygrad_ce.teach.watch.boundary import RecordedClassifier

SIZE, MAX_UNITS, MAX_LAYERS = 20, 8, 8


class Dense(NamedTuple):
    product: Term
    output: Term  # after the activation

    def by_unit(self, matrix: Array) -> Array:
        return matrix if self.product.op == "linear" else matrix.T

    @property
    def bias(self) -> Array:
        added = [x for x in self.product.users if x.op == "add"][:1]
        terms = [x for add in added for x in add.sources.values() if x is not self.product]
        term = self.product.sources.get(2) or next(iter(terms), None)
        units = self.product.value.shape[1]
        return np.resize(term.value if term and term.value.size in (1, units) else 0.0, units)


def dense_layers(classifier: RecordedClassifier) -> list[Dense]:
    """Empty unless each layer reads only the layer before it, and the first reads the points."""
    products, behind = [classifier.points], {classifier.points: classifier.points}
    for term in classifier.path:
        sources = {behind[x] for x in term.sources.values() if x in behind}
        if sources != {products[-1]}:
            return []
        if term.op in ("linear", "matmul"):
            data, weight = term.sources[0], term.sources[1]
            is_fed = data is classifier.points or len(products) > 1
            if not is_fed or weight in behind or (data.value.ndim, weight.value.ndim) != (2, 2):
                return []
            products.append(term)
        behind[term] = products[-1]
    outputs = [*(x.sources[0] for x in products[2:]), classifier.path[-1]]
    layers = list(map(Dense, products[1:], outputs))
    fits = all(x.product.value.size == x.output.value.size for x in layers)
    return layers if fits and len(layers) <= MAX_LAYERS else []


def _listed(array: Array) -> Any:
    return np.where(np.isfinite(array), array.astype(object), np.array(None)).tolist()


def network_of(
    now: RecordedClassifier, trained: RecordedClassifier, names: list[str], grid: Array
) -> dict[str, object] | None:
    """`trained` is the graph of the last backward pass, and `names` are those of its parameters."""
    layers, before = dense_layers(now), dense_layers(trained)
    if not layers:
        return None
    named = dict(zip((x for x in trained.terms if x.kind == "parameter"), names, strict=False))
    outputs = now.values_at(grid, [layer.output for layer in layers])
    shown: list[dict[str, object]] = []
    for layer, old, output in zip(layers, before, outputs, strict=True):
        leaf = weight = old.product.sources[1]
        while leaf.op:  # as in x @ W.T
            leaf = next(iter(leaf.sources.values()))
        grad = np.zeros_like(weight.value) if weight.grad is None else weight.grad
        weights = layer.by_unit(layer.product.sources[1].value)
        maps = np.nan_to_num(output.reshape(len(grid), -1).T[:MAX_UNITS])
        maps = maps / np.maximum(np.abs(maps).max(1, keepdims=True), 1)
        shown.append(
            {
                "name": named.get(leaf, f"layer {len(shown) + 1}").removesuffix(".weight"),
                "weights": _listed(weights[:MAX_UNITS, :MAX_UNITS]),
                "bias": _listed(layer.bias[:MAX_UNITS]),
                "grads": _listed(layer.by_unit(grad)[:MAX_UNITS, :MAX_UNITS]),
                "maps": (127 * maps).round().astype(int).tolist(),
                "hidden": max(len(weights) - MAX_UNITS, 0),
            }
        )
    return {"size": SIZE, "layers": shown}
