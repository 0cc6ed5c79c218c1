"""Reading a photo as a viewer shows it: upright, in RGB, and on white where it is transparent."""

import contextlib
from collections.abc import Iterable

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from ..files import FilePath

# torchvision leaves out the second row in silence, though phones and browsers save such files.
IMG_EXTENSIONS = (
    ".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp",
    ".jfif", ".gif", ".avif", ".heic", ".heif",
)  # fmt: skip
# A phone stores the pixels as its sensor gave them, and one of these numbers. Pillow's own
# `exif_transpose` also rewrites the other tags, and so fails on a photo that has a faulty one.
UPRIGHT = {
    2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE",
    6: "ROTATE_270", 7: "TRANSVERSE", 8: "ROTATE_90",
}  # fmt: skip


def require_decoders(paths: Iterable[str]) -> None:
    """Refuse an iPhone's own format before the training starts, unless Pillow has a plugin."""
    for path in paths:
        if path.lower().endswith((".heic", ".heif")) and ".heic" not in Image.EXTENSION:
            raise OSError(
                f"Pillow cannot read HEIC photos such as {path}. Export them as JPEG, or run "
                "`pip install pillow-heif` and call pillow_heif.register_heif_opener() first."
            )


def default_loader(path: FilePath) -> Image.Image:
    """The photo in this file as an RGB image. A damaged or huge one is refused with its path."""
    require_decoders([str(path)])
    with open(path, "rb") as file:
        try:
            image = Image.open(file)  # this reads only the header
            if image.width * image.height > (Image.MAX_IMAGE_PIXELS or np.inf):
                raise Image.DecompressionBombError
            image.load()
            return _upright(image, _rgb(image))
        except (Image.DecompressionBombError, Image.DecompressionBombWarning):
            raise OSError(
                f"{path} has more than {Image.MAX_IMAGE_PIXELS:,} pixels. Save a smaller copy, "
                "or raise PIL.Image.MAX_IMAGE_PIXELS."
            ) from None
        except Exception as error:  # Pillow's decoders raise errors of many types
            is_unknown = isinstance(error, UnidentifiedImageError)
            cause = "it is damaged, or in a format that Pillow lacks" if is_unknown else error
            raise OSError(f"Cannot read {path}: {cause}. Remove it, or save it again.") from None


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode in ("I", "F") and image.format == "TIFF":
        raise ValueError("its pixels have 32 bits, so the value of white is not known")
    if image.mode.startswith("I"):  # 16 bits, which `convert` would clip to white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _upright(source: Image.Image, image: Image.Image) -> Image.Image:
    with contextlib.suppress(KeyError, SyntaxError):  # no turn is needed, or the tags are faulty
        return image.transpose(
            Image.Transpose[UPRIGHT[source.getexif()[ExifTags.Base.Orientation]]]
        )
    return image
