"""What the datasets of images share: their transforms, and how they print."""

import operator
import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from ...engine.tools import array_of
from ...files import FilePath
from ...tensor import Tensor
from ...utils.data import Dataset

Transform = Callable[[Any], Any] | None


def _row(rows: Any, index: int) -> Any:
    return (array_of(rows) if isinstance(rows, Tensor) else rows)[operator.index(index)]


class VisionDataset(Dataset):
    """Its examples are the rows of `data` and `targets`, unless a subclass has its own `_read`."""

    classes: Sequence[str]
    data: Any
    targets: Any

    def __init__(self, root: FilePath, transform: Transform, target_transform: Transform) -> None:
        self.root = os.path.expanduser(root)
        self.transform, self.target_transform = transform, target_transform

    @cached_property
    def class_to_idx(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.classes)}

    def _read(self, index: int) -> tuple[Any, Any]:
        # Courses replace `data` and `targets`, sometimes by arrays or lists.
        return Image.fromarray(np.array(_row(self.data, index))), int(_row(self.targets, index))

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        image, label = self._read(index)
        return (
            image if self.transform is None else self.transform(image),
            label if self.target_transform is None else self.target_transform(label),
        )

    def __len__(self) -> int:
        return len(self.data)

    def __repr__(self) -> str:
        lines = [
            f"Dataset {type(self).__name__}",
            f"    Number of datapoints: {len(self)}",
            f"    Root location: {self.root}",
        ]
        if hasattr(self, "train"):
            lines.append(f"    Split: {'Train' if self.train else 'Test'}")
        steps = {"Transform: ": self.transform, "Target transform: ": self.target_transform}
        shown = [
            title + repr(step).replace("\n", "\n" + " " * len(title))
            for title, step in steps.items()
            if step is not None
        ]
        return "\n".join([*lines, "    StandardTransform", *shown] if shown else lines)
