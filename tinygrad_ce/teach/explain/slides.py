"""One slide for each step, as a PDF or a GIF. Lengths are in pixels of a 1920×1080 slide."""

import functools
import io
import itertools
import warnings
from collections.abc import Iterator
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import font_manager, patches, path, textpath
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image

from ..draw.labels import BACKWARD, STYLES
from ..graph.folding import Box, Folded, fold
from ..render.text import listed
from .frames import Frame, frames, header
from .narration import Narrator
from .slide_layout import Layout, laid_out
from .steps import Steps

WIDTH, HEIGHT, MARGIN, DPI = 1920, 1080, 36, 144
TYPE, LINE, PAD = 20, 24, 4  # the smallest type in a box, its line, and the room around it
STRIP_TYPE, STRIP_LINE, TITLE_TYPE, TITLE_LINE = 26, 35, 36, 76
MAX_FRAMES, MILLISECONDS = 62, 2500
FEW_BOXES, MAX_BOXES = 16, 45  # what a slide aims for, and what it may hold if nothing folds
FORWARD, INK, GREY = "#0072b2", "#1a1a1a", "#8a979e"
SETTINGS = {"text.parse_math": False, "pdf.fonttype": 42}  # names stay text, in the PDF too


def slides(steps: Steps, depth: int | None, kind: str) -> bytes:
    """The content of a "pdf" or a "gif" file."""
    file = io.BytesIO()
    settings = {**SETTINGS, "font.family": _fonts("".join(term.name for term in steps.terms))}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `_fonts` has said so, once
        figures = readable_deck(steps, depth).figures()
        if kind == "pdf":
            with PdfPages(file, metadata={"CreationDate": None}) as pages:
                for figure in figures:
                    pages.savefig(figure)
        else:
            images = map(_image, figures)
            options = {"save_all": True, "duration": MILLISECONDS, "loop": 0, "optimize": False}
            next(images).save(file, "gif", append_images=images, **options)
    return file.getvalue()


def readable_deck(steps: Steps, depth: int | None) -> "Deck":
    """The most detailed slides that a hall can read. A layer may stand for its own weights."""
    narrator, limits = Narrator(steps), (30, 20, 14, 10, 7, 4, 2)
    choices = [(limit, parameters) for limit in limits for parameters in (True, False)]
    if not any(term.layer for term in steps.terms):
        choices.sort(key=lambda choice: not choice[1])
    folding, tried = functools.cache(functools.partial(fold, steps.terms, depth)), set()
    for most, (limit, parameters) in itertools.product((FEW_BOXES, MAX_BOXES), choices):
        folded = folding(limit=limit, parameters=parameters)
        shown = tuple(box.last for box in folded.boxes)
        count = 2 + sum(1 + (term in narrator.edges) for term in shown if term.op)
        if count <= MAX_FRAMES and len(shown) <= most and shown not in tried:
            tried.add(shown)
            if (deck := Deck(narrator, folded)).scale >= 1:
                return deck
    fault = f"{len(shown):,} boxes, too many to read on one slide"
    if count > MAX_FRAMES:
        fault = f"{count:,} frames, and the limit is {MAX_FRAMES}"
    fix = "Explain a smaller part of it" if depth is None else "Leave depth out"
    raise ValueError(
        f"This graph needs {fault}. {fix}, or save it as .html, which shows large graphs."
    )


class Deck:
    """Each box has room for the most that it ever shows, so nothing moves between frames."""

    def __init__(self, narrator: Narrator, folded: Folded) -> None:
        self.frames, self.word = list(frames(narrator, folded)), narrator.steps.word
        self.strip = TITLE_LINE + STRIP_LINE * max(len(frame.strip) for frame in self.frames) + 16
        self.room = np.array([WIDTH - 2 * MARGIN, HEIGHT - self.strip - MARGIN])
        self.layout: Layout = laid_out({box: self._size(box) for box in folded.boxes}, self.room)
        self.scale = min(self.layout.scale(self.room), 1.8)

    def _size(self, box: Box) -> Any:
        grads = [frame.grads.get(box, []) for frame in self.frames]
        lines = header(box) + self.frames[-1].values[box]
        widths = [_width(line, "normal") for part in (lines, *grads) for line in part]
        height = LINE * (len(lines) + max(map(len, grads))) + 4 * PAD
        return np.array([max(*widths, _width(lines[0], "bold"), 50) + 4 * PAD, height])

    def figures(self) -> Iterator[Figure]:
        for number, frame in enumerate(self.frames, 1):
            figure = Figure((WIDTH / DPI, HEIGHT / DPI), DPI)
            colour = BACKWARD if frame.is_backward else FORWARD
            self._draw_strip(_axes(figure, np.zeros(2), 1), frame, colour, number)
            middle = np.array([WIDTH, HEIGHT + self.strip]) / 2
            axes = _axes(figure, self.layout.corners.mean(0) - middle / self.scale, self.scale)
            for pair, points in self.layout.arrows.items():
                is_lit = pair in frame.arrows
                way = path.Path(points[::-1] if is_lit and frame.is_backward else points)
                arrow = patches.FancyArrowPatch(path=way, arrowstyle="-|>", mutation_scale=16)
                arrow.set(color=colour if is_lit else GREY, lw=3 if is_lit else 1, zorder=is_lit)
                axes.add_artist(arrow)
            for box in self.layout.centres:
                self._draw_box(axes, box, frame, colour)
            yield figure

    def _draw_strip(self, axes: Any, frame: Frame, colour: str, number: int) -> None:
        axes.add_artist(patches.Rectangle((0, 0), WIDTH, self.strip, color="#f1f4f6"))
        y, room = self.strip - TITLE_LINE / 2, WIDTH - 2 * MARGIN
        title = _shortened(frame.title, "bold", (room - 340) * TYPE / TITLE_TYPE)
        _write(axes, WIDTH - 350, y, "value", TYPE + 2)
        _write(axes, WIDTH - 270, y, self.word, TYPE + 2, color=BACKWARD)
        _write(axes, MARGIN, y, title, TITLE_TYPE, color=colour, weight="bold")
        _write(axes, WIDTH - MARGIN, y, f"{number} / {len(self.frames)}", TYPE + 2, ha="right")
        for row, text in enumerate(frame.strip):
            size = min(STRIP_TYPE, TYPE * room / _width(text, "normal"))
            _write(axes, MARGIN, self.strip - TITLE_LINE - STRIP_LINE * (row + 0.4), text, size)

    def _draw_box(self, axes: Any, box: Box, frame: Frame, colour: str) -> None:
        (x, y), (width, height) = self.layout.centres[box], self.layout.sizes[box]
        fill, ink, _ = STYLES["fold" if box.title else box.last.kind]
        if box not in frame.values:  # it is not computed yet
            fill, ink = "#f6f7f8", "#66737a"
        names, top = header(box), (x - width / 2, y + height / 2)
        is_lit = box in frame.current
        outline: dict[str, Any] = {"ec": colour, "lw": 4} if is_lit else {"ec": GREY, "lw": 0.8}
        paper = "#fff6d5" if is_lit else "white"
        axes.add_artist(patches.Rectangle(top, width, -height, fc=paper))
        axes.add_artist(patches.Rectangle(top, width, -LINE * len(names) - 2 * PAD, fc=fill))
        axes.add_artist(patches.Rectangle(top, width, -height, fill=False, **outline))
        lines = [(name, ink) for name in names] + [(n, INK) for n in frame.values.get(box, ())]
        lines += [(numbers, BACKWARD) for numbers in frame.grads.get(box, ())]
        for row, (text, ink) in enumerate(lines):
            y = top[1] - LINE * (row + 0.5) - PAD * (1 if row < len(names) else 3)
            weight = "normal" if row else "bold"
            _write(axes, x, y, text, TYPE * self.scale, color=ink, weight=weight, ha="center")


def _axes(figure: Figure, corner: Any, scale: float) -> Any:
    """Axes over the whole slide, with `scale` pixels for each unit."""
    x, y = corner
    axes = figure.add_axes((0, 0, 1, 1), xlim=(x, x + WIDTH / scale), ylim=(y, y + HEIGHT / scale))
    axes.set_axis_off()
    return axes


def _write(axes: Any, x: float, y: float, text: str, size: float, **style: str) -> None:
    axes.text(x, y, text, size=size * 72 / DPI, va="center_baseline", **{"color": INK} | style)


def _width(text: str, weight: str) -> float:
    return _measured(text, font_manager.FontProperties(size=TYPE, weight=weight))


@functools.lru_cache(4096)
def _measured(text: str, font: font_manager.FontProperties) -> float:
    return textpath.text_to_path.get_text_width_height_descent(text, font, False)[0]


def _shortened(text: str, weight: str, room: float) -> str:
    while _width(text, weight) > room:
        text = text[: int(len(text) * room / _width(text, weight)) - 2] + "…"
    return text


def _image(figure: Figure) -> Image.Image:
    figure.savefig(pixels := io.BytesIO(), format="rgba")
    image = Image.frombytes("RGBA", (WIDTH, HEIGHT), pixels.getvalue()).convert("RGB")
    return image.quantize(method=Image.Quantize.MAXCOVERAGE)


def _fonts(text: str) -> list[str]:
    """Matplotlib's own font, and then this computer's fonts for the characters that it lacks."""
    families: list[str] = []
    missing = {character for character in text if character.isprintable()}
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda font: font.name != "DejaVu Sans")
    for name in dict.fromkeys(font.name for font in fonts if "Last" not in font.name):
        font = font_manager.get_font(
            font_manager.findfont(font_manager.FontProperties(family=[name]))
        )
        found = {character for character in missing if font.get_char_index(ord(character))}
        families += [name] * bool(found or not families)
        if not (missing := missing - found):
            return families
    warnings.warn(
        f"Matplotlib has no font for {listed(sorted(missing), 12)}, so the slides show boxes "
        "there. Save the steps as .html, or install a font that has them (such as Noto Sans CJK) "
        f"and delete the font list in {matplotlib.get_cachedir()}.",
        stacklevel=6,  # the user's call of `save`
    )
    return families
