"""`Tensor`: an array that records what is done to it. Its methods are the ops, one line each."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np

from .compat.devices import check_device, device
from .compat.tensor_types import TYPE_NAMES, TensorType
from .compat.unsupported import unsupported
from .engine import Array, DType, Node, Operand, Value, backward, layout, mode, own_node, storage
from .engine.conversion import read_only
from .engine.dtypes import Default
from .engine.gradient_hooks import register_hook
from .ops import (
    activations,
    arithmetic,
    comparison,
    composite,
    constructors,
    indexing,
    linalg,
    numpy_calls,
    pointwise,
    printing,
    products,
    random,
    reductions,
    shapes,
    slicing,
    sorting,
    views,
    writes,
)
from .ops.arguments import axis_of, is_augmented
from .ops.constructors import Size, from_sizes_or_data, stride


def _reflected(function: Callable[..., Tensor]) -> Callable[[Tensor, Operand], Tensor]:
    return lambda tensor, other: function(other, tensor)


def _converter(dtype: type) -> Callable[[Tensor], Tensor]:
    return lambda tensor: shapes.astype(tensor, dtype)


class Tensor(Value):
    """An array of numbers that records a graph when it needs a gradient. Make one with `tg.tensor`.

    As in PyTorch, `Tensor(data)` itself converts to float32, and `Tensor(2, 3)` takes sizes.

    >>> x = tg.tensor([1.0, 2.0], requires_grad=True)
    >>> (x * x).sum().backward()
    >>> x.grad
    tensor([2., 4.])
    """

    device = device("cpu")
    is_cuda = is_mps = is_xpu = False

    def __init__(
        self, *data: Operand, requires_grad: builtins.bool = False, name: str | None = None
    ) -> None:
        dtype = data[0].dtype if len(data) == 1 and isinstance(data[0], Tensor) else Default.dtype
        vars(self).update(vars(from_sizes_or_data(data, dtype)))
        if requires_grad:
            self.requires_grad = True
        self.name = name

    # The graph

    @property
    def requires_grad(self) -> builtins.bool:
        """Whether `backward()` computes a gradient for this tensor."""
        return (node := self._node) is not None and node.requires_grad

    @requires_grad.setter
    def requires_grad(self, wanted: builtins.bool) -> None:
        if wanted and not self.is_floating_point():
            raise TypeError(
                f"A tensor of {self.dtype} cannot need a gradient: only floats have derivatives. "
                "Write 1.0 for 1, or convert it with .float()."
            )
        if not wanted and not self.is_leaf:
            raise RuntimeError("Only a leaf can stop needing a gradient. Use tensor.detach().")
        if builtins.bool(wanted) != self.requires_grad:
            views.leave_base(self)  # x[0].requires_grad_() becomes a separate leaf
            own_node(self).requires_grad = builtins.bool(wanted)

    @property
    def grad(self) -> Tensor | None:
        """The sum of the gradients from each `backward()`. Intermediate results have one too."""
        return None if (node := self._node) is None else node.grad

    @grad.setter
    def grad(self, gradient: Operand | None) -> None:
        if gradient is not None:
            gradient = shapes.astype(gradient, self.dtype)
            if gradient.shape != self.shape:
                raise ValueError(
                    f"A tensor of shape {self.shape} got a .grad of shape {gradient.shape}. "
                    "A gradient has its tensor's shape. Reshape it, or assign None."
                )
        own_node(self).grad = gradient

    _grad = grad  # private in PyTorch too, but programs assign to it

    @property
    def name(self) -> str | None:
        """The label that pictures and formulas use."""
        return None if self._node is None else self._node.name

    @name.setter
    def name(self, name: str | None) -> None:
        if name != self.name:
            own_node(self).name = None if name is None else str(name)

    @property
    def data(self) -> Tensor:
        """The same memory, outside the graph. Assigning to it points the tensor at other memory."""
        return views.detach(self)

    @data.setter
    def data(self, data: Operand) -> None:
        writes.set_data(self, data)

    @property
    def grad_fn(self) -> Node | None:
        """The node of the op that made this tensor. A leaf has none."""
        return None if self.is_leaf else self._node

    @property
    def is_leaf(self) -> builtins.bool:
        return (node := self._node) is None or node.op is None

    backward, register_hook = backward, register_hook

    def requires_grad_(self, requires_grad: builtins.bool = True) -> Self:
        self.requires_grad = requires_grad
        return self

    def retain_grad(self) -> None:
        """Every tensor in a graph keeps its gradient. Only one inside a checkpoint has to ask."""
        if not self.requires_grad:
            raise RuntimeError("This tensor needs no gradient. Call requires_grad_() on it first.")
        own_node(self).keeps_grad = True

    def named(self, name: str) -> Self:
        """Label this tensor for pictures and formulas, and return it."""
        self.name = name
        return self

    # Shape and dtype

    @property
    def shape(self) -> Size:
        return Size(self._array.shape)

    @property
    def ndim(self) -> builtins.int:
        return self._array.ndim

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._array.dtype  # type: ignore[no-any-return]

    @overload
    def size(self, dim: None = None) -> Size: ...
    @overload
    def size(self, dim: builtins.int) -> builtins.int: ...
    def size(self, dim: builtins.int | None = None) -> Size | builtins.int:
        return self.shape if dim is None else self.shape[axis_of(dim, self.ndim)]

    def dim(self) -> builtins.int:
        return self.ndim

    def numel(self) -> builtins.int:
        return builtins.int(self._array.size)

    nelement, ndimension, stride = numel, dim, stride

    def element_size(self) -> builtins.int:
        return self.dtype.itemsize

    def is_floating_point(self) -> builtins.bool:
        return self.dtype.kind == "f"

    def to(
        self,
        *targets: object,
        dtype: DType | None = None,
        device: object = None,
        non_blocking: builtins.bool = False,
        copy: builtins.bool = False,
    ) -> Tensor:
        """Convert to a dtype, or to another tensor's. The only device is "cpu"."""
        for target in targets:
            if isinstance(target, np.dtype | builtins.type | Tensor):
                dtype = target.dtype if isinstance(target, Tensor) else target
            else:
                check_device(target)
        check_device(device)
        result = self if dtype is None else shapes.astype(self, dtype)
        return shapes.clone(self) if copy and result is self else result

    type_as = to

    def type(self, dtype: Any = None) -> Any:
        """Convert to a dtype or to a type such as `LongTensor`. With neither, the type's name."""
        if dtype is None:
            return TYPE_NAMES[self.dtype.name]
        by_name = {name: np.dtype(kind) for kind, name in TYPE_NAMES.items()}
        return self.to(dtype.dtype if type(dtype) is TensorType else by_name.get(dtype, dtype))

    def cpu(self) -> Self:
        return self

    def cuda(self, device: object = None, non_blocking: builtins.bool = False) -> Tensor:
        """This raises an error, because the only device is "cpu"."""
        return self.to("cuda")

    contiguous, is_contiguous = shapes.contiguous, layout.is_contiguous

    # Out to Python and NumPy

    def numpy(self) -> Array:
        """An array that shares this tensor's memory. In a graph, it is a read-only snapshot."""
        if self.requires_grad and mode.grad_enabled:
            return np.asarray(read_only(storage.saved(self)))
        return views.to_memory(self)

    def item(self) -> builtins.float:
        """The one number in the tensor."""
        if self._array.size != 1:
            raise ValueError(
                f"A tensor of shape {self.shape} is not one number. "
                "Reduce it with sum(), mean(), any() or all(), or use tolist()."
            )
        number: builtins.float = self._array.item()  # or an int or a bool
        return number

    def tolist(self) -> Any:
        return self._array.tolist()

    def __array__(self, dtype: DType | None = None, copy: builtins.bool | None = None) -> Array:
        if self.requires_grad and mode.running is not None:
            raise TypeError(
                "A rule turned a tensor into an ndarray, which would lose its higher derivatives. "
                "Use only operators, NumPy functions and other ops on a rule's arguments."
            )
        is_copy = copy or (dtype is not None and dtype != self.dtype)
        return np.array(self._array if is_copy else self.numpy(), dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        return numpy_calls.call(function, args, options)

    def __array_function__(self, function: Any, types: object, args: Any, options: Any) -> Any:
        return numpy_calls.call(function, args, options)

    def __bool__(self) -> builtins.bool:
        return builtins.bool(self.item())

    def __float__(self) -> builtins.float:
        return builtins.float(self.item())

    def __int__(self) -> builtins.int:
        return builtins.int(self.item())

    def __index__(self) -> builtins.int:
        if self.is_floating_point() or self.numel() != 1:
            raise TypeError(f"An index is one integer, not {self.dtype} of shape {self.shape}.")
        return builtins.int(self.item())

    def __len__(self) -> builtins.int:
        return len(self._array)

    def __iter__(self) -> Iterator[Tensor]:
        return map(self.__getitem__, range(len(self)))

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec or not self.ndim else repr(self)

    __repr__ = printing.describe

    if not TYPE_CHECKING:  # A checker that saw this would accept any misspelt method.
        __getattr__ = staticmethod(unsupported("Tensor"))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is a new leaf. Tensors that are copied together still share their memory."""
        memory = self._array if self._storage is None else (self._storage, self._view)
        return _rebuild, (type(self), memory, self.requires_grad, self.name, self.grad)

    def __copy__(self) -> Tensor:
        storage.storage_of(self)
        return _rebuild(*self.__reduce__()[1])

    # Operators

    __add__ = arithmetic.add
    __sub__ = arithmetic.sub
    __mul__ = mul = multiply = arithmetic.mul
    __truediv__ = arithmetic.div
    __pow__ = pow = arithmetic.pow
    __matmul__ = matmul = products.matmul
    __floordiv__ = floor_divide = arithmetic.floor_divide
    __mod__ = remainder = arithmetic.remainder
    __neg__ = neg = negative = arithmetic.neg
    __abs__ = abs = pointwise.abs
    __pos__ = cpu
    __rsub__ = _reflected(arithmetic.sub)
    __rtruediv__ = _reflected(arithmetic.div)
    __rpow__ = _reflected(arithmetic.pow)
    __rmatmul__ = _reflected(products.matmul)
    __rfloordiv__ = _reflected(arithmetic.floor_divide)
    __rmod__ = _reflected(arithmetic.remainder)
    __lt__ = lt = less = comparison.lt
    __le__ = le = comparison.le
    __gt__ = gt = greater = comparison.gt
    __ge__ = ge = comparison.ge
    __and__ = __rand__ = comparison.bitwise_and
    __or__ = __ror__ = comparison.bitwise_or
    __xor__ = __rxor__ = comparison.caret
    __invert__ = comparison.bitwise_not
    __getitem__ = indexing.index
    __hash__ = object.__hash__  # == compares elements, but a tensor is still one object

    def __radd__(self, other: Operand) -> Tensor:
        if type(other) is list and is_augmented((at := sys._getframe(1)).f_code, at.f_lasti):
            return NotImplemented  # `predictions += batch` extends the list
        return arithmetic.add(other, self)

    def __rmul__(self, other: Operand) -> Tensor:
        if type(other) in (list, tuple) and not self.ndim and self.dtype.kind == "i":
            return NotImplemented  # `[0] * count` repeats the list
        return arithmetic.mul(other, self)

    def __eq__(self, other: object) -> Tensor:  # type: ignore[override]
        return NotImplemented if other is None or isinstance(other, str) else self.eq(other)

    def __ne__(self, other: object) -> Tensor:  # type: ignore[override]
        return NotImplemented if other is None or isinstance(other, str) else self.ne(other)

    # Writes in place

    __setitem__ = writes.assign
    __iadd__ = writes.in_place(arithmetic.add)
    __isub__ = writes.in_place(arithmetic.sub)
    __imul__ = mul_ = writes.in_place(arithmetic.mul)
    __itruediv__ = writes.in_place(arithmetic.div)
    __ipow__ = pow_ = writes.in_place(arithmetic.pow)
    __ifloordiv__ = writes.in_place(arithmetic.floor_divide)
    __imod__ = writes.in_place(arithmetic.remainder)
    __iand__ = writes.in_place(comparison.bitwise_and)
    __ior__ = writes.in_place(comparison.bitwise_or)
    __ixor__ = writes.in_place(comparison.bitwise_xor)
    add_, sub_ = writes.in_place(composite.add), writes.in_place(composite.sub)
    div_ = writes.in_place(composite.div)
    clamp_ = clip_ = writes.in_place(comparison.clamp)
    relu_ = writes.in_place(activations.relu)
    scatter_ = writes.in_place(slicing.scatter)
    masked_fill_ = writes.in_place(comparison.masked_fill)
    neg_ = writes.in_place(arithmetic.neg)
    reciprocal_ = writes.in_place(arithmetic.reciprocal)
    abs_ = writes.in_place(pointwise.abs)
    exp_ = writes.in_place(pointwise.exp)
    log_ = writes.in_place(pointwise.log)
    sqrt_ = writes.in_place(pointwise.sqrt)
    sin_ = writes.in_place(pointwise.sin)
    cos_ = writes.in_place(pointwise.cos)
    sign_ = writes.in_place(pointwise.sign)
    floor_ = writes.in_place(pointwise.floor)
    ceil_ = writes.in_place(pointwise.ceil)
    round_ = writes.in_place(pointwise.round)
    sigmoid_ = writes.in_place(activations.sigmoid)
    tanh_ = writes.in_place(activations.tanh)
    addcmul_ = writes.in_place(composite.addcmul)
    addcdiv_ = writes.in_place(composite.addcdiv)
    addmm_ = writes.in_place(composite.addmm)
    lerp_ = writes.in_place(composite.lerp)
    scatter_add_ = writes.in_place(slicing.scatter_add)
    index_add_ = writes.in_place(slicing.index_add)
    tril_ = writes.in_place(slicing.tril)
    triu_ = writes.in_place(slicing.triu)
    squeeze_, unsqueeze_ = writes.reshaping(shapes.squeeze), writes.reshaping(shapes.unsqueeze)
    transpose_, t_ = writes.reshaping(shapes.transpose), writes.reshaping(lambda x: x.t())
    resize_, detach_ = writes.reshaping(shapes.resized), writes.detach_
    normal_, uniform_ = random.normal_, random.uniform_
    bernoulli_, random_ = random.bernoulli_, random.random_

    def copy_(self, src: Operand) -> Tensor:
        return writes.assign(self, ..., src)

    def fill_(self, value: Operand) -> Tensor:
        return self.copy_(value)

    def zero_(self) -> Tensor:
        return self.copy_(0)

    # Ops

    detach, clone = views.detach, shapes.clone
    eq, ne = comparison.eq, comparison.ne
    isnan, isinf, isfinite = comparison.isnan, comparison.isinf, comparison.isfinite
    logical_and, logical_or = comparison.logical_and, comparison.logical_or
    logical_not = comparison.logical_not
    maximum, minimum = comparison.maximum, comparison.minimum
    clamp = clip = comparison.clamp
    masked_fill = comparison.masked_fill
    exp, expm1 = pointwise.exp, pointwise.expm1
    log, log1p = pointwise.log, pointwise.log1p
    sqrt, sin, cos = pointwise.sqrt, pointwise.sin, pointwise.cos
    sign, round = pointwise.sign, pointwise.round
    floor, ceil = pointwise.floor, pointwise.ceil
    relu, sigmoid, tanh = activations.relu, activations.sigmoid, activations.tanh
    sum, mean, prod = reductions.sum, reductions.mean, reductions.prod
    var, std, norm = reductions.var, reductions.std, reductions.norm
    max, amax, argmax = sorting.max, sorting.amax, sorting.argmax
    min, amin, argmin = sorting.min, sorting.amin, sorting.argmin
    any, all = sorting.any, sorting.all
    log_softmax, logsumexp, softmax = (
        activations.log_softmax,
        activations.logsumexp,
        activations.softmax,
    )
    reshape, view = shapes.reshape, shapes.view
    squeeze, unsqueeze, flatten = shapes.squeeze, shapes.unsqueeze, shapes.flatten
    transpose, permute, expand = shapes.transpose, shapes.permute, shapes.expand
    gather, scatter, index_select = indexing.gather, slicing.scatter, slicing.index_select
    split, chunk, unbind, flip = slicing.split, slicing.chunk, slicing.unbind, slicing.flip
    repeat, repeat_interleave = slicing.repeat, slicing.repeat_interleave
    tril, triu, diag = slicing.tril, slicing.triu, slicing.diag
    sort, argsort = sorting.sort, sorting.argsort
    topk, nonzero = sorting.topk, composite.nonzero
    allclose, isclose, equal = comparison.allclose, comparison.isclose, comparison.equal
    mm, bmm, mv, dot, outer = products.mm, products.bmm, products.mv, products.dot, products.outer
    log2, log10 = pointwise.log2, pointwise.log10
    square, rsqrt, reciprocal = arithmetic.square, arithmetic.rsqrt, arithmetic.reciprocal
    cumsum, cumprod, median = reductions.cumsum, composite.cumprod, sorting.median
    add = composite.add
    sub = subtract = composite.sub
    div = divide = true_divide = composite.div
    fmod, trunc, erf = arithmetic.fmod, pointwise.trunc, activations.erf
    tan, sinh, cosh = pointwise.tan, pointwise.sinh, pointwise.cosh
    asin, acos, atan = pointwise.asin, pointwise.acos, pointwise.atan
    asinh, acosh, atanh = pointwise.asinh, pointwise.acosh, pointwise.atanh
    atan2, lerp, nan_to_num = pointwise.atan2, composite.lerp, composite.nan_to_num
    addcmul, addcdiv, addmm = composite.addcmul, composite.addcdiv, composite.addmm
    trace, det, inverse, matrix_power = composite.trace, linalg.det, linalg.inv, linalg.matrix_power
    swapaxes, movedim, roll = slicing.swapaxes, slicing.movedim, slicing.roll
    ravel, unflatten = slicing.ravel, slicing.unflatten
    narrow, tile = slicing.narrow, slicing.tile
    scatter_add, index_add = slicing.scatter_add, slicing.index_add
    unique, bincount, count_nonzero = (
        reductions.unique,
        reductions.bincount,
        reductions.count_nonzero,
    )
    histc, histogram = reductions.histc, reductions.histogram
    bernoulli, multinomial = random.bernoulli, random.multinomial
    new_zeros = new_empty = constructors.new_zeros
    new_ones, new_full = constructors.new_ones, constructors.new_full
    new_tensor, new = constructors.new_tensor, constructors.new
    half, short, byte = _converter(np.float16), _converter(np.int16), _converter(np.uint8)
    float, double = _converter(np.float32), _converter(np.float64)
    int, long, bool = _converter(np.int32), _converter(np.int64), _converter(np.bool_)

    def where(self, condition: Operand, other: Operand) -> Tensor:
        return comparison.where(condition, self, other)

    def view_as(self, other: Tensor) -> Tensor:
        return shapes.view(self, other.shape)

    def reshape_as(self, other: Tensor) -> Tensor:
        return shapes.reshape(self, other.shape)

    def expand_as(self, other: Tensor) -> Tensor:
        return shapes.expand(self, other.shape)

    def t(self) -> Tensor:
        if self.ndim > 2:
            raise ValueError(f"t() takes a matrix, but got shape {self.shape}. Use transpose().")
        return self.T

    @property
    def T(self) -> Tensor:
        """The dimensions in reverse order."""
        return shapes.reversed_axes(self)

    @property
    def mT(self) -> Tensor:
        """The last two dimensions swapped."""
        return shapes.transpose(self, -2, -1)


def _rebuild(kind: type[Tensor], memory: Any, wanted: bool, name: str, grad: Tensor) -> Tensor:
    tensor = object.__new__(kind)
    if type(memory) is tuple:
        tensor._storage, tensor._view = memory
    else:
        tensor._array = memory
    tensor.requires_grad, tensor.name, tensor.grad = wanted, name, grad
    return tensor


Value.plain = Tensor
