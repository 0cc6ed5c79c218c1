"""The teaching tools, which draw, explain, derive, diagnose and check gradients."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .marking.verdict import check_answer
from .svg_plot import plot

__all__ = ["check_answer", "plot", "show"]

viewer: Callable[[Any], None] | None = None  # The playground sets it, to show pictures itself.


def show(picture: Any, name: str) -> None:
    """Display a drawing, a page or a figure in a notebook. Elsewhere, save it in out/."""
    if viewer:
        viewer(picture)
        return
    if "ipykernel" in sys.modules:
        sys.modules["IPython.display"].display(picture)
        if hasattr(picture, "savefig") and "matplotlib.pyplot" in sys.modules:
            sys.modules["matplotlib.pyplot"].close(picture)  # or the cell would show it again
        return
    Path("out").mkdir(exist_ok=True)
    (picture.savefig if hasattr(picture, "savefig") else picture.save)(Path("out", name))
    print(f"Wrote {Path('out', name)}")
