"""The installed command prints what the manual shows, from the first character to the last."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tinygrad_ce.cli import app

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "commands.md").read_text("utf-8")
FILES = dict(re.findall(r"^```\w+ file=(\S+)\n(.*?)^```", PAGE, re.S | re.M))
README = (ROOT / "README.md").read_text("utf-8")


def examples_in(page):
    """Each command of the page's terminal sessions, with the output that is shown below it."""
    return [
        example
        for block in re.findall(r"^```console\n(.*?)^```", page, re.S | re.M)
        for example in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M)
    ]


EXAMPLES = examples_in(PAGE)


def printed_by(command, folder):
    """Standard output and error, in the order in which a terminal would show them."""
    name, *arguments = shlex.split(command)
    scripts = sysconfig.get_path("scripts")
    program = sys.executable if name == "python" else shutil.which(name, path=scripts)
    assert program, f"{name} is not installed in {scripts}"
    settings = {"PYTHONUNBUFFERED": "1", "PYTHONIOENCODING": "utf-8", "COLUMNS": "80"}
    done = subprocess.run(
        [program, *arguments],
        cwd=folder,
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert done.returncode == (2 if done.stdout.startswith("Error: ") else 0), done.stdout
    return done.stdout.replace(f"{folder.resolve()}{os.sep}", "/home/you/")


def test_each_command_prints_what_the_manual_shows(tmp_path):
    """One test, since the later commands read the files of the earlier ones."""
    pytest.importorskip("sklearn")
    pytest.importorskip("matplotlib.font_manager")  # whose first import may print a note
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, "utf-8")
    for command, shown in EXAMPLES:
        printed = printed_by(command, tmp_path)
        pattern = re.escape(shown).replace("…", r"[\d.e-]*")
        assert printed == shown or re.fullmatch(pattern, printed), f"$ {command}\n{printed}"


def test_the_manual_shows_every_command_and_every_example_of_the_readme():
    commands = {command for command, _ in EXAMPLES}
    readme = re.findall(r"(?m)^tinygrad-ce .*", README)
    assert readme
    assert commands >= set(readme)
    names = {command.callback.__name__ for command in app.registered_commands}
    assert names <= {command.split()[1] for command in commands}


def test_the_readme_quotes_the_manuals_output_and_marks_what_it_leaves_out():
    assert examples_in(README)
    for command, shown in examples_in(README):
        pattern = r"(?:.*\n)+".join(map(re.escape, shown.split("[...]\n")))
        assert re.fullmatch(pattern, dict(EXAMPLES)[command]), command
