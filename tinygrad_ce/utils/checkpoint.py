"""Gradient checkpointing: keep fewer arrays in the forward pass, and compute them again later."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from ..engine import Node, Value, mode, node_of
from ..engine.recomputation import forget
from ..engine.trees import leaves

T = TypeVar("T")
__all__ = ["checkpoint", "checkpoint_sequential"]


def checkpoint(
    function: Callable[..., T],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    **options: Any,
) -> T:
    """`function(*args, **options)`, whose inner values are computed again in the backward pass.

    The gradients are the same. The tensors that it makes get a `.grad` only with `retain_grad()`.

    >>> x = tg.tensor(2.0, requires_grad=True)
    >>> tg.utils.checkpoint.checkpoint(lambda x: (x * x) ** 2, x).backward()
    >>> x.grad
    tensor(32.)
    """
    start = Node()
    result = function(*args, **options)
    if mode.recorder is None:  # a compiled step plans its own memory
        forget(map(node_of, leaves(result, Value)), since=start)
    return result


def checkpoint_sequential(
    functions: Iterable[Callable[[Any], Any]],
    segments: int,
    input: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
) -> Any:
    """Run layers one after another, as `segments` checkpoints. About √layers needs least memory.

    >>> tg.utils.checkpoint.checkpoint_sequential([tg.square] * 3, 2, tg.tensor(2.0))
    tensor(256.)
    """
    layers = list(functions)
    if not 1 <= segments <= len(layers):
        raise ValueError(
            f"{len(layers)} layers cannot make {segments} segments. Choose 1 to {len(layers)}."
        )
    for i in range(segments):
        start, stop = (len(layers) * end // segments for end in (i, i + 1))
        input = checkpoint(_in_turn, layers[start:stop], input)
    return input


def _in_turn(layers: Sequence[Callable[[Any], Any]], x: Any) -> Any:
    for layer in layers:
        x = layer(x)
    return x
