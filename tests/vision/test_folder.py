import io
import re
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from tinygrad_ce.vision.datasets import ImageFolder
from tinygrad_ce.vision.datasets.folder import default_loader

PIXELS = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)
GREY = PIXELS[..., :1].repeat(3, axis=2)
IN_ORDER = ["Dog/1.JPG", "Dog/10.png", "Dog/2.jpeg", "Dog/0/a.bmp", "cat/a.webp", "猫/照片.tif"]


def encoded(image, format="PNG", **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(content := io.BytesIO(), format, **options)
    return content.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


@pytest.fixture
def root(tmp_path):
    for name in reversed(IN_ORDER):
        format = Image.registered_extensions()[(tmp_path / name).suffix.lower()]
        write(tmp_path / name, encoded(PIXELS, format))
    return tmp_path


def test_classes_and_files_are_sorted_and_clutter_is_left_out(root):
    clutter = "Dog/Thumbs.db .DS_Store Dog/._1.JPG __MACOSX/Dog/._1.JPG .ipynb_checkpoints/a.png"
    for name in [*clutter.split(), "cat/.ipynb_checkpoints/a-checkpoint.png"]:
        write(root / name, b"not a photo")
    photos = ImageFolder(root, np.array, str)
    assert photos.classes == ["Dog", "cat", "猫"]
    assert photos.class_to_idx == {"Dog": 0, "cat": 1, "猫": 2}
    assert photos.targets == [0, 0, 0, 0, 1, 2]
    assert [path for path, _ in photos.imgs] == [str(root / name) for name in IN_ORDER]
    assert [(x.shape, y) for x, y in photos] == [(PIXELS.shape, y) for y in "000012"]
    np.testing.assert_array_equal(photos[-1][0], PIXELS)


def test_an_ordinary_folder_gives_what_torchvision_gives(root):
    reference = pytest.importorskip("torchvision").datasets.ImageFolder
    for mode, format in [("L", "JPEG"), ("CMYK", "JPEG"), ("P", "PNG"), ("1", "PNG")]:
        write(root / f"cat/{mode}.jpg", encoded(Image.fromarray(PIXELS).convert(mode), format))
    ours, theirs = ImageFolder(root), reference(root)
    assert (ours.samples, repr(ours)) == (theirs.samples, repr(theirs))
    assert [(x.tobytes(), y) for x, y in ours] == [(x.tobytes(), y) for x, y in theirs]


def test_the_user_chooses_the_files_and_how_to_read_them(root):
    options = {"loader": str.upper, "is_valid_file": lambda path: path.endswith("tif")}
    with pytest.raises(FileNotFoundError, match=r"Dog.*allow_empty"):
        ImageFolder(root, **options)
    photos = ImageFolder(root, **options, allow_empty=True)
    assert list(photos) == [(str(root / IN_ORDER[-1]).upper(), 2)]
    with pytest.raises(FileNotFoundError, match="no class folder"):
        ImageFolder(root / "cat")


def test_formats_of_phones_and_browsers_are_not_left_out_in_silence(root):
    write(root / "cat/b.jfif", encoded(PIXELS, "JPEG"))
    assert ImageFolder(root).targets.count(1) == 2
    write(root / "cat/IMG_1.HEIC", b"\0\0\0\x18ftypheic")
    with pytest.raises(OSError, match=r"IMG_1\.HEIC.*pillow-heif"):
        ImageFolder(root)


def palette_with_a_hole():
    image = Image.fromarray(np.uint8([[0, 1]]))
    image.putpalette([0, 0, 0, 10, 20, 30])
    return encoded(image, transparency=0)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (encoded(GREY[..., 0]), GREY),
        (encoded(GREY[..., 0].astype(np.uint16) * 257), GREY),
        (encoded(GREY[..., 0].astype(np.uint16) * 257, "TIFF"), GREY),
        (encoded(Image.fromarray(PIXELS).convert("CMYK"), "TIFF"), PIXELS),
        (encoded(np.uint8([[[0, 0, 0, 0], [5, 0, 255, 51]]])), [[[255] * 3, [205, 204, 255]]]),
        (encoded(np.uint8([[[0, 0], [7, 255]]])), [[[255] * 3, [7] * 3]]),
        (palette_with_a_hole(), [[[255] * 3, [10, 20, 30]]]),
        (encoded(PIXELS, exif=b"Exif\0\0faulty tags"), PIXELS),
    ],
    ids=["grey", "16 bits", "16-bit TIFF", "CMYK", "RGBA", "grey and alpha", "palette", "bad EXIF"],
)
def test_a_photo_is_read_as_a_viewer_shows_it(tmp_path, content, expected):
    np.testing.assert_array_equal(default_loader(write(tmp_path / "a.png", content)), expected)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_turned_photo_is_upright(tmp_path, orientation, format):
    upright = np.kron(np.uint8([[0, 50, 100], [150, 200, 250]]), np.ones((8, 8), np.uint8))
    # EXIF names the sides of the scene at which the first row and the first column are.
    rows_first = upright.T if orientation > 4 else upright
    down, across = [(1, 1), (1, -1), (-1, -1), (-1, 1)][(orientation - 1) % 4]
    if orientation in (6, 8):
        down, across = across, down
    (exif := Image.Exif())[0x0112] = orientation
    path = write(
        tmp_path / "a", encoded(rows_first[::down, ::across], format, exif=exif, lossless=True)
    )
    np.testing.assert_array_equal(np.array(default_loader(path))[..., 0], upright)


def png_that_claims(side):
    content = encoded(PIXELS)
    header = b"IHDR" + struct.pack(">2I", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "damaged"),
        (b"<html>Not found</html>", "damaged"),
        (encoded(PIXELS, "JPEG")[:-50], "truncated"),
        (encoded(PIXELS)[:-200], "truncated"),
        (encoded(np.ones((2, 2), np.float32), "TIFF"), "32 bits"),
        (png_that_claims(10_000), "smaller copy"),
        (png_that_claims(100_000), "smaller copy"),
    ],
    ids=["empty", "a page", "cut JPEG", "cut PNG", "floats", "huge", "enormous"],
)
def test_a_damaged_or_huge_photo_is_refused_with_its_path(root, content, cause):
    path = write(root / "猫/bad.jpg", content)
    with pytest.raises(OSError, match=f"{re.escape(str(path))}.*{cause}"):
        list(ImageFolder(root))
