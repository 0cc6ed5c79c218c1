import runpy
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import tinygrad_ce as tg

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "photos.py")


def test_a_folder_becomes_a_saved_classifier_of_new_photos(tmp_path, monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", [EXAMPLE, *arguments])
        return runpy.run_path(EXAMPLE, run_name="__main__")

    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for name, color in {"红": (150, 0, 0), "blue": (0, 0, 150)}.items():
        Path("photos", name).mkdir(parents=True)
        for path in [*(f"photos/{name}/{i}.JPG" for i in range(10)), f"new {name}.png"]:
            Image.fromarray(np.uint8(rng.integers(0, 99, (30, 40, 3)) + color)).save(path)
    training, validation = run("photos", "--epochs", "6")["split"]("photos")
    assert sorted(training.indices + validation.indices) == list(range(20))
    assert tg.equal(validation[0][0], validation[0][0])
    assert not tg.equal(training[0][0], training[0][0])
    assert "validation" in Path("out/photos.html").read_text("utf-8").lower()
    capsys.readouterr()
    run("--classify", "new 红.png", "new blue.png")
    assert [line.split()[2] for line in capsys.readouterr().out.splitlines()] == ["红", "blue"]
