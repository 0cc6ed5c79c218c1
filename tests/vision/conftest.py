from types import SimpleNamespace

import pytest

from tinygrad_ce.vision import datasets


@pytest.fixture(autouse=True)
def _no_real_hosts_and_no_pause_between_tries(monkeypatch):
    for kind in (datasets.MNIST, datasets.FashionMNIST, datasets.CIFAR10):
        monkeypatch.setattr(kind, "mirrors", ())
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
