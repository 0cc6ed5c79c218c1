"""Sliding windows, and pooling on top of them.

Extracting windows and adding them back are each other's gradient.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..engine import Array, DType, Shape, called, op, primitive, reads_as
from ..engine.summation import total
from .comparison import zero_unless
from .image_layout import batch_first, batch_last, batch_last_in_memory

Pair = tuple[int, int]


class Slide(NamedTuple):
    """How a window moves along one side of an image."""

    size: int
    stride: int
    dilation: int
    padding: Pair  # before and after

    @property
    def span(self) -> int:
        return self.dilation * (self.size - 1) + 1

    def stops(self, length: int) -> int:
        """The number of positions at which the window fits."""
        return (length + sum(self.padding) - self.span) // self.stride + 1

    def only(self, stops: slice, length: int) -> "Slide":
        """The slide that makes just these stops. Its padding may be negative."""
        before = self.padding[0] - stops.start * self.stride
        reach = (stops.stop - stops.start - 1) * self.stride + self.span
        return self._replace(padding=(before, reach - before - length))

    def overlaps(self, length: int) -> Iterator[tuple[slice, slice]]:
        """For each element of the window, the stops at which it is on a pixel, and those pixels."""
        stops = self.stops(length)
        for start in range(-self.padding[0], self.span - self.padding[0], self.dilation):
            first = max(-(start // self.stride), 0)
            n = max(min((length - 1 - start) // self.stride + 1, stops) - first, 0)
            pixel = start + first * self.stride
            yield slice(first, first + n), slice(pixel, pixel + n * self.stride, self.stride)


class Window(NamedTuple):
    down: Slide
    across: Slide

    @property
    def area(self) -> int:
        return self.down.size * self.across.size

    @property
    def is_padded(self) -> bool:
        return any(self.down.padding + self.across.padding)

    def reversed(self) -> "Window | None":
        """The window that leads from the result back to the image's size, if there is one."""
        if any(slide.stride > 1 or max(slide.padding) >= slide.span for slide in self):
            return None
        paddings = ((s.span - 1 - s.padding[0], s.span - 1 - s.padding[1]) for s in self)
        return Window(*(s._replace(padding=p) for s, p in zip(self, paddings, strict=True)))

    def grid(self, shape: Shape) -> Pair:
        """The height and width of the result."""
        return self.down.stops(shape[2]), self.across.stops(shape[3])

    def over(self, padded: Array, shape: Shape) -> Array:
        """A view of a canvas as (C, row in the window, column in the window, row, column, N)."""
        (down, across), (channel, row, column, image) = self, padded.strides
        sizes = shape[1], down.size, across.size, *self.grid(shape), shape[0]
        within = row * down.dilation, column * across.dilation
        between = row * down.stride, column * across.stride
        return np.ndarray(sizes, padded.dtype, padded, 0, (channel, *within, *between, image))

    def canvas(self, shape: Shape, fill: float, dtype: DType) -> tuple[Array, Array]:
        """Blank padded images with the batch last, and a view of what lies inside the padding."""
        batch, channels, height, width = shape
        (top, bottom), (left, right) = self.down.padding, self.across.padding
        rows, columns = top + height + bottom, left + width + right
        size = channels, rows, columns, batch
        padded = np.full(size, fill, dtype) if fill else np.zeros(size, dtype)
        return padded, padded[:, top : top + height, left : left + width]


@op
@primitive
def windows(x: Array, *, window: Window, fill: float) -> Array:
    """Every window of the images, as (C, element of the window, row, column, N)."""
    patches = _in_place(x, window, fill).copy()
    return patches.reshape(x.shape[1], window.area, *patches.shape[3:])


def _in_place(x: Array, window: Window, fill: float) -> Array:
    """The windows as a view: see `Window.over`."""
    padded = pixels = batch_last_in_memory.forward(x)
    if window.is_padded:
        padded, inside = window.canvas(x.shape, fill, x.dtype)
        inside[...] = pixels
    return window.over(padded, x.shape)


@windows.rule("x")
def windows_grad(g: Array, out: Array, x: Array, *, window: Window, fill: float) -> Array:
    return overlap_add(g, window=window, shape=x.shape)


@op
@primitive
def overlap_add(patches: Array, *, window: Window, shape: Shape) -> Array:
    """Images of the given shape, with each window added back where it came from."""
    padded, inside = window.canvas(shape, 0, patches.dtype)
    places = window.over(padded, shape)
    patches = patches.reshape(places.shape)
    if all(slide.stride >= slide.span for slide in window):  # no two windows share a pixel
        places[...] = patches
    else:
        for i, j in np.ndindex(places.shape[1:3]):
            places[:, i, j] += patches[:, i, j]
    return batch_first(inside)


@overlap_add.rule("patches")
def overlap_add_grad(
    g: Array, out: Array, patches: Array, *, window: Window, shape: Shape
) -> Array:
    return windows(g, window=window, fill=0)


def _candidates(x: Array, window: Window) -> Array:
    return _in_place(x, window, -np.inf if x.dtype.kind == "f" else int(np.iinfo(x.dtype).min))


@op
@primitive
def first_largest(x: Array, largest: Array, *, window: Window) -> Array:
    """Mark one element in each window. As in PyTorch, it is the first of a tie or the last NaN."""
    patches, shape = _candidates(x, window), (x.shape[1], window.area, *largest.shape[1:])
    marks = np.equal(patches, largest[:, None, None], order="C").reshape(shape)
    if window.is_padded:  # padding never wins, even against −∞
        marks &= windows.forward(np.ones((1, 1, *x.shape[2:]), bool), window=window, fill=False)
    if np.isnan(largest).any():
        nans = np.isnan(patches).reshape(shape)
        marks |= nans & (np.cumsum(nans[:, ::-1], axis=1)[:, ::-1] == 1)
    taken = marks[:, 0].copy()
    for element in range(1, window.area):
        taken |= np.greater(marks[:, element], taken, out=marks[:, element])  # and not taken
    return marks


def _one_per_window(g: Array) -> Array:
    """`g` in the shape and the memory order of the windows, whose every element then reads it."""
    return reads_as(lambda: batch_last(g), batch_last_in_memory(g))[:, None]


@primitive
def largest_in_windows(x: Array, window: Window) -> Array:
    patches = _candidates(x, window)
    first, *others = (patches[:, i, j] for i, j in np.ndindex(patches.shape[1:3]))
    largest = np.maximum(first, others.pop() if others else first, order="C")
    for other in others:
        np.maximum(largest, other, out=largest)
    return batch_first(largest)


@op
def max_pool2d(x: Array, *, window: Window) -> Array:
    return largest_in_windows(x, window)


@max_pool2d.rule("x")
def max_pool2d_grad(g: Array, out: Array, x: Array, *, window: Window) -> Array:
    winners = first_largest(x, batch_last(out), window=window)
    routed = zero_unless(_one_per_window(g), called("winners", winners))
    return overlap_add(routed, window=window, shape=x.shape)


@op
def avg_pool2d(x: Array, *, window: Window) -> Array:
    return batch_first(total(windows(x, window=window, fill=0), axis=(1,)) / window.area)


@avg_pool2d.rule("x")
def avg_pool2d_grad(g: Array, out: Array, x: Array, *, window: Window) -> Array:
    shares = _one_per_window(g) / called("n", window.area)
    patches = np.broadcast_to(shares, (x.shape[1], window.area, *shares.shape[2:]))
    return overlap_add(patches, window=window, shape=x.shape)
