"""MNIST and Fashion-MNIST, with the folder layout, mirrors and checksums of torchvision."""

import os
from collections.abc import Sequence
from pathlib import Path

from ...engine.tools import array_of
from ...files import FilePath
from ..downloads import download_file
from ..idx import damaged, read_idx
from .base import Transform, VisionDataset


class MNIST(VisionDataset):
    """Handwritten digits (LeCun, Cortes and Burges), as pairs of a PIL image and a class.

    The files are in `root/MNIST/raw`, gzipped or not. `download=True` fetches the missing ones.
    """

    mirrors: Sequence[str] = (
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "http://yann.lecun.com/exdb/mnist/",
    )
    resources: Sequence[tuple[str, str]] = (
        ("train-images-idx3-ubyte.gz", "f68b3c2dcbeaaa9fbdd348bbdeb94873"),
        ("train-labels-idx1-ubyte.gz", "d53e105ee54ea40749a09fcbcd1e9432"),
        ("t10k-images-idx3-ubyte.gz", "9fb629c4189551a2d022fa330f9573f3"),
        ("t10k-labels-idx1-ubyte.gz", "ec29112dd5afa0611ce80d1b7f02629c"),
    )
    classes: Sequence[str] = [
        "0 - zero", "1 - one", "2 - two", "3 - three", "4 - four",
        "5 - five", "6 - six", "7 - seven", "8 - eight", "9 - nine",
    ]  # fmt: skip

    # Older courses use these names.
    train_data = test_data = property(lambda self: self.data)
    train_labels = test_labels = property(lambda self: self.targets)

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
        if download:
            self.download()
        part = "train" if train else "t10k"
        images = self._path(f"{part}-images-idx3-ubyte.gz")
        labels = self._path(f"{part}-labels-idx1-ubyte.gz")
        for path in (images, labels):
            if not path.exists():
                raise RuntimeError(
                    f"Dataset not found: there is no {path}, gzipped or not. "
                    "Use download=True, or copy the file there."
                )
        self.data, self.targets = read_idx(images, ndim=3), read_idx(labels, ndim=1).long()
        if len(self.data) != len(self.targets):
            counts = f"{len(self.targets):,} labels for the {len(self.data):,} images"
            raise damaged(labels, f"it has {counts} of {images.name}")
        if (top := array_of(self.targets).max(initial=0)) >= len(self.classes):
            raise damaged(labels, f"it has the label {top}, with only {len(self.classes)} classes")

    @property
    def raw_folder(self) -> str:
        return os.path.join(self.root, type(self).__name__, "raw")

    def _path(self, name: str) -> Path:
        """The uncompressed file if there is one, or else the gzipped file."""
        gzipped = Path(self.raw_folder, name)
        return plain if (plain := gzipped.with_suffix("")).exists() else gzipped

    def download(self) -> None:
        """Fetch the missing files of both the training set and the test set."""
        for name, md5 in self.resources:
            if not (path := self._path(name)).exists():
                download_file(path, self.mirrors, md5)


class FashionMNIST(MNIST):
    """Pictures of clothes (Xiao, Rasul and Vollgraf), in `root/FashionMNIST/raw`. See `MNIST`."""

    mirrors = ("http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",)
    resources = (
        ("train-images-idx3-ubyte.gz", "8d4fb7e6c68d591d4c3dfef9ec88bf0d"),
        ("train-labels-idx1-ubyte.gz", "25c81989df183df01b3e8a0aad5dffbe"),
        ("t10k-images-idx3-ubyte.gz", "bef4ecab320f06d8554ea6380940ec79"),
        ("t10k-labels-idx1-ubyte.gz", "bb300cfdad3c16e7a12a480ee83cd310"),
    )
    classes: Sequence[str] = [
        "T-shirt/top", "Trouser", "Pullover", "Dress", "Coat",
        "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot",
    ]  # fmt: skip
