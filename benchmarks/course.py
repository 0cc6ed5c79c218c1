"""The models of a first course, written as its students write them.

Each function takes the library, PyTorch or ours, and its sizes. It returns a model and the shapes
of a batch. An `Integers` stands for class indices or tokens.
"""

import math
from typing import NamedTuple


class Integers(NamedTuple):
    count: int
    shape: tuple[int, ...]


def scalars(torch, width=6):
    """One tensor for each number, as in micrograd."""
    nn = torch.nn

    class Neuron(nn.Module):
        def __init__(self, inputs):
            super().__init__()
            self.w = nn.ParameterList(nn.Parameter(torch.randn(())) for _ in range(inputs))
            self.b = nn.Parameter(torch.randn(()))
            self.weights = list(self.w)

        def forward(self, xs):
            return sum((w * x for w, x in zip(self.weights, xs, strict=True)), self.b).tanh()

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            sizes = [(3, width), (width, width), (width, 2)]
            self.layers = nn.ModuleList(
                nn.ModuleList(Neuron(a) for _ in range(b)) for a, b in sizes
            )

        def forward(self, x):
            xs = [x[0, i] for i in range(3)]
            for layer in self.layers:
                xs = [neuron(xs) for neuron in layer]
            return torch.stack(xs)[None]

    return Net(), (1, 3), Integers(2, (1,))


def characters(torch, batch=32, context=3, size=10, width=200):
    """Embedding, BatchNorm and tanh."""
    nn = torch.nn
    layers = nn.Embedding(27, size), nn.Flatten(), nn.Linear(context * size, width, bias=False)
    model = nn.Sequential(*layers, nn.BatchNorm1d(width), nn.Tanh(), nn.Linear(width, 27))
    return model, Integers(27, (batch, context)), Integers(27, (batch,))


def rnn(torch, batch=32, steps=24, size=16, width=64):
    """A loop over time, written by hand."""
    nn = torch.nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.output = nn.Embedding(27, size), nn.Linear(width, 27)
            self.input, self.recurrent = nn.Linear(size, width), nn.Linear(width, width)

        def forward(self, tokens):
            x, h = self.embed(tokens), torch.zeros(batch, width)
            for t in range(steps):
                h = torch.tanh(self.input(x[:, t]) + self.recurrent(h))
            return self.output(h)

    return Net(), Integers(27, (batch, steps)), Integers(27, (batch,))


def lstm(torch, batch=32, steps=24, size=32, width=64, layer="LSTM"):
    nn = torch.nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.output = nn.Embedding(65, size), nn.Linear(width, 65)
            self.recurrent = getattr(nn, layer)(size, width, batch_first=True)

        def forward(self, tokens):
            return self.output(self.recurrent(self.embed(tokens))[0]).flatten(0, 1)

    return Net(), Integers(65, (batch, steps)), Integers(65, (batch * steps,))


def gru(torch, **sizes):
    return lstm(torch, layer="GRU", **sizes)


def transformer(torch, batch=16, steps=32, width=64, heads=4, blocks=2):
    """Attention written by hand, with LayerNorm, dropout and GELU."""
    nn = torch.nn

    class Block(nn.Module):
        def __init__(self):
            super().__init__()
            self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
            self.qkv, self.project = nn.Linear(width, 3 * width), nn.Linear(width, width)
            widen, narrow = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
            self.mlp, self.drop = nn.Sequential(widen, nn.GELU(), narrow), nn.Dropout(0.1)
            self.register_buffer("mask", torch.tril(torch.ones(steps, steps)))

        def forward(self, x):
            parts = self.qkv(self.norm1(x)).split(width, dim=2)
            q, k, v = (part.view(batch, steps, heads, -1).transpose(1, 2) for part in parts)
            scores = q @ k.transpose(-2, -1) / math.sqrt(width // heads)
            weights = self.drop(scores.masked_fill(self.mask == 0, -math.inf).softmax(-1))
            mixed = (weights @ v).transpose(1, 2).contiguous().view(batch, steps, width)
            x = x + self.drop(self.project(mixed))
            return x + self.drop(self.mlp(self.norm2(x)))

    layers = [Block() for _ in range(blocks)]
    head = nn.LayerNorm(width), nn.Linear(width, 65), nn.Flatten(0, 1)
    model = nn.Sequential(nn.Embedding(65, width), *layers, *head)
    return model, Integers(65, (batch, steps)), Integers(65, (batch * steps,))


def attention(torch, batch=16, steps=32, width=64, heads=4, blocks=2):
    """The library's own encoder layers."""
    nn = torch.nn
    layers = [
        nn.TransformerEncoderLayer(width, heads, 4 * width, batch_first=True) for _ in range(blocks)
    ]
    model = nn.Sequential(nn.Embedding(65, width), *layers, nn.Linear(width, 65), nn.Flatten(0, 1))
    return model, Integers(65, (batch, steps)), Integers(65, (batch * steps,))


def lenet(torch, batch=64):
    """With BatchNorm, sigmoid and average pooling."""
    nn = torch.nn
    model = nn.Sequential(
        *(nn.Conv2d(1, 6, 5, padding=2), nn.BatchNorm2d(6), nn.Sigmoid(), nn.AvgPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.BatchNorm2d(16), nn.Sigmoid(), nn.AvgPool2d(2), nn.Flatten()),
        *(nn.Linear(400, 120), nn.BatchNorm1d(120), nn.Sigmoid()),
        *(nn.Linear(120, 84), nn.BatchNorm1d(84), nn.Sigmoid(), nn.Linear(84, 10)),
    )
    return model, (batch, 1, 28, 28), Integers(10, (batch,))


def cnn(torch, batch=64, side=28, colours=1, channels=8):
    """Two rounds of 3 × 3 convolution, ReLU and max pooling."""
    nn, layers = torch.nn, []
    for a, b in ((colours, channels), (channels, 2 * channels)):
        layers += [nn.Conv2d(a, b, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(2 * channels * (side // 4) ** 2, 10))
    return model, (batch, colours, side, side), Integers(10, (batch,))


def _block(nn, inputs, outputs):
    return nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()


def colour(torch, batch=96, side=32, channels=16):
    """Two rounds of convolution, BatchNorm, ReLU and max pooling, on colour photos."""
    nn = torch.nn
    model = nn.Sequential(
        *(*_block(nn, 3, channels), nn.MaxPool2d(2)),
        *(*_block(nn, channels, 2 * channels), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(2 * channels * (side // 4) ** 2, 10)),
    )
    return model, (batch, 3, side, side), Integers(10, (batch,))


def resnet(torch, batch=96, side=32, channels=16, blocks=2):
    """One convolution, and then pairs of them with a skip connection."""
    nn = torch.nn

    class Residual(nn.Module):
        def __init__(self):
            super().__init__()
            first, second = _block(nn, channels, channels), _block(nn, channels, channels)
            self.layers = nn.Sequential(*first, *second[:2])

        def forward(self, x):
            return torch.relu(x + self.layers(x))

    body = *_block(nn, 3, channels), *(Residual() for _ in range(blocks))
    model = nn.Sequential(*body, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 10))
    return model, (batch, 3, side, side), Integers(10, (batch,))


def text(torch, batch=96, steps=60, size=48, width=96):
    """An LSTM that reads a sentence, and classifies it from its last state."""
    nn = torch.nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.output = nn.Embedding(2000, size), nn.Linear(width, 4)
            self.recurrent = nn.LSTM(size, width, batch_first=True)

        def forward(self, tokens):
            return self.output(self.recurrent(self.embed(tokens))[0][:, -1])

    return Net(), Integers(2000, (batch, steps)), Integers(4, (batch,))


def dense(torch, sizes, batch):
    nn, layers = torch.nn, []
    for i in range(1, len(sizes)):
        layers += [nn.Linear(sizes[i - 1], sizes[i]), nn.ReLU()]
    return nn.Sequential(*layers[:-1]), (batch, sizes[0]), Integers(sizes[-1], (batch,))
