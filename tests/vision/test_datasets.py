import gzip
import hashlib
import http.server
import os
import signal
import struct
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import tinygrad_ce as tg
from tinygrad_ce.vision import datasets, transforms

REAL = Path("/usr/share/datasets/fashion-mnist")
IMAGES, LABELS = "t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte"
PIXELS = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
needs_real_files = pytest.mark.skipif(not REAL.exists(), reason="needs dataset-fashion-mnist")


def idx(values):
    array = np.asarray(values, np.uint8)
    return struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape) + array.tobytes()


@pytest.fixture
def raw(tmp_path):
    (folder := tmp_path / "MNIST/raw").mkdir(parents=True)
    (folder / f"{IMAGES}.gz").write_bytes(gzip.compress(idx(PIXELS)))
    (folder / LABELS).write_bytes(idx([7, 2]))
    return folder


@pytest.fixture
def server(monkeypatch):
    """Serves the real files. The first part of a path says how it misbehaves."""
    # Debian compresses the files again, so their checksums differ from the published ones.
    resources = [
        (p.name, hashlib.md5(p.read_bytes()).hexdigest()) for p in sorted(REAL.glob("*.gz"))
    ]
    monkeypatch.setattr(datasets.FashionMNIST, "resources", resources)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            _, how, name = self.path.split("/")
            if how == "missing":
                return self.send_error(404)
            content = (REAL / name).read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", len(content))
            self.end_headers()
            self.wfile.write({"good": content, "wrong": content[::-1]}.get(how, content[:99999]))
            if how == "stalled":
                running.stalled.set()
                self.rfile.read()  # until the client leaves

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.url, running.stalled = f"http://127.0.0.1:{running.server_port}", threading.Event()
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield running
        running.shutdown()


def test_files_are_read_gzipped_or_not_and_items_are_pil_images(raw, tmp_path):
    digits = datasets.MNIST(tmp_path, train=False)
    image, label = digits[tg.tensor(1)]
    assert (image.mode, np.array(image).tolist(), label) == ("L", PIXELS[1].tolist(), 2)
    assert (digits.test_data.dtype, digits.targets.dtype) == (tg.uint8, tg.int64)
    assert digits.class_to_idx["7 - seven"] == 7
    assert repr(digits).startswith("Dataset MNIST\n    Number of datapoints: 2\n")
    with pytest.raises(TypeError, match="ToTensor"):
        list(tg.utils.data.DataLoader(digits))


def test_items_follow_changes_to_data_and_targets(raw, tmp_path):
    digits = datasets.MNIST(tmp_path, False, transforms.ToTensor(), str)
    digits.data, digits.targets = digits.data[digits.targets == 2], [5]
    digits.data[0] = 255
    assert [(x.min().item(), y) for x, y in digits] == [(1, "5")]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (IMAGES, b"", "cut off"),
        (IMAGES, idx(PIXELS)[:-1], "cut off after 23 of 24"),
        (IMAGES, idx(PIXELS)[:4] + b"\xff" * 20, "cut off"),
        (IMAGES, idx(PIXELS) + b"0", "more than"),
        (IMAGES, b"<html>Not found</html>", "not an IDX3 header"),
        (f"{IMAGES}.gz", gzip.compress(idx(PIXELS), mtime=0)[:-9], "cut off"),
        (f"{IMAGES}.gz", gzip.compress(idx(PIXELS), mtime=0)[:-8] + bytes(8), "CRC"),
        (LABELS, idx([1]), "1 labels for the 2 images"),
        (LABELS, idx([1, 10]), "label 10"),
    ],
)
def test_a_damaged_file_is_refused_with_its_path_and_the_cause(raw, tmp_path, name, content, cause):
    (raw / name).write_bytes(content)
    with pytest.raises(ValueError, match=cause) as error:
        datasets.MNIST(tmp_path, train=False)
    assert str(raw / name) in str(error.value)


def test_a_missing_file_is_named(raw, tmp_path):
    with pytest.raises(RuntimeError, match=r"train-images.*download=True"):
        datasets.MNIST(tmp_path)


@needs_real_files
def test_a_download_skips_a_bad_mirror_shows_progress_and_happens_once(server, tmp_path, capsys):
    datasets.FashionMNIST.mirrors = [f"{server.url}/missing/", f"{server.url}/good/"]
    clothes = datasets.FashionMNIST(tmp_path, train=False, download=True)
    assert "100%" in capsys.readouterr().err
    assert np.bincount(clothes.targets).tolist() == [1000] * 10
    datasets.FashionMNIST.mirrors = ()
    clothes = datasets.FashionMNIST(tmp_path, download=True)
    assert (clothes.data.shape, clothes.classes[clothes[0][1]]) == ((60000, 28, 28), "Ankle boot")


@needs_real_files
@pytest.mark.parametrize(
    ("how", "cause"), [("wrong", "MD5"), ("cut", "Incomplete|MD5"), ("missing", "404")]
)
def test_a_failed_download_gives_the_cause_and_leaves_no_file(server, tmp_path, how, cause):
    datasets.FashionMNIST.mirrors = [f"{server.url}/{how}/"]
    with pytest.raises(RuntimeError, match=cause):
        datasets.FashionMNIST(tmp_path, download=True)
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


@needs_real_files
def test_ctrl_c_during_a_download_leaves_no_file(server, tmp_path):
    code = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from tinygrad_ce.vision.datasets import FashionMNIST\n"
        f"FashionMNIST.mirrors = ['{server.url}/stalled/']\n"
        f"FashionMNIST({str(tmp_path)!r}, download=True)"
    )
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(
        [sys.executable, "-c", code], env=environment, stderr=subprocess.PIPE
    ) as child:
        assert server.stalled.wait(60)
        child.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in child.communicate()[1]
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


def test_images_load_on_first_use_and_models_fail_only_when_used():
    code = (
        "import sys, tinygrad_ce as tg; assert not {'PIL', 'pooch'} & set(sys.modules)\n"
        "tg.alias_torch(); import torchvision.models, torchvision.transforms.functional\n"
        "from torchvision.transforms import v2; from torchvision.models import resnet18\n"
        "print(tg.utils.data.default_collate([0.1]).dtype); resnet18()"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "float64\n"
    assert "models has no 'resnet18'" in result.stderr.splitlines()[-1]
