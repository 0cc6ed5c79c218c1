"""Changes of colour, of PIL images."""

from PIL import Image, ImageChops, ImageEnhance

from .conversion import require_pil


def rgb_to_grayscale(img: Image.Image, num_output_channels: int = 1) -> Image.Image:
    """0.299·red + 0.587·green + 0.114·blue, in 1 channel or in 3 equal ones."""
    if num_output_channels not in (1, 3):
        raise ValueError(f"Got num_output_channels={num_output_channels}. Use 1 or 3.")
    return require_pil(img).convert("L").convert("L" if num_output_channels == 1 else "RGB")


def adjust_brightness(img: Image.Image, brightness_factor: float) -> Image.Image:
    """Multiply the distance from black.

    >>> adjust_brightness(Image.new("L", (1, 1), 100), 1.5).getpixel((0, 0))
    150
    """
    return ImageEnhance.Brightness(require_pil(img)).enhance(brightness_factor)


def adjust_contrast(img: Image.Image, contrast_factor: float) -> Image.Image:
    """Multiply the distance from the mean grey of the image."""
    return ImageEnhance.Contrast(require_pil(img)).enhance(contrast_factor)


def adjust_saturation(img: Image.Image, saturation_factor: float) -> Image.Image:
    """Multiply the distance of each pixel from its own grey."""
    return ImageEnhance.Color(require_pil(img)).enhance(saturation_factor)


def adjust_hue(img: Image.Image, hue_factor: float) -> Image.Image:
    """Turn each colour by this part of the colour circle. A third takes red to green.

    >>> adjust_hue(Image.new("RGB", (1, 1), "red"), 1 / 3).getpixel((0, 0))
    (0, 255, 0)
    """
    if Image.getmodebase(require_pil(img).mode) == "L":
        return img
    turn = Image.new("HSV", img.size, (int(hue_factor * 255) % 256, 0, 0))
    return ImageChops.add_modulo(img.convert("HSV"), turn).convert(img.mode)
