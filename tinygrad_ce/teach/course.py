"""The lessons as notebooks. Each has one source, a script in jupytext's percent format.

A line that ends in `# solution` is left for the student to write. A `# wrong:` line is a typical
wrong version of the solution above it, which only the tests use.
"""

import json
import re
from pathlib import Path
from typing import NamedTuple

_PACKED = Path(__file__).parents[1] / "lessons"  # where a wheel has them. A clone has examples/.
LESSONS = sorted(
    (_PACKED if _PACKED.is_dir() else _PACKED.parents[1] / "examples").glob("[0-9]*.py")
)
SOLUTION = re.compile(r"^( *(?:return|.+? [-+]?=)) .+  # solution$", re.M)
WRONG = re.compile(r"^ *# wrong: (.*)\n", re.M)


class LessonCell(NamedTuple):
    kind: str  # "markdown", "code" or "exercise"
    text: str


def cells_of(lesson: Path) -> list[LessonCell]:
    cells = []
    for chunk in re.split(r"(?m)^# %%", lesson.read_text("utf-8"))[1:]:
        header, _, text = chunk.partition("\n")
        if "[markdown]" in header:
            cells.append(LessonCell("markdown", re.sub(r"(?m)^# ?", "", text).strip()))
        else:
            cells.append(LessonCell("exercise" if "exercise" in header else "code", text.strip()))
    return cells


def shown(code: str, with_solutions: bool) -> str:
    """A code cell as the teacher or the student sees it."""
    code = WRONG.sub("", code)
    return code if with_solutions else SOLUTION.sub(r"\1 ...  # your answer", code)


def notebook_of(lesson: Path, with_solutions: bool, install: str | None = None) -> str:
    """The text of an .ipynb file. Its first cell installs the package from `install`, if given."""
    setup = [LessonCell("code", f'%pip install --quiet "{install}"')] if install else []
    cells: list[dict[str, object]] = []
    for i, (kind, text) in enumerate(setup + cells_of(lesson)):
        cell: dict[str, object] = {"id": f"cell-{i}", "metadata": {}}
        if kind == "markdown":
            cell |= {"cell_type": "markdown", "source": text}
        else:
            cell |= {"cell_type": "code", "source": shown(text, with_solutions)}
            cell |= {"execution_count": None, "outputs": []}
        cells.append(cell)
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {"cells": cells, "metadata": {"kernelspec": kernel}}
    return json.dumps(notebook | {"nbformat": 4, "nbformat_minor": 5}, ensure_ascii=False, indent=1)
