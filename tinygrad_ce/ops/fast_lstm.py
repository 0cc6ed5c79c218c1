"""An LSTM's step for ndarrays: the equations of `recurrence.py`, in fewer passes over the arrays.

The gates lie along the first axis, in the order i, f, g, o. One exponential, e = exp(−z), gives
σ(z) = 1/(1 + e), 1 − σ(z) = 1/(1 + 1/e) and tanh′(z) = 4/(e + 1/e)². None of these cancels.
"""

import numpy as np

from ..engine import Array

Arrays = tuple[Array, ...]


def by_gate(weight: Array, bias: Array) -> tuple[Array, Array]:
    """W_hhᵀ and b_hh, with one block for each gate. A weight that is `laid_out` stays so."""
    size = weight.shape[1]
    blocks = weight.reshape(4, size, size).mT
    blocks = blocks.copy() if weight.flags.f_contiguous else blocks
    return blocks, bias if bias is None else bias.reshape(4, 1, size)


def project(h: Array, weight: Array, bias: Array | None) -> Array:
    """W_hh·h + b_hh. One product for each gate saves a copy, and small products are faster."""
    from_h = h @ weight
    return from_h if bias is None else np.add(from_h, bias, from_h)


def forward(from_x: Array, from_h: Array, h: Array, old_c: Array) -> tuple[Arrays, Arrays]:
    """The new state, and the arguments of `derivatives`. It overwrites `from_h`."""
    z = np.add(from_h, from_x.reshape(len(h), 4, h.shape[1]).swapaxes(0, 1), from_h)
    g = np.tanh(z[2])
    e = np.exp(np.negative(z, z), z)
    gates = e + 1
    np.divide(1, gates, gates)
    added, kept = np.multiply(gates[0], g, g), gates[1] * old_c
    c = kept + added
    h = np.tanh(c)
    h *= gates[3]
    return (h, c), (e, gates, added, kept, c, h)


def derivatives(e: Array, gates: Array, added: Array, kept: Array, c: Array, h: Array) -> Arrays:
    """What `lstm_derivatives` gives. Each divisor turns into its derivative, in place."""
    c_by_i, c_by_f, c_by_g, h_by_o = divisors = 1 / e
    e[2] += c_by_g
    divisors += 1
    np.divide(added, c_by_i, c_by_i)
    np.divide(kept, c_by_f, c_by_f)
    np.divide(h, h_by_o, h_by_o)
    _times_tanh_slope(gates[0], e[2], c_by_g)
    h_by_c = np.exp(c)
    h_by_c += 1 / h_by_c
    _times_tanh_slope(gates[3], h_by_c, h_by_c)
    return c_by_i, c_by_f, c_by_g, h_by_o, h_by_c, gates[1].copy()  # a view would keep all four


def _times_tanh_slope(gate: Array, twice_cosh: Array, out: Array) -> None:
    np.divide(2, twice_cosh, out)
    out *= out
    out *= gate
