"""The losses with PyTorch's arguments. These check what they are given; `ops.losses` computes."""

import numpy as np

from ..engine import Operand, Value
from ..engine.arrays import Default
from ..ops import losses
from ..ops.arguments import operand, refuse
from ..ops.losses import Form
from ..ops.shapes import astype
from ..tensor import Tensor


def cross_entropy(
    input: Operand,
    target: Operand,
    weight: Operand = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """−Σ y·log softmax(z), as one node whose gradient is (p − y)/N.

    `input` holds logits, of shape (C,), (N, C) or (N, C, …). `target` holds either one class
    index for each row, or probabilities of the logits' shape.

    >>> z = tg.tensor([[2.0, 1.0, 0.1]], requires_grad=True)
    >>> F.cross_entropy(z, [0]).backward()
    >>> z.grad
    tensor([[-0.341 ,  0.2424,  0.0986]])
    """
    z, y = _real(input), operand(target)
    form = _form("cross_entropy", z, reduction, ignore_index, label_smoothing)
    weight = _class_weights(weight, z, form)
    if y.shape != z.shape or not y.is_floating_point():
        return losses.cross_entropy(
            z, _labels("cross_entropy", y, z, form), None, weight, form=form
        )
    if ignore_index >= 0:
        raise ValueError("ignore_index needs class indices. For probabilities, zero those rows.")
    return losses.cross_entropy(z, None, astype(y, z.dtype), weight, form=form)


def nll_loss(
    input: Operand,
    target: Operand,
    weight: Operand = None,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
) -> Tensor:
    """Minus the true class's log-probability: the second half of `cross_entropy`.

    >>> F.nll_loss([[-0.5, -1.0]], [1])
    tensor(1.)
    """
    log_p = _real(input)
    form = _form("nll_loss", log_p, reduction, ignore_index, 0.0)
    labels = _labels("nll_loss", operand(target), log_p, form)
    return losses.nll_loss(log_p, labels, _class_weights(weight, log_p, form), form=form)


def mse_loss(input: Operand, target: Operand, *, reduction: str = "mean") -> Tensor:
    """The mean squared error, as one node whose gradient is 2(ŷ − y)/n.

    >>> F.mse_loss([1.0, 2.0], [1.0, 4.0])
    tensor(2.)
    """
    return losses.mse_loss(*_paired("mse_loss", input, target, reduction), reduction=reduction)


def binary_cross_entropy_with_logits(
    input: Operand,
    target: Operand,
    weight: Operand = None,
    *,
    reduction: str = "mean",
    pos_weight: Operand = None,
) -> Tensor:
    """A sigmoid and `binary_cross_entropy` in one node, whose gradient is (σ(z) − y)/N.

    >>> F.binary_cross_entropy_with_logits([0.0], [1.0])
    tensor(0.6931)
    """
    name = "binary_cross_entropy_with_logits"
    z, y = _paired(name, input, target, reduction)
    _check_probabilities(y, f"{name} got the target {{}}. Use targets from 0 to 1.")
    weights = _element_weights(weight, z), _element_weights(pos_weight, z)
    return losses.binary_cross_entropy_with_logits(z, y, *weights, reduction=reduction)


def binary_cross_entropy(
    input: Operand, target: Operand, weight: Operand = None, *, reduction: str = "mean"
) -> Tensor:
    """−[y·log p + (1 − y)·log(1 − p)]. As in PyTorch, each logarithm stops at −100.

    >>> F.binary_cross_entropy([0.5], [1.0])
    tensor(0.6931)
    """
    name = "binary_cross_entropy"
    p, y = _paired(name, input, target, reduction)
    _check_probabilities(p, f"{name} got {{}} as a probability. For logits use {name}_with_logits.")
    _check_probabilities(y, f"{name} got the target {{}}. Use targets from 0 to 1.")
    return losses.binary_cross_entropy(p, y, _element_weights(weight, p), reduction=reduction)


def one_hot(tensor: Operand, num_classes: int = -1) -> Tensor:
    """A row of zeros for each label, with a 1 at its class. By default the largest is the last.

    >>> F.one_hot([0, 2])
    tensor([[1, 0, 0],
            [0, 0, 1]])
    """
    labels = operand(tensor)
    classes = int(labels.max()) + 1 if num_classes == -1 else num_classes
    _check_labels("one_hot", labels, classes, ignore_index=None)
    return Value.wrap(np.astype(labels._array[..., None] == np.arange(classes), np.int64))


def _real(input: Operand) -> Tensor:
    x = operand(input)
    return x if x.is_floating_point() else astype(x, Default.dtype)


def _check_reduction(name: str, reduction: str) -> None:
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f'{name} got reduction={reduction!r}. Use "mean", "sum" or "none".')


def _form(name: str, z: Tensor, reduction: str, ignore_index: int, smoothing: float) -> Form:
    _check_reduction(name, reduction)
    if not 0 <= smoothing <= 1:
        raise ValueError(f"{name} got label_smoothing={smoothing}. Use a number from 0 to 1.")
    axis = 1 if z.ndim > 1 else 0
    if not z.ndim or not z.shape[axis]:
        raise ValueError(f"{name} got shape {z.shape}, with no classes. Give (rows, classes).")
    return Form((axis,), reduction, ignore_index, smoothing)


def _labels(name: str, labels: Tensor, z: Tensor, form: Form) -> Tensor:
    shape, (axis,) = z.shape, form.axis
    expected = shape[:axis] + shape[axis + 1 :]
    if labels.shape != expected and not (z.ndim == 1 and labels.shape == (1,)):
        if labels.shape == shape and shape[-1] > 1:
            mend = "For one-hot rows use targets.float(); for a binary task, BCEWithLogitsLoss."
        elif labels.shape == (*expected, 1):
            mend = "Use targets.squeeze(-1)."
        else:
            mend = "Give one label for each row, with the classes along dimension 1 of the input."
        raise ValueError(
            f"{name} got an input of shape {shape} and targets of shape {labels.shape}, but class "
            f"indices need shape {expected}. {mend}"
        )
    _check_labels(name, labels, shape[axis], form.ignore_index)
    return labels


def _check_labels(name: str, labels: Tensor, classes: int, ignore_index: int | None) -> None:
    values = labels._array
    if values.dtype.kind not in "iu":
        raise TypeError(f"{name} needs integer labels, but got {values.dtype}. Use labels.long().")
    outside = (values < 0) | (values >= classes)
    refuse(
        outside if ignore_index is None else outside & (values != ignore_index),
        values,
        f"{name} got the label {{}}, but there are {classes} classes. "
        f"Number them from 0 to {classes - 1}, or give the model more outputs.",
    )


def _check_probabilities(p: Tensor, message: str) -> None:
    refuse((p._array < 0) | (p._array > 1), p._array, message)


def _paired(name: str, input: Operand, target: Operand, reduction: str) -> tuple[Tensor, Tensor]:
    _check_reduction(name, reduction)
    predictions, targets = _real(input), operand(target)
    if predictions.shape != targets.shape:
        column = predictions.shape == (*targets.shape, 1)
        mend = f"predictions.squeeze({targets.ndim})" if column else "targets of the same shape"
        raise ValueError(
            f"{name} got predictions of shape {predictions.shape} and targets of shape "
            f"{targets.shape}. Broadcasting them would compare every prediction with every "
            f"target. Use {mend}."
        )
    return predictions, astype(targets, predictions.dtype)


def _constant(weight: Operand, like: Tensor) -> Tensor:
    weights = astype(weight, like.dtype)
    if weights.requires_grad:
        raise ValueError("A loss gives its weights no gradient. Pass weight.detach().")
    return weights


def _class_weights(weight: Operand, z: Tensor, form: Form) -> Tensor | None:
    if weight is None:
        return None
    weights, classes = _constant(weight, z), z.shape[form.axis[0]]
    if weights.shape != (classes,):
        raise ValueError(f"The loss got a weight of shape {weights.shape} for {classes} classes.")
    return weights


def _element_weights(weight: Operand, like: Tensor) -> Tensor | None:
    if weight is None:
        return None
    weights = _constant(weight, like)
    pairs = zip(weights.shape[::-1], like.shape[::-1], strict=False)
    if weights.ndim > like.ndim or any(n not in (1, m) for n, m in pairs):
        raise ValueError(
            f"The loss got weights of shape {weights.shape} for predictions of shape "
            f"{like.shape}. Reshape the weights so that they broadcast to the predictions."
        )
    return weights
