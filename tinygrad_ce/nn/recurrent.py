"""Recurrent cells, and the layers that run them along a sequence. See also `ops/recurrence.py`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..creation import zeros
from ..engine import Array, DType, Operand, Shape
from ..ops.arguments import operand
from ..ops.products import linear
from ..ops.recurrence import CELLS, Sizes, recurrence
from ..ops.shapes import astype, cat, stack
from ..tensor import Tensor
from . import init
from .dropout import dropout
from .module import Module
from .parameter import Parameter
from .utils.rnn import PackedSequence

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell"]

State = tuple[Tensor, ...]
_NAMES = "weight_ih", "weight_hh", "bias_ih", "bias_hh"


class Recurrent(Module):
    """What cells and layers share: their weights, and the checks of their input and state."""

    _tg_mode, _tg_first_suffix = "RNN_TANH", ""

    def __init__(self, input_size: int, hidden_size: int, bias: bool) -> None:
        if hidden_size < 1:
            raise ValueError(f"{type(self).__name__} got hidden_size={hidden_size}. Use 1 or more.")
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias

    def reset_parameters(self) -> None:
        """All start uniform within ±1/√hidden_size, as in PyTorch."""
        for parameter in self.parameters(recurse=False):
            init.uniform_(parameter, -(self.hidden_size**-0.5), self.hidden_size**-0.5)

    def extra_repr(self) -> str:
        usual = {"num_layers": 1, "bias": True, "batch_first": False, "dropout": 0}
        usual |= {"bidirectional": False}
        changed = [f"{k}={vars(self)[k]}" for k, v in usual.items() if vars(self).get(k, v) != v]
        changed += ["nonlinearity=relu"] if self._tg_mode == "RNN_RELU" else []
        return ", ".join([f"{self.input_size}, {self.hidden_size}", *changed])

    def _tg_set_nonlinearity(self, name: str) -> None:
        if name not in ("tanh", "relu"):
            raise ValueError(f'Got nonlinearity={name!r}. Use "tanh" or "relu".')
        self.nonlinearity, self._tg_mode = name, f"RNN_{name.upper()}"

    def _tg_add_weights(
        self, suffix: str, inputs: int, device: object, dtype: DType | None
    ) -> None:
        rows = self.hidden_size * {"LSTM": 4, "GRU": 3}.get(self._tg_mode, 1)
        for name, columns in ("weight_ih", inputs), ("weight_hh", self.hidden_size):
            setattr(self, name + suffix, Parameter.filled((rows, columns), 0, dtype, device))
        for name in "bias_ih", "bias_hh":
            setattr(self, name + suffix, Parameter.filled(rows, 0, dtype) if self.bias else None)

    def _tg_weights(self, suffix: str = "") -> list[Tensor]:
        """W_ih, W_hh, b_ih and b_hh. The biases may be None."""
        return [getattr(self, name + suffix) for name in _NAMES]

    def _tg_check_input(self, x: Tensor, ranks: tuple[int, ...]) -> None:
        if x.ndim not in ranks or x.shape[-1] != self.input_size:
            raise ValueError(
                f"The input has shape {x.shape}. Give {' or '.join(map(str, ranks))} dimensions, "
                f"of which the last has size input_size={self.input_size}."
            )

    def _tg_first_state(self, hx: Operand | None, shape: Shape) -> State:
        """The state that was given, or zeros."""
        dtype = self._tg_weights(self._tg_first_suffix)[1].dtype
        if hx is None:
            count = 2 if self._tg_mode == "LSTM" else 1
            return tuple(zeros(shape, dtype=dtype) for _ in range(count))
        parts: Sequence[Operand] = [hx]
        if self._tg_mode == "LSTM":
            if isinstance(hx, Tensor) and hx.shape[1:] == shape:  # h and c, stacked
                hx = hx.unbind()
            if not isinstance(hx, Sequence) or len(hx) != 2:
                raise ValueError(f"The state must be a pair (h, c), each of shape {shape}.")
            parts = hx
        state = tuple(astype(part, dtype) for part in parts)
        for part in state:
            if part.shape != shape:
                raise ValueError(
                    f"The state has shape {part.shape}, but this input needs {shape}. "
                    "Check the batch size. batch_first does not change the shape of the state."
                )
        return state

    def _tg_returned(self, state: State) -> Tensor | State:
        return state if self._tg_mode == "LSTM" else state[0]


class _Cell(Recurrent):
    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: object = None,
        dtype: DType | None = None,
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        self._tg_add_weights("", input_size, device, dtype)
        self.reset_parameters()

    def forward(self, input: Operand, hx: Operand | None = None) -> Tensor | State:
        x = operand(input)
        self._tg_check_input(x, (1, 2))
        state = self._tg_first_state(hx, (*x.shape[:-1], self.hidden_size))
        w_ih, w_hh, b_ih, b_hh = self._tg_weights()
        from_x = linear(astype(x, w_ih.dtype), w_ih, b_ih)
        return self._tg_returned(self._tg_step(from_x, w_hh, b_hh, *state))

    def _tg_step(self, from_x: Tensor, weight: Tensor, bias: Tensor, *state: Tensor) -> State:
        # The equations run as separate ops. One fused op would not make an RNN's step faster,
        # and an LSTM's `c.grad` would then lack the share that comes through h.
        new: Any = CELLS[self._tg_mode].forward(from_x, linear(state[0], weight, bias), *state)[0]
        return tuple(new)


class RNNCell(_Cell):
    """One step of `RNN`. It returns the new `h`.

    >>> nn.RNNCell(3, 5)(tg.ones(2, 3)).shape
    (2, 5)
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: object = None,
        dtype: DType | None = None,
    ) -> None:
        self._tg_set_nonlinearity(nonlinearity)
        super().__init__(input_size, hidden_size, bias, device, dtype)


class LSTMCell(_Cell):
    """One step of `LSTM`. It returns the new `(h, c)`.

    >>> h, c = nn.LSTMCell(3, 5)(tg.ones(2, 3))
    >>> h.shape, c.shape
    ((2, 5), (2, 5))
    """

    _tg_mode = "LSTM"


class GRUCell(_Cell):
    """One step of `GRU`. It returns the new `h`.

    >>> nn.GRUCell(3, 5)(tg.ones(2, 3), tg.zeros(2, 5)).shape
    (2, 5)
    """

    _tg_mode = "GRU"

    def _tg_step(self, from_x: Tensor, weight: Tensor, bias: Tensor, *state: Tensor) -> State:
        if from_x.ndim == 1:
            return super()._tg_step(from_x, weight, bias, *state)
        cell, sizes = CELLS["GRU"], (len(from_x),)
        return (recurrence(from_x, weight, bias, *state, cell=cell, sizes=sizes, order=1),)


def _last_rows(sizes: Sizes) -> slice | Array:
    """For each sequence, the row of its last time step."""
    if sizes[0] == sizes[-1]:
        return slice(sum(sizes[:-1]), sum(sizes))
    rows, starts = np.arange(sizes[0]), np.cumsum([0, *sizes])
    lengths = np.searchsorted(np.negative(sizes), -rows)  # the sizes never grow
    return np.asarray(starts[lengths - 1] + rows)


class RNNBase(Recurrent):
    """The base of `RNN`, `LSTM` and `GRU`.

    The input is (time, batch, input_size), or (batch, time, input_size) with `batch_first`, or
    (time, input_size), or a `PackedSequence`. The result is the last layer's `h` at every step,
    and the final state. A state is (layers × directions, batch, hidden_size).
    """

    _tg_first_suffix = "_l0"

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: object = None,
        dtype: DType | None = None,
    ) -> None:
        if proj_size:
            raise NotImplementedError(f"proj_size={proj_size} is not supported. Leave it at 0.")
        if num_layers < 1 or not 0 <= dropout <= 1:
            raise ValueError(
                f"{type(self).__name__} got num_layers={num_layers} and dropout={dropout}. "
                "Use at least 1 layer, and a probability from 0 to 1."
            )
        super().__init__(input_size, hidden_size, bias)
        self.mode, self.num_layers, self.batch_first = self._tg_mode, num_layers, batch_first
        self.dropout, self.bidirectional = float(dropout), bidirectional
        self._tg_directions = ("", "_reverse") if bidirectional else ("",)
        for layer in range(num_layers):
            inputs = hidden_size * len(self._tg_directions) if layer else input_size
            for direction in self._tg_directions:
                self._tg_add_weights(f"_l{layer}{direction}", inputs, device, dtype)
        self._flat_weights_names = [name for name, _ in self.named_parameters()]
        self.reset_parameters()

    def flatten_parameters(self) -> None:
        """Do nothing. In PyTorch, this arranges the weights for a GPU."""

    def forward(
        self, input: Operand | PackedSequence, hx: Operand | None = None
    ) -> tuple[Tensor | PackedSequence, Tensor | State]:
        if isinstance(input, PackedSequence):
            return self._tg_forward_packed(input, hx)
        x = operand(input)
        self._tg_check_input(x, (2, 3))
        is_transposed = self.batch_first and x.ndim == 3
        x = x.transpose(0, 1) if is_transposed else x
        steps, *batch, _ = x.shape
        if not steps:
            raise ValueError("The sequence is empty. Give at least one time step.")
        shape, rows = self._tg_state_shape(*batch), batch[0] if batch else 1
        state = tuple(s.view(self._tg_state_shape(rows)) for s in self._tg_first_state(hx, shape))
        output, state = self._tg_layers(x.flatten(0, -2), (rows,) * steps, state)
        output = output.view(steps, *batch, output.size(1))
        state = tuple(s.view(shape) for s in state)
        return output.transpose(0, 1) if is_transposed else output, self._tg_returned(state)

    def _tg_forward_packed(
        self, packed: PackedSequence, hx: Operand | None
    ) -> tuple[PackedSequence, Tensor | State]:
        self._tg_check_input(packed.data, (2,))
        batch_sizes = tuple(packed.batch_sizes.tolist())
        state = self._tg_first_state(hx, self._tg_state_shape(batch_sizes[0]))
        if packed.sorted_indices is not None:
            state = tuple(part[:, packed.sorted_indices] for part in state)
        output, state = self._tg_layers(packed.data, batch_sizes, state)
        if packed.unsorted_indices is not None:
            state = tuple(part[:, packed.unsorted_indices].contiguous() for part in state)
        return packed._replace(data=output), self._tg_returned(state)

    def _tg_state_shape(self, *batch: int) -> tuple[int, ...]:
        return self.num_layers * len(self._tg_directions), *batch, self.hidden_size

    def _tg_layers(self, x: Tensor, batch_sizes: Sizes, first: State) -> tuple[Tensor, State]:
        """Run every layer. `x` holds the rows of all time steps, as a `PackedSequence` does."""
        finals: list[State] = []
        for layer in range(self.num_layers):
            x = dropout(x, self.dropout, self.training) if layer else x
            outputs = []
            for direction in self._tg_directions:
                state = tuple(part[len(finals)] for part in first)
                output, state = self._tg_layer(x, batch_sizes, state, f"_l{layer}{direction}")
                outputs.append(output)
                finals.append(state)
            x = cat(outputs, -1) if self.bidirectional else outputs[0]
        return x, tuple(stack(parts) for parts in zip(*finals, strict=True))

    def _tg_layer(self, x: Tensor, sizes: Sizes, state: State, suffix: str) -> tuple[Tensor, State]:
        """Run one layer in one direction."""
        w_ih, w_hh, b_ih, b_hh = self._tg_weights(suffix)
        from_x = linear(astype(x, w_ih.dtype), w_ih, b_ih)  # one product serves all time steps
        cell, order = CELLS[self._tg_mode], -1 if suffix.endswith("_reverse") else 1
        result = recurrence(from_x, w_hh, b_hh, *state, cell=cell, sizes=sizes, order=order)
        output, *c = result.split([len(x), sizes[0]]) if self._tg_mode == "LSTM" else [result]
        last = _last_rows(sizes) if order == 1 else slice(sizes[0])
        return output, (output[last], *c)


class RNN(RNNBase):
    """h = tanh(W_ih·x + b_ih + W_hh·h + b_hh) at each time step (Elman, 1990).

    >>> output, h = nn.RNN(3, 5)(tg.ones(7, 2, 3))  # 7 time steps, and a batch of 2
    >>> output.shape, h.shape
    ((7, 2, 5), (1, 2, 5))
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        device: object = None,
        dtype: DType | None = None,
    ) -> None:
        self._tg_set_nonlinearity(nonlinearity)
        options = num_layers, bias, batch_first, dropout, bidirectional
        super().__init__(input_size, hidden_size, *options, device=device, dtype=dtype)


class LSTM(RNNBase):
    """Long short-term memory (Hochreiter and Schmidhuber, 1997). Its state is a pair `(h, c)`.

    >>> output, (h, c) = nn.LSTM(3, 5, bidirectional=True)(tg.ones(7, 2, 3))
    >>> output.shape, h.shape
    ((7, 2, 10), (2, 2, 5))
    """

    _tg_mode = "LSTM"


class GRU(RNNBase):
    """Gated recurrent units (Cho et al., 2014).

    >>> output, h = nn.GRU(3, 5, num_layers=4, batch_first=True)(tg.ones(2, 7, 3))
    >>> output.shape, h.shape
    ((2, 7, 5), (4, 2, 5))
    """

    _tg_mode = "GRU"
