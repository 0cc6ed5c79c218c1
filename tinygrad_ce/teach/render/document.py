"""A document that is independent of its format: sections of formulas, with their numbers."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...engine.tools import Array
from ...files import FilePath, write_whole
from .figures import Figure
from .notation import Formula
from .text import fits, grid, short, summary

Table = Sequence[Sequence[Formula | str]]


@dataclass
class Line:
    """A formula, its value, and a sentence before them. Each of the three is optional."""

    formula: Formula | None = None
    value: Array | None = None
    note: str = ""


@dataclass
class Section:
    title: str
    lines: list[Line] = field(default_factory=list)
    table: Table = field(default_factory=list)  # after the lines; its header first
    figure: Figure | None = None  # after the lines, in HTML only
    is_left_aligned: bool = False  # all of the table. Otherwise only its first column is.


@dataclass
class Document:
    title: str
    sections: list[Section]
    style: Callable[[float], str] = short

    def cells(self, value: Array) -> list[list[str]] | str:
        """A small array's numbers, or a sentence about a large one."""
        if fits(value, rows=12, columns=12):
            return grid(value, self.style)
        return ", ".join([f"shape {value.shape}", *summary(value)])


def format_of(path: FilePath, formats: Collection[str]) -> str:
    """The one of `formats` that the file's name ends in."""
    suffix = Path(path).suffix.lower()
    if suffix not in formats:
        raise ValueError(
            f"Cannot tell the format of {path}. End it in one of {', '.join(formats)}."
        )
    return suffix


def save_as(path: FilePath, formats: Mapping[str, Callable[[], bytes | str]]) -> Path:
    """Write the format that the file's name ends in."""
    return write_whole(path, formats[format_of(path, formats)]())
