"""The networks that are timed, with one start and one batch for every contestant."""

import itertools
from dataclasses import dataclass

import numpy as np


@dataclass
class Network:
    """Written as "64-128-10@64" (the layers' sizes, then the batch) or as "cnn@64"."""

    name: str

    def __post_init__(self):
        layers, batch = self.name.split("@")
        self.batch, self.is_cnn = int(batch), layers == "cnn"
        if self.is_cnn:  # two rounds of 3 × 3 convolution, ReLU and 2 × 2 pooling, then linear
            self.row, self.shapes = (1, 28, 28), [(8, 1, 3, 3), (16, 8, 3, 3), (10, 16 * 7 * 7)]
        else:
            sizes = [int(size) for size in layers.split("-")]
            self.row, self.shapes = (sizes[0],), [(b, a) for a, b in itertools.pairwise(sizes)]

    def weights(self):
        """A weight and a bias for each layer."""
        rng = np.random.default_rng(0)
        return [
            (rng.uniform(-1, 1, part) / np.sqrt(np.prod(shape[1:]))).astype(np.float32)
            for shape in self.shapes
            for part in (shape, shape[:1])
        ]

    def batches(self, count=8):
        """Random rows. Each label also turns up with another, so that the loss cannot reach 0."""
        rng = np.random.default_rng(1)
        rows = [rng.standard_normal((self.batch, *self.row), np.float32) for _ in range(count // 2)]
        return [(x, rng.integers(0, self.shapes[-1][0], self.batch)) for x in rows + rows]

    def model(self, library):
        """The network in PyTorch or in tinygrad_ce: the code is the same."""
        nn, layers = library.nn, []
        for outputs, inputs, *kernel in self.shapes:
            if kernel:
                layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
            else:
                layers += [nn.Flatten()] if self.is_cnn else []
                layers += [nn.Linear(inputs, outputs), nn.ReLU()]
        model = nn.Sequential(*layers[:-1])
        weights = map(library.tensor, self.weights())
        model.load_state_dict(dict(zip(model.state_dict(), weights, strict=True)))
        return model
