"""One document as plain text, Markdown, LaTeX or HTML. In each, users' text stays text."""

import html
import re
import string
from collections.abc import Callable
from importlib import resources
from pathlib import Path

from ...files import FilePath
from .document import Document, Line, Section, Table, save_as
from .figures import captioned, figure
from .latex import escape, latex_number
from .notation import Formula
from .text import WIDTH, aligned, wrapped

MAX_STATIC_LINES = 200
_SHARED_RULES = "/* The rules below also apply inside a notebook's output. */"


def asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text("utf-8")


class Printable:
    """A result that prints as text, shows itself in a notebook, and saves in several formats."""

    document: Document

    def save(self, path: FilePath) -> Path:
        """Write it as .html, .md, .tex or .txt."""
        return save_as(path, formats(lambda: self.document))

    def _repr_html_(self) -> str:
        """It has no frame and no script, so all of it shows, in an untrusted notebook too."""
        style = asset("document.css").partition(_SHARED_RULES)[2]
        return in_notebook(_body(self.document), style)

    def __repr__(self) -> str:
        return as_text(self.document)


def formats(document: Callable[[], Document]) -> dict[str, Callable[[], bytes | str]]:
    return {
        ".txt": lambda: as_text(document()) + "\n",
        ".md": lambda: as_markdown(document()),
        ".tex": lambda: as_latex(document()),
        ".html": lambda: as_html(document()),
    }


def _equation(document: Document, line: Line) -> list[str]:
    head = "" if line.formula is None else line.formula.text
    if line.value is None:
        return [head] if head else []
    cells = document.cells(line.value)
    if isinstance(cells, str):
        return [f"{head}: {cells}"]
    rows = [f"[{row}]" if line.value.ndim else row for row in aligned(cells)]
    if len(head) + len(rows[0]) > WIDTH - 5 or (len(rows) > 1 and len(head) > 32):
        return [head, f"  = {rows[0]}", *(f"    {row}" for row in rows[1:])]
    return [f"{head} = {rows[0]}", *(" " * (len(head) + 3) + row for row in rows[1:])]


def _alignment(section: Section) -> str:
    """An l or an r for each column of its table."""
    count = len(section.table[0]) if section.table else 0
    return "l".ljust(count, "l" if section.is_left_aligned else "r")


def as_text(document: Document) -> str:
    parts = [document.title]
    for section in document.sections:
        parts += ["", section.title]
        for line in section.lines:
            parts += [f"  {row}" for row in wrapped(line.note)]
            parts += [f"    {row}" for row in _equation(document, line)]
        rows = [[*map(str, row)] for row in section.table]
        parts += [f"    {row}".rstrip() for row in aligned(rows, _alignment(section).count("l"))]
    return "\n".join(parts)


def as_markdown(document: Document) -> str:
    def literal(text: str) -> str:
        return re.sub(
            r"[\\`*_\[\]<>|#$&~!]|^[-+=]|(?<=^\d)[.)]|(?<=:)/|(?<=www)\.", r"\\\g<0>", text
        )

    parts = [f"# {literal(document.title)}"]
    for section in document.sections:
        parts.append(f"## {literal(section.title)}")
        for line in section.lines:
            code = "\n".join(f"    {row}" for row in _equation(document, line))
            parts += filter(None, [literal(line.note), code])
        if rows := [[literal(str(cell)) for cell in row] for row in section.table]:
            rows.insert(1, ["---" if side == "l" else "--:" for side in _alignment(section)])
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return "\n\n".join(parts) + "\n"


def _latex_cell(cell: Formula | str) -> str:
    return escape(cell) if isinstance(cell, str) else rf"\({cell.latex}\)"


def as_latex(document: Document) -> str:
    parts = [rf"\section*{{{escape(document.title)}}}"]
    for section in document.sections:
        parts.append(rf"\subsection*{{{escape(section.title)}}}")
        for line in section.lines:
            math = "" if line.formula is None else line.formula.latex
            cells = None if line.value is None else document.cells(line.value)
            if isinstance(cells, str):
                math += rf"\quad\text{{{escape(cells)}}}"
            elif cells:
                rows = r" \\ ".join(" & ".join(map(latex_number, row)) for row in cells)
                matrix = rf"\begin{{bmatrix}}{rows}\end{{bmatrix}}"
                math += f" = {matrix if line.value is not None and line.value.ndim else rows}"
            parts += filter(None, [escape(line.note), math and rf"\fitted{{{math}}}"])
        if section.table:
            rows = r" \\ ".join(" & ".join(map(_latex_cell, row)) for row in section.table)
            parts.append(rf"\begin{{tabular}}{{{_alignment(section)}}}{rows}\end{{tabular}}")
    body = "\n\n".join(parts)
    foreign = sorted({ord(sign) for sign in body if ord(sign) > 255})
    return string.Template(asset("document.tex")).substitute(
        body=body,
        fallbacks="".join(rf"\DeclareUnicodeCharacter{{{c:04X}}}{{[U+{c:04X}]}}" for c in foreign),
        widefont=r"\widefont" if any(code >= 0x2E80 for code in foreign) else "",
    )


def html_table(rows: Table, attributes: str = "") -> str:
    body = "".join("<tr><td>" + "<td>".join(html.escape(str(x)) for x in row) for row in rows)
    return f"<table{attributes}>{body}</table>"


def section_html(document: Document, section: Section) -> str:
    parts = [f"<h2>{html.escape(section.title)}</h2>"]
    for line in section.lines:
        if line.note:
            parts.append(f"<p>{html.escape(line.note)}</p>")
        if line.formula is None:
            continue
        numbers = ""
        if line.value is not None:
            cells = document.cells(line.value)
            if isinstance(cells, str):
                numbers = f"<div>shape {line.value.shape}</div>{captioned(figure(line.value))}"
            elif not line.value.ndim:
                numbers = f"<span>{cells[0][0]}</span>"
            else:
                numbers = html_table(cells)
            numbers = f'<div class="numbers">{numbers}</div>'
        formula = html.escape(line.formula.text) + " =" * bool(numbers)
        parts.append(f'<div class="line"><span class="formula">{formula}</span>{numbers}</div>')
    if section.figure:
        parts.append(captioned(section.figure))
    if section.table:
        classes = "report left" if section.is_left_aligned else "report"
        parts.append(html_table(section.table, f' class="{classes}"'))
    return "".join(parts)


def _body(document: Document) -> str:
    sections = (section_html(document, section) for section in document.sections)
    return "\n".join([f"<h1>{html.escape(document.title)}</h1>", *sections])


def as_html(document: Document) -> str:
    return string.Template(asset("document.html")).substitute(
        title=html.escape(document.title),
        style=asset("document.css"),
        body=_body(document),
    )


def in_notebook(body: str, style: str = "") -> str:
    """HTML that follows the notebook's theme. `style` applies only inside it."""
    rules = asset("notebook.css") + f".tinygrad-ce {{{style}}}" * bool(style)
    return f'<div class="tinygrad-ce">{_unless_sanitized(f"<style>{rules}</style>")}{body}</div>'


def _unless_sanitized(markup: str) -> str:
    """nbconvert's sanitizer turns a style or a frame into text, which a reader should not see.

    It keeps these classes, which its templates hide, and drops the attribute that undoes that.
    """
    classes = "lm-Widget lm-mod-hidden hidden"
    return f'<div class="{classes}" style="display:contents!important">{markup}</div>'


def notebook_forms(page_html: str, static_text: str, height: int = 640) -> str:
    """A page in a frame, and the text that shows instead in a notebook that is not trusted."""
    lines = static_text.splitlines()
    if len(lines) > MAX_STATIC_LINES:
        half = MAX_STATIC_LINES // 2
        lines[half:-half] = [f"… {len(lines) - 2 * half:,} more lines …"]
    text = "\n".join([*lines, "", "Trust this notebook, or run the cell, to see the whole page."])
    return in_notebook(
        f"{_unless_sanitized(framed(page_html, height))}<pre>{html.escape(text)}</pre>"
    )


def framed(page: str, height: int) -> str:
    """A page inside a notebook. The frame keeps each page's ids, keys and styles to itself."""
    return (
        f'<iframe title="tinygrad_ce" sandbox="allow-scripts" srcdoc="{html.escape(page)}" '
        f'width="100%" height="{height}" frameborder="0"></iframe>'
    )
