"""The page that steps through both passes: one HTML file, whose numbers are all computed here."""

import base64
import gzip
import html
import json
import string

from ..render.typesetting import asset
from .arrays import MAX_NUMBERS
from .steps import Steps
from .views import Views

STYLES = ("controls", "graph", "page")
SCRIPTS = "dom layout camera graph knowledge code listing dialogs keys stepper main"
COMPRESS_ABOVE = 60_000  # characters. The data of a small page stays readable.


def page(steps: Steps, skips_forward: bool = False, max_numbers: int = MAX_NUMBERS) -> str:
    """With `skips_forward`, it opens at the first step of the backward pass."""
    views = Views(steps)
    contents = views.data()
    numbers, places = views.listed.stored(max_numbers)
    contents |= {"stored": places, "maxNumbers": max_numbers, "skipsForward": skips_forward}
    data = json.dumps(contents, ensure_ascii=False, separators=(",", ":"))
    if len(data) > COMPRESS_ABOVE:
        data = packed(data)
    return string.Template(asset("page/page.html")).substitute(
        title=html.escape(steps.title),
        findings="".join(f"<button>⚠ {html.escape(f.kind)}</button>" for f in steps.findings),
        style=asset("document.css") + "".join(asset(f"page/{name}.css") for name in STYLES),
        data=data.replace("</", "<\\/").replace("<!--", "\\u003c!--"),
        numbers=_compressed(numbers, level=1),  # more effort gains little on floats
        script="".join(asset(f"page/{name}.js") for name in SCRIPTS.split()),
    )


def packed(data: str) -> str:
    """JSON, compressed into one JSON string. `readData` in dom.js unpacks it."""
    return f'"{_compressed(data.encode(errors="replace"), level=4)}"'


def _compressed(data: bytes, level: int) -> str:
    return base64.b64encode(gzip.compress(data, level, mtime=0)).decode()
