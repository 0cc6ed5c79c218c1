"""Between PIL images, which are (height, width, channels), and tensors, with channels first."""

import numpy as np
from PIL import Image

from ...engine.tools import (
    QUIET,
    Array,
    Default,
    Operand,
    Value,
    array_of,
    may_be_transposed,
    node_of,
    snapshot,
)
from ...tensor import Tensor


def require_pil(img: object) -> Image.Image:
    if not isinstance(img, Image.Image):
        raise TypeError(
            f"Rotations and changes of colour take a PIL image, but got {type(img).__name__}. "
            "Put this step before ToTensor() or ToImage(), or after ToPILImage()."
        )
    return img


def _channels_first(pic: Image.Image | Array) -> Array:
    if not isinstance(pic, (Image.Image, np.ndarray)):
        raise TypeError(
            f"Expected a PIL image or an ndarray, but got {type(pic).__name__}. "
            "If it is already a tensor, leave out the conversion."
        )
    pixels = np.asarray(pic)
    if pixels.ndim not in (2, 3):
        raise ValueError(f"Got an image of shape {pixels.shape}. Give (height, width, channels).")
    return snapshot(pixels[None] if pixels.ndim == 2 else pixels.transpose(2, 0, 1).copy())


def pil_to_tensor(pic: Image.Image | Array) -> Tensor:
    """The pixels as a tensor of shape (channels, height, width), with their values unchanged.

    >>> pil_to_tensor(Image.new("L", (2, 1), 255)).tolist()
    [[[255, 255]]]
    """
    return Value.wrap(_channels_first(pic))


def to_tensor(pic: Image.Image | Array) -> Tensor:
    """The pixels as a tensor of shape (channels, height, width). Bytes become floats from 0 to 1.

    >>> to_tensor(Image.new("L", (2, 1), 255)).tolist()
    [[[1.0, 1.0]]]
    """
    if isinstance(pic, Image.Image) and pic.mode == "1":
        pic = pic.convert("L")
    pixels = _channels_first(pic)
    return Value.wrap(pixels.astype(Default.dtype) / 255 if pixels.dtype == np.uint8 else pixels)


def to_pil_image(pic: Tensor | Array, mode: str | None = None) -> Image.Image:
    """A PIL image of a tensor or an array. Floats from 0 to 1 become bytes.

    >>> to_pil_image(tg.ones(3, 1, 2)).getpixel((0, 0))
    (255, 255, 255)
    """
    if not isinstance(pic, Tensor | np.ndarray):
        raise TypeError(f"to_pil_image got {type(pic).__name__}. Give a tensor or an ndarray.")
    pixels = snapshot(pic)
    if pixels.ndim == 3 and isinstance(pic, Tensor):
        pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim not in (2, 3) or (pixels := np.atleast_3d(pixels)).shape[2] > 4:
        raise ValueError(
            f"to_pil_image got shape {pic.shape}. Give one image with up to 4 channels: "
            "first in a tensor, or last in an ndarray."
        )
    if pixels.dtype.kind == "f" and mode != "F":
        pixels = (pixels * 255).astype(np.uint8)
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    if mode not in (None, image.mode):
        raise ValueError(f"Got mode={mode!r} for pixels of mode {image.mode}. Leave out the mode.")
    return image


def normalize(tensor: Tensor, mean: Operand, std: Operand, inplace: bool = False) -> Tensor:
    """(tensor − mean) / std, with one mean and one std for each channel.

    >>> normalize(tg.ones(1, 1, 2), mean=[0.5], std=[0.25]).tolist()
    [[[2.0, 2.0]]]
    """
    if not isinstance(tensor, Tensor) or not tensor.is_floating_point():
        found = tensor.dtype if isinstance(tensor, Tensor) else type(tensor).__name__
        raise TypeError(f"Normalize needs a float tensor, but got {found}. Put ToTensor() first.")
    pixels = array_of(tensor)
    shift = np.asarray(mean, pixels.dtype).reshape(-1, 1, 1)
    scale = np.asarray(std, pixels.dtype).reshape(-1, 1, 1)
    if pixels.ndim < 3 or not {len(shift), len(scale)} <= {1, pixels.shape[-3]}:
        raise ValueError(
            f"Normalize got mean={mean} and std={std} for shape {tensor.shape}. Give an image "
            "of shape (channels, height, width), and one number for each channel."
        )
    if np.count_nonzero(scale) < len(scale):
        raise ValueError(f"Normalize got std={std}, and cannot divide by 0. Use a std above 0.")
    if node_of(tensor) is None and not may_be_transposed(tensor):  # plain data needs no ops
        result = Value.wrap(QUIET.copy().run(lambda: (pixels - shift) / scale))
    else:
        result = (tensor - shift) / scale
    return tensor.copy_(result) if inplace else result
