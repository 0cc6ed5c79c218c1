"""CIFAR-10, from its binary edition. The Python edition is a pickle, which can run code."""

import gzip
import tarfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import IO

import numpy as np

from ...engine.tools import Array
from ...files import FilePath
from ..downloads import download_file
from ..idx import CHUNK, damaged
from .base import Transform, VisionDataset

RECORD = 1 + 3 * 32 * 32  # a label, and then the red, the green and the blue pixels
BATCH = 10_000 * RECORD


class CIFAR10(VisionDataset):
    """Colour photos of 32 × 32 pixels in ten classes (Krizhevsky, Nair and Hinton).

    They are in `root/cifar-10-batches-bin`, or in `root/cifar-10-binary.tar.gz`, which
    `download=True` fetches.
    """

    mirrors: Sequence[str] = ("https://www.cs.toronto.edu/~kriz/",)
    filename, tgz_md5 = "cifar-10-binary.tar.gz", "c32a1d4ab5d03f1284b67883e8d87530"
    classes: Sequence[str] = [
        "airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck",
    ]  # fmt: skip

    def __init__(
        self,
        root: FilePath,
        train: bool = True,
        transform: Transform = None,
        target_transform: Transform = None,
        download: bool = False,
    ) -> None:
        super().__init__(root, transform, target_transform)
        self.train = train
        names = [f"data_batch_{i}.bin" for i in range(1, 6)] if train else ["test_batch.bin"]
        records = np.concatenate(self._batches(names, download))
        self.data = records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        self.targets = records[:, 0].tolist()

    def _batches(self, names: list[str], download: bool) -> list[Array]:
        paths = [Path(self.root, "cifar-10-batches-bin", name) for name in names]
        if not (missing := [path for path in paths if not path.exists()]):
            return [_records(path.open("rb"), path) for path in paths]
        if not (archive := Path(self.root, self.filename)).exists() and download:
            download_file(archive, self.mirrors, self.tgz_md5)
        if archive.exists():
            return _from_archive(archive, names)
        cause = f"there is no {missing[0]}"
        if any(Path(self.root).glob("cifar-10-*py*")):
            cause = f"{self.root} has the Python edition, a pickle, and we read only the binary one"
        raise RuntimeError(
            f"Dataset not found: {cause}. Use download=True, or copy {self.filename} into "
            f"{self.root}. It is at https://www.cs.toronto.edu/~kriz/cifar.html."
        )


def _records(file: IO[bytes], path: Path) -> Array:
    with file:
        values = np.frombuffer(file.read(BATCH + 1), np.uint8)
    if not len(values) or len(values) % RECORD or values[::RECORD].max() > 9:
        raise damaged(path, f"a batch must be records of {RECORD:,} bytes, with labels from 0 to 9")
    return values.reshape(-1, RECORD)


def _from_archive(path: Path, names: list[str]) -> list[Array]:
    """Read the members of these names into memory, in one pass. Nothing is extracted."""
    found = {}
    try:
        with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
            for member in archive:
                name = Path(member.name).name
                if name in names and member.isfile() and (file := archive.extractfile(member)):
                    found[name] = _records(file, path)
            while stream.read(CHUNK):  # gzip compares its checksum only at the end
                pass
    except (EOFError, gzip.BadGzipFile, tarfile.TarError, zlib.error) as error:
        raise damaged(path, f"it cannot be unpacked ({error})") from None
    if missing := [name for name in names if name not in found]:
        raise damaged(path, f"it has no {missing[0]}")
    return [found[name] for name in names]
