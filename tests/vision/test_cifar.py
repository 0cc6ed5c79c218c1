import hashlib
import http.server
import io
import tarfile
import threading

import numpy as np
import pytest

from tinygrad_ce.vision.datasets import CIFAR10

PHOTOS = np.random.default_rng(0).integers(0, 256, (12, 32, 32, 3), np.uint8)
NAMES = [*(f"data_batch_{i}.bin" for i in range(1, 6)), "test_batch.bin"]
RECORDS = [
    bytes([i % 10]) + b"".join(photo[..., channel].tobytes() for channel in range(3))
    for i, photo in enumerate(PHOTOS)
]
FILES = {
    f"cifar-10-batches-bin/{name}": RECORDS[2 * i] + RECORDS[2 * i + 1]
    for i, name in enumerate(NAMES)
}
TEST = "cifar-10-batches-bin/test_batch.bin"


def packed(files):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w:gz") as archive:
        for name, data in reversed(files.items()):
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return content.getvalue()


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(content)


ARCHIVE = packed(FILES | {"../outside": b"never written"})


@pytest.mark.parametrize("files", [FILES, {CIFAR10.filename: ARCHIVE}], ids=["folder", "archive"])
def test_the_binary_edition_is_read_and_nothing_is_written(tmp_path, files):
    write(root := tmp_path / "data", {"empty": b""} | files)
    before = set(tmp_path.rglob("*"))
    train, test = CIFAR10(root, download=True), CIFAR10(root, False, np.array, str)
    np.testing.assert_array_equal(train.data, PHOTOS[:10], strict=True)
    assert (train.targets, train.class_to_idx["truck"]) == (list(range(10)), 9)
    assert [(x.tolist(), y) for x, y in test] == [(PHOTOS[10 + i].tolist(), str(i)) for i in (0, 1)]
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (TEST, b"", "records of 3,073"),
        (TEST, RECORDS[0][:-1], "records of 3,073"),
        (TEST, b"\x0a" + RECORDS[0][1:], "labels from 0 to 9"),
        (CIFAR10.filename, ARCHIVE[:9999], "unpacked"),
        (CIFAR10.filename, ARCHIVE[:-8] + bytes(8), "CRC"),
        (CIFAR10.filename, b"<html>", "unpacked"),
        (CIFAR10.filename, packed({"other": b""}), "no test_batch.bin"),
    ],
    ids=["empty", "cut", "label", "cut archive", "checksum", "a page", "another archive"],
)
def test_a_damaged_file_is_refused_with_its_path(tmp_path, name, content, cause):
    write(tmp_path, {name: content})
    with pytest.raises(ValueError, match=cause) as error:
        CIFAR10(tmp_path, train=False)
    assert str(tmp_path / name) in str(error.value)


def test_missing_files_and_the_python_edition_name_the_fix(tmp_path):
    with pytest.raises(RuntimeError, match=r"data_batch_1\.bin.*download=True"):
        CIFAR10(tmp_path)
    (tmp_path / "cifar-10-batches-py").mkdir()
    with pytest.raises(RuntimeError, match=r"Python edition.*cifar-10-binary\.tar\.gz"):
        CIFAR10(tmp_path)


@pytest.mark.parametrize("failures", [2, 3])
def test_a_download_is_tried_three_times(tmp_path, monkeypatch, failures):
    faults = [b"", ARCHIVE[:999], ARCHIVE[::-1]]
    answers = [*faults[:failures], ARCHIVE]

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if answers[0] else 503)
            self.send_header("Content-Length", len(ARCHIVE))
            self.end_headers()
            self.wfile.write(answers.pop(0))

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setattr(CIFAR10, "mirrors", [f"http://127.0.0.1:{server.server_port}/"])
        monkeypatch.setattr(CIFAR10, "tgz_md5", hashlib.md5(ARCHIVE).hexdigest())
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            if failures == 2:
                assert len(CIFAR10(tmp_path, download=True)) == 10
            else:
                with pytest.raises(RuntimeError, match="MD5"):
                    CIFAR10(tmp_path, download=True)
                assert (answers, list(tmp_path.iterdir())) == ([ARCHIVE], [])
        finally:
            server.shutdown()
