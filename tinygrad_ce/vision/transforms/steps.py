"""Each transform that is not random, as an object that holds its options, ready for `Compose`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from PIL import Image

from ...engine.tools import Array, Operand
from ...tensor import Tensor
from .color import rgb_to_grayscale
from .conversion import normalize, pil_to_tensor, to_pil_image, to_tensor
from .geometry import Fill, Lengths, Picture, center_crop, pad
from .resizing import Interpolation, InterpolationMode, resize

# Both versions of the transforms share these. Each version has its own `Resize`.
__all__ = [
    "CenterCrop", "Compose", "Grayscale", "Lambda", "Normalize", "PILToTensor", "Pad",
    "ToPILImage", "ToTensor",
]  # fmt: skip


@dataclass(eq=False)
class Compose:
    """Apply transforms in order.

    >>> Compose([Resize(2), ToTensor()])(Image.new("L", (28, 28))).shape
    (1, 2, 2)
    """

    transforms: Sequence[Callable[[Any], Any]]

    def __call__(self, img: object) -> Any:
        for transform in self.transforms:
            img = transform(img)
        return img

    def __repr__(self) -> str:
        return "Compose(" + "".join(f"\n    {step}" for step in self.transforms) + "\n)"


@dataclass(eq=False)
class Lambda:
    """Apply a function of your own.

    >>> Lambda(tg.flatten)(tg.ones(1, 2, 2)).shape
    (4,)
    """

    lambd: Callable[[Any], Any] = field(repr=False)

    def __call__(self, img: object) -> Any:
        return self.lambd(img)


@dataclass(eq=False)
class ToTensor:
    """From a PIL image to floats from 0 to 1, of shape (channels, height, width)."""

    def __call__(self, pic: Image.Image | Array) -> Tensor:
        return to_tensor(pic)


@dataclass(eq=False)
class PILToTensor:
    """From a PIL image to bytes, of shape (channels, height, width)."""

    def __call__(self, pic: Image.Image) -> Tensor:
        return pil_to_tensor(pic)


@dataclass(eq=False)
class ToPILImage:
    """From a tensor or an array to a PIL image."""

    mode: str | None = None

    def __call__(self, pic: Tensor | Array) -> Image.Image:
        return to_pil_image(pic, self.mode)


@dataclass(eq=False)
class Normalize:
    """Subtract each channel's mean, and divide by its standard deviation."""

    mean: Operand
    std: Operand
    inplace: bool = field(default=False, repr=False)

    def __call__(self, tensor: Tensor) -> Tensor:
        return normalize(tensor, self.mean, self.std, self.inplace)


@dataclass(eq=False)
class Resize:
    """Resize to (height, width). One number is the new shorter side."""

    size: Lengths
    interpolation: Interpolation = InterpolationMode.BILINEAR
    max_size: int | None = None
    antialias: bool | None = True

    def __call__(self, img: Picture) -> Picture:
        return resize(img, self.size, self.interpolation, self.max_size, self.antialias)


@dataclass(eq=False)
class Pad:
    """Add a border to the image."""

    padding: Lengths
    fill: Fill = 0
    padding_mode: str = "constant"

    def __call__(self, img: Picture) -> Picture:
        return pad(img, self.padding, self.fill, self.padding_mode)


@dataclass(eq=False)
class CenterCrop:
    """Keep the middle of the image."""

    size: Lengths

    def __call__(self, img: Picture) -> Picture:
        return center_crop(img, self.size)


@dataclass(eq=False)
class Grayscale:
    """Remove the colours. The result has 1 channel, or 3 equal ones."""

    num_output_channels: int = 1

    def __call__(self, img: Image.Image) -> Image.Image:
        return rgb_to_grayscale(img, self.num_output_channels)
