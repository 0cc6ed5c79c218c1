"""Values that show as a picture or as a page, as they would in a notebook."""

import builtins
import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from tinygrad_ce import teach
from tinygrad_ce.engine import mode
from tinygrad_ce.teach.draw import dot
from tinygrad_ce.teach.draw.fitting import CELL, for_notebook
from tinygrad_ce.teach.draw.forms import Drawing
from tinygrad_ce.teach.explain.explanation import Explanation
from tinygrad_ce.teach.watch.run import Run

Picture = dict[str, str]
_WIDE_FONTS = "DejaVu Sans,Verdana,sans-serif"
_HEAD = '<!doctype html><meta charset="utf-8"><style>body { font-family: sans-serif }</style>'


def shown(value: Any) -> Picture | None:
    """{"svg": text} or {"html": a whole document}, or None for a value that has only its repr."""
    with mode.set("observers", ()):
        if isinstance(value, Drawing):  # its form for a notebook also has a PNG, which needs Cairo
            return {"svg": for_notebook(value._picture(CELL).svg, value._type_size)[0]}
        if isinstance(value, Explanation | Run):  # with no second frame around it
            return {"html": value._page()}
        if hasattr(type(value), "_repr_svg_") and (svg := value._repr_svg_()):
            return {"svg": str(svg)}
        if hasattr(type(value), "_repr_html_") and (html := value._repr_html_()):
            return {"html": f"{_HEAD}{html}"}
    return None


@contextlib.contextmanager
def showing(send: Callable[[Picture], None]) -> Iterator[None]:
    """`teach.show` and the built-in `display` give their pictures to `send`, and print the rest."""

    def display(*values: object) -> None:
        for value in values:
            if picture := shown(value):
                send(picture)
            else:
                print(repr(value))

    names, before = vars(builtins), teach.viewer
    teach.viewer = names["display"] = display
    try:
        yield
    finally:
        teach.viewer = names["display"] = before
        if before is None:
            del names["display"]


def use_graphviz(layout: Callable[[str, str], str]) -> None:
    """`layout(source, format)` is the worker's Graphviz, which writes only text."""

    def render(source: str, format: str) -> bytes:
        if format not in ("svg", "json0"):
            raise ValueError(f"A browser cannot draw a graph as .{format}. Use .svg here.")
        # It cannot measure the viewer's fonts. So leave room for a wide one, and ask for that.
        text = layout(source.replace("fontname=Helvetica", 'fontname="DejaVu Sans"'), format)
        return text.replace('family="DejaVu Sans"', f'family="{_WIDE_FONTS}"').encode()

    dot.own_graphviz = render
