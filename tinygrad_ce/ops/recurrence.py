"""A recurrent layer as one op. Its rule is backpropagation through time.

The time steps lie one below the other, as in a `PackedSequence`, and `sizes` has the number of
rows of each. A step with fewer rows leaves out the last sequences, which then keep their state.

A `Cell` has the equations of one step, and the chain rule through them.
`from_x` is W_ih·x + b_ih and `from_h` is W_hh·h + b_hh. Each holds the parts for all the gates,
side by side. The state is `(h,)`, or `(h, c)` for an LSTM. As in a rule, these are ndarrays or
tensors. `dh` is the gradient of `h`, and `h_by_c` is the local derivative ∂h/∂c.
On ndarrays, `fast_lstm.py` computes an LSTM's step and its local derivatives in fewer passes.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..engine import Array, Node, Value, mode, op, primitive, reused
from ..engine.summation import total
from . import fast_lstm
from .activations import relu, sech_squared, sigmoid, sigmoid_complement
from .comparison import zero_unless
from .products import linear

Arrays = tuple[Array, ...]
Gates = Array | list[Array]  # one array for each gate, or one for them all along its first axis
Forward = tuple[Arrays, tuple[Gates, ...]]  # the new state, and the values for `derivatives`
Backward = tuple[Array, Array, Arrays]  # the gradients of from_x, of from_h and of the old state
Sizes = tuple[int, ...]
BLOCK = 2**16  # gate values whose derivatives are computed at once. So many fit in the cache.
MAX_UNROLLED = 100  # time steps. numba fuses the work of each, but takes time to compile it.
_contiguous = primitive(np.ascontiguousarray)


class Cell(NamedTuple):
    name: str
    forward: Callable[..., Forward]
    derivatives: Callable[..., Arrays]  # local ones, which can be computed for many steps at once
    backward: Callable[..., Backward]  # takes W_hh, the derivatives and the new state's gradient


def tanh_forward(from_x: Array, from_h: Array, h: Array) -> Forward:
    z = from_x + from_h
    return (np.tanh(z),), (z,)


def tanh_backward(weight: Array, derivatives: Arrays, dh: Array) -> Backward:
    dz = dh * derivatives[0]
    return dz, dz, (dz @ weight,)


def relu_forward(from_x: Array, from_h: Array, h: Array) -> Forward:
    z = from_x + from_h
    return (relu(z),), (z,)


def relu_backward(weight: Array, is_on: Arrays, dh: Array) -> Backward:
    dz = zero_unless(dh, is_on[0])
    return dz, dz, (dz @ weight,)


def lstm_forward(from_x: Array, from_h: Array, h: Array, old_c: Array) -> Forward:
    z_i, z_f, z_g, z_o = z = _gates(from_x + from_h, 4)
    i, f, o = sigmoid(z_i), sigmoid(z_f), sigmoid(z_o)  # the input, forget and output gates
    g = np.tanh(z_g)  # the candidate
    c = f * old_c + i * g
    tanh_c = np.tanh(c)
    return (o * tanh_c, c), (z, i, f, g, o, old_c, c, tanh_c)


def lstm_derivatives(
    z: Gates, i: Array, f: Array, g: Array, o: Array, old_c: Array, c: Array, tanh_c: Array
) -> Arrays:
    """The local derivatives of c = f·old_c + i·g and h = o·tanh(c).

    Each includes the slope of its gate's sigmoid or tanh. So `c_by_i` is ∂c/∂z_i, for i = σ(z_i).
    """
    not_i, not_f, not_o = (sigmoid_complement(z[gate]) for gate in (0, 1, 3))  # 1 − i, and so on
    c_by_i, c_by_f, c_by_g = i * g * not_i, f * old_c * not_f, i * _tanh_slope(z[2])
    h_by_o, h_by_c = o * tanh_c * not_o, o * _tanh_slope(c)
    return c_by_i, c_by_f, c_by_g, h_by_o, h_by_c, f


def lstm_backward(weight: Array, derivatives: Arrays, dh: Array, dc: Array) -> Backward:
    c_by_i, c_by_f, c_by_g, h_by_o, h_by_c, f = derivatives
    dc = dc + dh * h_by_c
    dz = np.concatenate([dc * c_by_i, dc * c_by_f, dc * c_by_g, dh * h_by_o], -1)
    return dz, dz, (dz @ weight, dc * f)  # ∂c/∂old_c is just f, so this gradient fades slowly


def gru_forward(from_x: Array, from_h: Array, h: Array) -> Forward:
    x_parts, h_parts = _gates(from_x, 3), _gates(from_h, 3)
    logits = _added(x_parts[:2], h_parts[:2])
    gates = _sigmoids(logits)
    r, z = gates[0], gates[1]  # the reset gate and the update gate
    reset_h = r * h_parts[2]
    logit_n = x_parts[2] + reset_h
    n = np.tanh(logit_n)  # the candidate
    kept = z * (h - n)
    return (n + kept,), (logits, gates, reset_h, logit_n, kept)  # (1 − z)·n + z·h


def gru_derivatives(
    logits: Gates, gates: Gates, reset_h: Array, logit_n: Array, kept: Array
) -> Arrays:
    """The local derivatives of the new h = (1 − z)·n + z·h.

    Each includes the slope of its gate's sigmoid or tanh. So `h_by_z` is ∂h/∂a, for z = σ(a).
    """
    not_r, not_z = _complements(logits)
    h_by_n = not_z * _tanh_slope(logit_n)
    return h_by_n * reset_h * not_r, kept * not_z, h_by_n, gates[0], gates[1]


def gru_backward(weight: Array, derivatives: Arrays, dh: Array) -> Backward:
    h_by_r, h_by_z, h_by_n, r, z = derivatives
    dr, dz, dn = dh * h_by_r, dh * h_by_z, dh * h_by_n
    d_from_x, d_from_h = np.concatenate([dr, dz, dn], -1), np.concatenate([dr, dz, dn * r], -1)
    return d_from_x, d_from_h, (d_from_h @ weight + dh * z,)


CELLS = {
    "RNN_TANH": Cell("tanh", tanh_forward, lambda z: (_tanh_slope(z),), tanh_backward),
    "RNN_RELU": Cell("relu", relu_forward, lambda z: (z > 0,), relu_backward),
    "LSTM": Cell("lstm", lstm_forward, lstm_derivatives, lstm_backward),
    "GRU": Cell("gru", gru_forward, gru_derivatives, gru_backward),
}

# For ndarrays, the functions below keep all the gates in one array, which saves calls to NumPy.
# For tensors and tracers, they keep a list with one value for each gate.


def _gates(x: Array, count: int) -> Gates:
    """`x.chunk(count, -1)`. An ndarray is copied, since NumPy is slow on rows with gaps."""
    size = x.shape[-1] // count
    if type(x) is np.ndarray:
        return x.reshape(len(x), count, size).swapaxes(0, 1).copy()
    return [x[..., i * size : (i + 1) * size] for i in range(count)]


def _added(a: Gates, b: Gates) -> Gates:
    if isinstance(a, list) or isinstance(b, list):
        return [x + y for x, y in zip(a, b, strict=True)]
    return a + b


def _sigmoids(z: Gates) -> Gates:
    return [sigmoid(x) for x in z] if isinstance(z, list) else 1 / (1 + np.exp(-z))


def _complements(z: Gates) -> Gates:
    """1 − σ(z) for each gate. The subtraction itself would round to 0."""
    return [sigmoid_complement(x) for x in z] if isinstance(z, list) else 1 / (1 + np.exp(z))


def _tanh_slope(z: Array) -> Array:
    return (sech_squared.forward if type(z) is np.ndarray else sech_squared)(z)


@op(keeps_layout=False)
def recurrence(*parts: Array, cell: Cell, sizes: Sizes, order: int) -> Array:
    """`h` at every time step and, below them, an LSTM's last `c`.

    The parts are W_ih·x + b_ih for all steps, W_hh, b_hh or None, and the first state. With an
    `order` of −1, the steps run from the last to the first.
    """
    needs_gradient = mode.grad_enabled and mode.running is not None and mode.running.wanted
    return (_with_history if needs_gradient else _without_history)(cell, sizes, order, *parts)[0]


@recurrence.rule("parts")
def recurrence_grad(
    g: Array, out: Array, *parts: Array, cell: Cell, sizes: Sizes, order: int
) -> Sequence[Array]:
    _, history = _with_history(cell, sizes, order, *parts)
    return _backward(cell, sizes, order, history, g, *parts)


@dataclass(eq=False)
class History:
    """What the backward pass needs of each time step, in the order in which they ran."""

    old_h: list[Array]
    derivatives: list[Arrays]


def unroll(
    cell: Cell, sizes: Sizes, order: int, *parts: Array, has_history: bool = False
) -> tuple[Array, History]:
    """Apply a recurrent cell at each time step."""
    (from_x, weight, bias), state = parts[:3], parts[3:]
    weight = laid_out(weight, sizes)
    project = linear if _has_tensors(*parts) else linear.forward
    at_once = max(BLOCK // (sizes[0] * len(weight) or 1), 1) if _are_ndarrays(*parts) else 1
    if cell.forward is lstm_forward and _are_ndarrays(*parts):
        cell = cell._replace(forward=fast_lstm.forward, derivatives=fast_lstm.derivatives)
        project, (weight, bias) = fast_lstm.project, fast_lstm.by_gate(weight, bias)
    history, outputs, block = History([], []), [], []
    for x in _time_steps(from_x, sizes)[::order]:
        old = _first_rows(state, len(x))
        new, values = cell.forward(x, project(old[0], weight, bias), *old)
        state = _with_first_rows(state, new)
        outputs.append(new[0])
        if has_history:
            history.old_h.append(old[0])
            block.append(values)
            if len(block) == at_once or len(outputs) == len(sizes):
                history.derivatives += _derivatives(cell, block)  # while it is in the cache
                block.clear()
    return _joined([*outputs[::order], *state[1:]]), history


def unroll_with_history(*args: Any) -> tuple[Array, History]:
    """Apply a recurrent cell at each time step, and keep what the backward pass needs."""
    return unroll(*args, has_history=True)


def backpropagate_through_time(
    cell: Cell, sizes: Sizes, order: int, history: History, g: Array, *parts: Array
) -> list[Array | None]:
    """Give each time step its gradient, from the last step that ran to the first."""
    from_x, weight, bias, h, *others = parts
    d_state: Arrays = np.zeros(h.shape, h.dtype), *(g[len(from_x) :] for _ in others)
    d_outputs = _time_steps(g[: len(from_x)], sizes)[::-order]
    d_steps = []
    for local, d_output in zip(history.derivatives[::-1], d_outputs, strict=True):
        dh, *dc = _first_rows(d_state, len(d_output))
        dh = dh + d_output  # h went both to the next step and to the output
        *d_step, d_old = cell.backward(weight, local, dh, *dc)
        d_state = _with_first_rows(d_state, d_old)
        d_steps.append(d_step)
    dx_steps, dh_steps = zip(*d_steps[::-order], strict=True)
    d_from_x = _joined(dx_steps)
    d_from_h = d_from_x if dh_steps[0] is dx_steps[0] else _joined(dh_steps)
    # All steps share the weights, so their gradients add up. One product makes that sum.
    d_weight = d_from_h.T @ _joined(history.old_h[::order])
    return [d_from_x, d_weight, None if bias is None else total(d_from_h, (0,)), *d_state]


def _derivatives(cell: Cell, steps: list[tuple[Gates, ...]]) -> Iterable[Arrays]:
    """Each step's local derivatives. Computing several steps at once saves calls to NumPy."""
    if len(steps) == 1:
        return [cell.derivatives(*steps[0])]
    sizes = tuple(len(values[-1]) for values in steps)
    together = cell.derivatives(*map(_joined, zip(*steps, strict=True)))
    return zip(*(_time_steps(x, sizes) for x in together), strict=True)


def laid_out(weight: Array, sizes: Sizes) -> Array:
    """`h @ weight.T` is up to twice as fast if `weight.T` is contiguous. A long loop copies it."""
    is_worth_it = len(sizes) > 3 and sum(sizes) > weight.shape[1]
    return _contiguous(weight.T).T if is_worth_it and isinstance(weight, np.ndarray) else weight


def _time_steps(x: Array, sizes: Sizes) -> list[Array]:
    """The rows of each time step.

    The gradient of a slice is as large as the tensor that it was cut from. So T slices of one
    tensor cost T² in the backward pass, and cutting it in halves again and again costs T·log T.
    """
    if len(sizes) == 1:
        return [x]
    if len(sizes) <= 4 or not isinstance(x, Value):
        edges = itertools.pairwise(itertools.accumulate(sizes, initial=0))
        return [x[start:stop] for start, stop in edges]
    first, second = sizes[: len(sizes) // 2], sizes[len(sizes) // 2 :]
    return _time_steps(x[: sum(first)], first) + _time_steps(x[sum(first) :], second)


def _first_rows(state: Arrays, rows: int) -> Arrays:
    return state if rows == len(state[0]) else tuple(part[:rows] for part in state)


def _with_first_rows(state: Arrays, new: Arrays) -> Arrays:
    if (rows := len(new[0])) == len(state[0]):
        return new
    return tuple(_joined([a, b[rows:]]) for a, b in zip(new, state, strict=True))


def _joined(parts: Sequence[Array]) -> Array:
    return np.concatenate(parts, -2) if len(parts) > 1 else parts[0]


def _has_tensors(*values: object) -> bool:
    return not Value.kinds.isdisjoint(map(type, values))


def _are_ndarrays(*parts: object) -> bool:
    return all(part is None or type(part) is np.ndarray for part in parts)


def _as_one_call(loop: Callable[..., Any]) -> Callable[..., Any]:
    """A compiled step keeps a loop over ndarrays whole, unless numba can fuse a short one."""

    @primitive
    @functools.wraps(loop)
    def whole(*args: Any) -> Any:
        with mode.set("running", Node()):  # as inside an op, where ops on arrays give arrays
            return loop(*args)

    def call(cell: Cell, sizes: Sizes, *args: Any) -> Any:
        is_fused = getattr(mode.recorder, "is_for_numba", False) and len(sizes) <= MAX_UNROLLED
        is_whole = mode.recorder is not None and not is_fused and not _has_tensors(*args)
        return (whole if is_whole else loop)(cell, sizes, *args)

    return call


_without_history, _with_history = _as_one_call(unroll), reused(_as_one_call(unroll_with_history))
_backward = _as_one_call(backpropagate_through_time)
