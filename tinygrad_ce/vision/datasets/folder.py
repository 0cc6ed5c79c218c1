"""A folder of photos, with one subfolder for each class."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ...files import FilePath
from ..photos import IMG_EXTENSIONS, default_loader, require_decoders
from .base import Transform, VisionDataset


class ImageFolder(VisionDataset):
    """The photos in `root/cat`, `root/dog` and so on. Classes are numbered in sorted order.

    `samples` lists each path with its class. A file is read when its example is asked for.
    """

    def __init__(
        self,
        root: FilePath,
        transform: Transform = None,
        target_transform: Transform = None,
        loader: Callable[[str], Any] = default_loader,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
    ) -> None:
        super().__init__(root, transform, target_transform)
        self.loader = loader
        self.classes, self.class_to_idx = self.find_classes(self.root)
        is_valid_file = is_valid_file or (lambda path: path.lower().endswith(IMG_EXTENSIONS))
        self.samples: list[tuple[str, int]] = []
        for name, label in sorted(self.class_to_idx.items()):
            folder = os.path.join(self.root, name)
            paths = [os.path.join(*parts) for parts in sorted(_files(folder))]
            if not (paths := list(filter(is_valid_file, paths))) and not allow_empty:
                raise FileNotFoundError(
                    f"Found no valid file in {folder}. Add photos ({' '.join(IMG_EXTENSIONS)}), "
                    "remove the folder, or use allow_empty=True."
                )
            if loader is default_loader:
                require_decoders(paths)
            self.samples += [(path, label) for path in paths]
        self.imgs, self.targets = self.samples, [label for _, label in self.samples]

    def find_classes(self, directory: FilePath) -> tuple[list[str], dict[str, int]]:
        """The names of the classes, and the number of each. A subclass may choose others."""
        folders = [path.name for path in Path(directory).iterdir() if path.is_dir()]
        if not (classes := sorted(filter(_is_visible, folders))):
            raise FileNotFoundError(
                f"Found no class folder in {directory}. Put the photos of each class in a folder "
                f"of their own, such as {os.path.join(directory, 'cat')}."
            )
        return classes, {name: i for i, name in enumerate(classes)}

    def _read(self, index: int) -> tuple[Any, Any]:
        path, label = self.samples[index]
        return self.loader(path), label

    def __len__(self) -> int:
        return len(self.samples)


def _is_visible(name: str) -> bool:
    """macOS and Jupyter leave hidden copies, with the endings of the photos, beside them."""
    return not name.startswith(".") and name != "__MACOSX"


def _files(top: str) -> Iterator[tuple[str, str]]:
    """The folder and the name of each visible file, at any depth."""
    for folder, subfolders, names in os.walk(top, followlinks=True):
        subfolders[:] = filter(_is_visible, subfolders)
        yield from ((folder, name) for name in filter(_is_visible, names))
