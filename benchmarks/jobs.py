"""The work that is timed. A job returns a function of no arguments, which returns a number."""

import contextlib
import importlib
import itertools
import struct
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from .networks import Network


def cycling(step, batches, convert):
    batches = itertools.cycle([tuple(map(convert, batch)) for batch in batches])
    return lambda: step(*next(batches))


def training_step(torch, model, **adam):
    optimizer = torch.optim.Adam(model.parameters(), **adam)
    cross_entropy = torch.nn.functional.cross_entropy

    def step(x, y):
        optimizer.zero_grad()
        loss = cross_entropy(model(x), y)
        loss.backward()
        optimizer.step()
        return loss

    return step


def train(torch, name, compile, **adam):
    """Forward, cross-entropy, backward and Adam."""
    model, batches = Network(name).build(torch)
    return cycling(compile(training_step(torch, model, **adam)), batches, torch.tensor)


def by_hand(torch, name, compile):
    """The same with no optimizer: each parameter takes a step through `.data`, as in micrograd."""
    model, batches = Network(name).build(torch)
    parameters = list(model.parameters())

    def step(x, y):
        loss = torch.nn.functional.cross_entropy(model(x), y)
        loss.backward()
        for p in parameters:
            p.data -= 0.05 * p.grad
            p.grad = None
        return loss

    return cycling(step, batches, torch.tensor)


def infer(torch, name, compile):
    model, batches = Network(name).build(torch)
    model.eval()

    def step(x, y):
        with torch.no_grad():
            return model(x).softmax(1).amax(1).mean()

    return cycling(compile(step), batches, torch.tensor)


def join(torch, name, compile):
    """`cat` or `stack` of tiny tensors, as in "cat@8": eight of them, with four numbers each."""
    function, count = name.split("@")
    join = getattr(torch, function)
    rows = np.random.default_rng(0).standard_normal((int(count), 4), np.float32)
    parts = [torch.tensor(row) for row in rows]
    return lambda: join(parts)


_UNTIL_THE_END = contextlib.ExitStack()


def watch(torch, name, compile):
    """Training under `tg.watch`. PyTorch has no such thing, so it only trains."""
    step = train(torch, name, compile)
    run = torch.watch() if hasattr(torch, "watch") else contextlib.nullcontext()
    _UNTIL_THE_END.enter_context(run)  # which keeps it alive: a run that is freed stops watching
    return step


def load(torch, kind, compile):
    """Twenty shuffled batches of a user's own Dataset, which holds "tensors" or "arrays"."""
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((1280, 20), np.float32), rng.integers(0, 3, 1280)

    class Rows(torch.utils.data.Dataset):
        def __init__(self):
            self.x, self.y = (torch.tensor(x), torch.tensor(y)) if kind == "tensors" else (x, y)

        def __len__(self):
            return len(self.y)

        def __getitem__(self, i):
            if kind == "tensors":
                return self.x[i], self.y[i]
            return torch.tensor(self.x[i]), torch.tensor(self.y[i], dtype=torch.long)

    loader = torch.utils.data.DataLoader(Rows(), batch_size=64, shuffle=True)
    return lambda: sum(rows.sum() + labels.sum() for rows, labels in loader)


def vision_of(torch):
    return importlib.import_module("torchvision") if torch.__name__ == "torch" else torch.vision


def mnist(torch, name, compile):
    """An epoch over 1,280 random pictures in MNIST's files, with ToTensor and Normalize."""
    vision = vision_of(torch)
    steps = [vision.transforms.ToTensor(), vision.transforms.Normalize((0.5,), (0.3,))]
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as root:
        (folder := Path(root, "MNIST", "raw")).mkdir(parents=True)
        files = {"images-idx3": ((1280, 28, 28), 256), "labels-idx1": ((1280,), 10)}
        for part, (kind, (shape, top)) in itertools.product(("train", "t10k"), files.items()):
            header = struct.pack(f">{len(shape) + 1}i", 0x800 + len(shape), *shape)
            values = rng.integers(0, top, shape, np.uint8)
            (folder / f"{part}-{kind}-ubyte").write_bytes(header + values.tobytes())
        data = vision.datasets.MNIST(root, transform=vision.transforms.Compose(steps))
    network = Network(name)
    loader = torch.utils.data.DataLoader(data, batch_size=network.batch)
    step = training_step(torch, network.build(torch)[0])
    return lambda: sum(step(x.flatten(1), y).item() for x, y in loader)


# How many JPEGs there are, their size, and the size of a crop.
PHOTOS = {"small": (128, (96, 72), 32), "camera": (2, (4032, 3024), 224)}


def folder(torch, kind, compile):
    """An epoch over a folder of "small" or "camera" JPEGs, with augmentation and no training."""
    count, size, side = PHOTOS[kind]
    root, rng = (
        _UNTIL_THE_END.enter_context(tempfile.TemporaryDirectory()),
        np.random.default_rng(0),
    )
    for i in range(count):
        (path := Path(root, f"class {i % 2}", f"{i}.jpg")).parent.mkdir(exist_ok=True)
        patches = rng.integers(0, 256, (size[1] // 12, size[0] // 12, 3), np.uint8)
        Image.fromarray(patches).resize(size).save(path, quality=90)
    torch.manual_seed(0)
    T = vision_of(torch).transforms
    steps = [T.RandomResizedCrop(side), T.RandomHorizontalFlip(), T.RandomRotation(15)]
    steps += [T.ColorJitter(0.2, 0.2, 0.2, 0.1), T.ToTensor(), T.Normalize([0.5] * 3, [0.3] * 3)]
    data = vision_of(torch).datasets.ImageFolder(root, T.Compose(steps))
    loader = torch.utils.data.DataLoader(data, batch_size=32, shuffle=True)
    # Each library draws other crops, so only the sizes and the labels can be compared.
    return lambda: sum(x[:, :, 0].numel() * y.float().mean().item() for x, y in loader)


JOBS = {job.__name__: job for job in (train, by_hand, infer, join, watch, load, mnist, folder)}
