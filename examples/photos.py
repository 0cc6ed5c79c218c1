"""A classifier of your own photos.

    python examples/photos.py FOLDER              train, and save the classifier and its report
    python examples/photos.py --classify PHOTO    use the saved classifier

FOLDER has one subfolder for each class, such as FOLDER/cat and FOLDER/dog.
"""

import argparse
import functools
from pathlib import Path

import tinygrad_ce as tg
from tinygrad_ce import nn
from tinygrad_ce.utils.data import DataLoader, Subset, random_split
from tinygrad_ce.vision import transforms as T
from tinygrad_ce.vision.datasets import ImageFolder
from tinygrad_ce.vision.datasets.folder import default_loader

SIDE = 32  # the network sees SIDE × SIDE pixels

as_numbers = [T.ToTensor(), T.Normalize([0.5] * 3, [0.25] * 3)]
plain = T.Compose([T.Resize(SIDE), T.CenterCrop(SIDE), *as_numbers])
augmented = T.Compose(
    [
        T.RandomRotation(10, fill=128),
        T.RandomResizedCrop(SIDE, scale=(0.5, 1)),
        T.RandomHorizontalFlip(),
        T.ColorJitter(brightness=0.2, contrast=0.2, saturation=0.2),
        *as_numbers,
    ]
)


@functools.cache
def small_copy(path):
    """Reading a camera's photo takes longer than training on it, so we read each only once."""
    return T.Resize(2 * SIDE)(default_loader(path))


def block(inputs, outputs):
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2))


def network(classes):
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, len(classes))
    return nn.Sequential(block(3, 16), block(16, 32), block(32, 64), *head)


def split(folder):
    """A transform belongs to a dataset, so each part has its own. Validation gets plain photos."""
    training = ImageFolder(folder, augmented, loader=small_copy)
    validation = ImageFolder(folder, plain, loader=small_copy)
    if len(training.classes) < 2 or len(training) < 10:
        raise SystemExit(f"{folder} needs 10 photos or more, in 2 subfolders or more.")
    most, rest = random_split(training, [0.8, 0.2])
    return most, Subset(validation, rest.indices)


def validate(model, photos):
    model.eval()
    with tg.no_grad():
        logits = tg.cat([model(images) for images, _ in DataLoader(photos, batch_size=64)])
    labels = tg.tensor([photos.dataset.targets[i] for i in photos.indices])
    return nn.functional.cross_entropy(logits, labels), (logits.argmax(1) == labels).float().mean()


def train(folder, epochs, file):
    tg.manual_seed(0)
    training, validation = split(folder)
    classes = training.dataset.classes
    print(f"{len(training)} photos to train on and {len(validation)} to validate")
    print(f"The report numbers the classes like this: {dict(enumerate(classes))}")
    model = network(classes)
    optimizer = tg.optim.Adam(model.parameters(), lr=0.003)
    schedule = tg.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs)
    with tg.watch() as run:
        for epoch in range(1, epochs + 1):
            model.train()
            for images, labels in DataLoader(training, batch_size=16, shuffle=True):
                optimizer.zero_grad()
                nn.functional.cross_entropy(model(images), labels).backward()
                optimizer.step()
            schedule.step()
            loss, accuracy = validate(model, validation)
            print(f"epoch {epoch:2}  validation loss {loss:.3f}  accuracy {accuracy:.1%}")
    file.parent.mkdir(parents=True, exist_ok=True)
    tg.save({"classes": classes, "weights": model.state_dict()}, file)
    run.save(report := file.with_suffix(".html"))
    print(f"{run}\nSaved the classifier as {file}, and its report as {report}")


def classify(paths, file):
    saved = tg.load(file)
    model = network(saved["classes"]).eval()
    model.load_state_dict(saved["weights"])
    for path in paths:
        with tg.no_grad():
            p = model(plain(small_copy(path)).unsqueeze(0)).softmax(1)[0]
        print(f"{path}: {saved['classes'][p.argmax()]} ({p.max():.0%})")


parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
task = parser.add_mutually_exclusive_group(required=True)
task.add_argument("folder", type=Path, nargs="?", help="photos, in one subfolder for each class")
task.add_argument("--classify", type=Path, nargs="+", metavar="PHOTO", help="new photos")
parser.add_argument("--epochs", type=int, default=20)
parser.add_argument("--model", type=Path, default=Path("out/photos.safetensors"))
options = parser.parse_args()
try:
    if options.classify:
        classify(options.classify, options.model)
    else:
        train(options.folder, options.epochs, options.model)
except OSError as error:  # it names the file, so a traceback would add nothing
    raise SystemExit(error) from None
