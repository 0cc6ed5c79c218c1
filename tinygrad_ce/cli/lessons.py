"""`tinygrad-ce lessons`."""

from pathlib import Path
from typing import Annotated

import typer

from ..files import write_whole


def lessons(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="It is made if it is missing.")],
    solutions: Annotated[
        bool, typer.Option("--solutions", help="Write the teacher's copy, with the answers.")
    ] = False,
    install: Annotated[
        str | None, typer.Option(metavar="URL", help="Add a first cell that installs this wheel.")
    ] = None,
) -> None:
    """Write the course as Jupyter notebooks. It never overwrites a file.

    \b
    tinygrad-ce lessons course
    tinygrad-ce lessons answers --solutions
    """
    from ..teach.course import LESSONS, SOLUTION, notebook_of

    if solutions and not SOLUTION.search(LESSONS[0].read_text("utf-8")):
        raise ValueError(
            "This is a course site's wheel, which has no solutions. For the teacher's copy, "
            "install tinygrad_ce from its git repository, or from a clone with: pip install ."
        )
    folder = folder.expanduser()
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file. Give the name of a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    written = 0
    for lesson in LESSONS:
        path = folder / f"{lesson.stem}{'_solutions' * solutions}.ipynb"
        if not path.exists():
            write_whole(path, notebook_of(lesson, solutions, install))
            written += 1
    print(f"Wrote {written} of the {len(LESSONS)} lessons in {folder}. Open them with: jupyter lab")
    if written < len(LESSONS):
        print("The others were already there, and are unchanged. For a fresh copy, rename yours.")
