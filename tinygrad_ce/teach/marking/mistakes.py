"""Common mistakes in a gradient derived by hand. Each changes one share of the backward walk."""

import contextlib
from collections.abc import Iterator

import numpy as np

from ...engine.tools import Array, Node, NotRecorded, Step, broadcast_axes, send_back, unbroadcast
from ...ops.activations import softmax
from ..graph.collecting import Term

HINTS = {
    "sign": "The sign is wrong at {}. Check each minus sign and the order of each subtraction.",
    "factor-2": "A factor of 2 is missing or extra at {}. Check each square and each mean.",
    "batch-mean": "A factor of 1/N is missing or extra at {}. A mean divides by N; a sum does not.",
    "off-by-one": "The divisor at {} is off by one. Does the forward pass divide by n or n − 1?",
    "transposed": "A matrix is transposed at {}. Write out the sum for one element, with indices.",
    "unsummed-broadcast": "An input of {} was broadcast. Sum the gradients of all its copies.",
    "missing-path": "The path through {} is missing. Add one term for each use of a tensor.",
    "overwritten": "Only one use counts at {}. Add a term for each use, even of one index.",
    "softmax-diagonal": "At {} you kept only the diagonal, p(1 − p), but each logit changes every "
    "probability.",
    "softmax-factor": "At {} a factor is missing. Subtract the mean, and then multiply by p.",
    "softmax-mean": "At {} the mean is missing or has no weights. Subtract the mean of the "
    "upstream gradient, weighted by p.",
    "softmax-axis": "At {} the sum lies along the wrong axis. Sum along the axis of the softmax, "
    "and keep that axis with keepdim=True.",
    "missing-target": "At {} you used p alone. The gradient of this loss has p − y.",
    "skipped-op": "The local derivative of {} is missing. The chain rule multiplies by it too.",
    "wrong-derivative": "The local derivative of {} is wrong. Derive it again, and check whether "
    "it uses the input or the output.",
    "missing-upstream": "At {} you used the local derivative alone. The chain rule multiplies it "
    "by the upstream gradient.",
}


def wrong_shares(term: Term, step: Step, position: int) -> Iterator[tuple[str, Array]]:
    """Each mistake that is possible here, and the gradient that it would send to this input."""
    node, g = step.node, step.upstream
    share, emitted = step.shares[position], step.emitted[position]
    assert node.op is not None
    source = term.sources[position]
    if term.op in ("sub", "neg", "div", "cos") or term.is_loss:
        yield "sign", -share
    if term.op == "pow" and np.all(node.args[1] < 0):
        yield "sign", -share
    if term.op in ("mse_loss", "sqrt", "var") or (term.op == "pow" and _has_a_two(node.args[1])):
        yield from (("factor-2", share * factor) for factor in (0.5, 2))
    counts = _counts(term, position)
    for n in counts:
        yield "batch-mean", share / n
        if term.op != "sum":  # a sum has no 1/N to forget
            yield "batch-mean", share * n
        yield from (("batch-mean", share * n / classes) for classes in _classes(term, n))
        if n > 2 and term.op in ("mean", "var", "std", "mul", "div"):
            yield from (("off-by-one", share * n / m) for m in (n - 1, n + 1))

    if term.op in ("matmul", "linear") and position < 2:
        args = [a.mT if i == 1 - position and _is_square(a) else a for i, a in enumerate(node.args)]
        if (crossed := node.op.rules[position](g, node.out, *args)).shape == share.shape:
            yield "transposed", crossed
        if _is_square(g) and not np.array_equal(g, g.mT):
            yield "transposed", send_back(step, g.mT).shares[position]
    if axes := broadcast_axes(emitted.shape, share.shape):
        first = emitted[tuple(slice(1 if i in axes else None) for i in range(emitted.ndim))]
        yield "unsummed-broadcast", first.reshape(share.shape)
        if 0 in axes and emitted.size:
            yield "batch-mean", share * (share.size / emitted.size)
    if len(source.users) > 1:
        yield "missing-path", share * 0
    if term.op in ("index", "gather") and position == 0:
        yield "overwritten", _last_use(step)

    for mistake, wrong in _wrong_rules(term, g, position):
        yield mistake, unbroadcast(wrong, share, node)[1]
    # Skipping one of these ops is reported as a wrong sign, a missing 1/N or a missing upstream.
    is_named = counts or term.op in ("neg", "sub", "matmul", "linear", "transpose")
    is_last_factor = term.op == "mul" and source.op and np.all(g == 1)
    if g.shape == emitted.shape and not (is_named or is_last_factor):
        yield "skipped-op", unbroadcast(g, share, node)[1]
    with contextlib.suppress(NotRecorded):
        local = send_back(step, np.ones_like(g)).shares[position]
        # Local derivatives may cancel, as in a normalisation. Then nothing at all is sent.
        is_nothing = np.abs(local).max(initial=0) < 1e-5 * np.abs(share).max(initial=0)
        yield "missing-path" if is_nothing else "missing-upstream", local


def _counts(term: Term, position: int) -> set[int]:
    """The numbers of examples that this op averages over, or that someone may think it does."""
    assert term.node is not None
    source, args = term.sources[position], term.node.args
    counts = set()
    if term.op in ("mul", "div") and _is_total(source):
        if np.size(other := args[1 - position]) == 1 and np.all(other):
            n = abs(float(np.ravel(other)[0])) ** (-1 if term.op == "mul" else 1)
            counts = {round(n)} if 2.5 < n < np.inf and np.isclose(n, round(n)) else set()
    elif term.op in ("cross_entropy", "nll_loss"):
        counts = {len(source.value)} if source.value.ndim > 1 else set()
    elif term.value.size and (term.is_loss or term.op in ("mean", "var", "std")):
        counts = {source.value.size // term.value.size}
    elif term.op == "sum" and source.value.ndim and term.value.size == 1:
        counts = {source.value.size, len(source.value)} - {2}  # a factor of 2 has its own name
    return counts - {0, 1}


def _is_total(term: Term) -> bool:
    """Whether this is a sum over examples, perhaps with a minus sign."""
    while term.op in ("neg", "reshape"):
        term = term.sources[0]
    return term.op == "sum" or term.is_loss


def _sigmoid_slopes(x: Array, out: Array) -> list[Array]:
    return [x * (1 - x), 1 - out, 1 - out**2, out * (1 + out), out]


def _sigmoid_input(term: Term) -> Array | None:
    """The x of a division that spells out 1 / (1 + exp(−x))."""
    below = term.sources.get(1)
    for power in below.sources.values() if below and below.op == "add" else ():
        if power.op == "exp" and np.array_equal(term.value, 1 / (1 + power.value)):
            return -power.sources[0].value
    return None


def _classes(term: Term, rows: int) -> set[int]:
    """The number of classes, if this op averages a classifier's loss over that many rows."""
    has_log = False
    while term.sources and not (has_log and term.value.ndim == 2 and min(term.value.shape) > 1):
        has_log |= term.op in ("log", "log_softmax", "cross_entropy", "nll_loss")
        term = max(
            term.sources.values(), key=lambda source: (source.kind != "input", source.value.size)
        )
    shape = term.value.shape
    return set(shape) - {rows, 1} if has_log and len(shape) == 2 and rows in shape else set()


def without_target(total: Term, share: Array) -> tuple[Term, Array] | None:
    """The logits and their gradient with p for p − y, if `total` is Σ exp of a softmax loss."""
    if total.op != "sum" or (powers := total.sources[0]).op != "exp":
        return None
    logits = powers.sources[0]
    if logits.op == "sub" and 0 in logits.sources and 1 in logits.sources:
        shift = logits.sources[1]
        while shift.op in ("reshape", "index"):
            shift = shift.sources[0]
        logits = logits.sources[0] if shift.op in ("amax", "max") else logits
    later = [total]
    for _ in range(5):  # a log follows within a few ops, such as a division and an index
        later = list({user for term in later for user in term.users})
        if any(term.op == "log" for term in later):
            return logits, share * powers.value
    return None


def kept_by_last_writes(steps: list[Step], position: int) -> dict[Node, Array]:
    """Which elements of each share are left by a loop that has = for +=. The first step wins."""
    kept, written = {}, dict[object, Array]()
    for step in steps:
        is_set = np.ones(step.shares[position].shape, bool)
        if step.node.op and step.node.op.name == "index":
            is_set = send_back(step, np.ones_like(step.upstream)).shares[position] != 0
        before = written.get(source := step.node.inputs[position], np.False_)
        kept[step.node], written[source] = is_set & ~before, is_set | before
    return kept if len(steps) > 2 * len(written) else {}  # one of two uses is a missing path


def _wrong_rules(term: Term, g: Array, position: int) -> Iterator[tuple[str, Array]]:
    """The mistakes that belong to one op's own formula."""
    assert term.node is not None
    args, out, options = term.node.args, term.value, term.node.options
    x = args[position]
    slopes = []
    match term.op, position:
        case "softmax", 0:
            yield "softmax-diagonal", g * out * (1 - out)
            mean = np.sum(out * g, options["axis"], keepdims=True)
            yield "softmax-factor", g - mean
            yield "softmax-mean", out * g
            yield "softmax-mean", out * (g - g.mean(options["axis"], keepdims=True))
            for axis in {0, g.ndim - 1} - set(options["axis"]) if g.ndim > 1 else ():
                yield "softmax-axis", out * (g - np.sum(out * g, axis, keepdims=True))
            if _is_square(g):  # without keepdim, a column of sums is broadcast as a row
                yield "softmax-axis", out * (g - mean.mT)
        case "log_softmax", 0:
            yield "softmax-diagonal", g * (1 - np.exp(out))
        case "cross_entropy", 0 if not g.ndim:
            p = softmax(x, options["axis"][0]).numpy()
            g = g / options["N"] if options["reduction"] == "mean" else g
            yield "softmax-diagonal", -g * args[1] * (1 - p)
            yield "missing-target", g * p
        case "binary_cross_entropy_with_logits", 0:
            g = g / x.size if options.get("reduction") == "mean" else g
            yield "missing-target", g / (1 + np.exp(-x))
        case "tanh", 0:
            slopes = [1 - x**2, 1 - out, 1 + out**2, (1 - out) ** 2, out * (1 - out), out]
            slopes.append(1 - np.tanh(out) ** 2)
        case "sigmoid", 0:
            slopes = _sigmoid_slopes(x, out)
        case "div", 1 if (z := _sigmoid_input(term)) is not None:
            rest = 1 - x  # the slope of the ops between z and here
            yield "skipped-op", g / rest
            slopes = [slope / rest for slope in _sigmoid_slopes(z, out)]
        case "relu", 0:
            slopes = [out, x < 0, g > 0]
        case "maximum", _ if not np.any(args[1 - position]):
            slopes = [out, x < 0, g > 0]
        case "exp", 0:
            slopes = [x, x * out]
        case "log", 0:
            slopes = [x, out, 1 / out]
        case "sqrt", 0:
            slopes = [out / 2, 0.5 / x]
        case "pow", 0:
            n = args[1]
            slopes = [n * out, n * x * out, *([] if _has_a_two(n) else [out / x])]
        case "mul", _:
            slopes = [x]
        case "div", 0:
            slopes = [args[1]]
        case "div", 1:
            slopes = [-out, 1 / x]
    yield from (("wrong-derivative", g * slope) for slope in slopes)


def _last_use(step: Step) -> Array:
    """What `gradient[indices] = g` gives, where an index that repeats keeps only its last value."""
    node, share = step.node, step.shares[0]
    assert node.op is not None
    places = np.arange(share.size).reshape(share.shape)
    kept = np.zeros(share.size, share.dtype)
    kept[node.op.run(places, *node.args[1:], **node.options)] = step.upstream
    return kept.reshape(share.shape)


def _has_a_two(exponent: Array) -> bool:
    return bool(np.all(np.isin(np.abs(exponent), (2, 0.5))))


def _is_square(array: Array) -> bool:
    return np.ndim(array) >= 2 and array.shape[-2] == array.shape[-1]
