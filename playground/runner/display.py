"""The frames of one run: its models, its findings and what it has printed."""

import io
import math
import time
from collections.abc import Callable

from tinygrad_ce.teach.watch.causes import MIN_STEPS_TO_FAIL, findings_of
from tinygrad_ce.teach.watch.run import Run
from tinygrad_ce.teach.watch.track import Track

from .findings import entries
from .panel import Panel
from .rich import Picture

MAX_OUTPUT, MAX_PANELS, MAX_PICTURES = 10_000, 4, 8
EARLY = 300  # steps of a model. A sound run may still look poor, and trying fixes takes a second.
IDLE = 3  # seconds with no backward pass, after which a loop may be endless


class Output(io.TextIOBase):
    """Keeps only the end of what is printed."""

    def __init__(self, on_write: Callable[[], None]) -> None:
        self.text, self.on_write = "", on_write

    def write(self, text: str) -> int:
        self.text += text[-2 * MAX_OUTPUT :]
        if len(self.text) > 2 * MAX_OUTPUT:
            self.text = "(Only the end of this long output is kept.)\n" + self.text[-MAX_OUTPUT:]
        self.on_write()
        return len(text)


class Display:
    def __init__(self, run: Run, namespace: dict[str, object], output: Output) -> None:
        self.run, self.recorder, self.namespace, self.output = run, run.recorder, namespace, output
        self.pictures: list[Picture] = []
        self._sent: list[Picture] | None = None
        self.panels: dict[Track, Panel] = {}
        self.shown: list[Panel] = []  # in the last frame
        self.findings: list[dict[str, object]] = []
        self.findings_due = self.trained_at = time.monotonic()
        self.findings_took = 0.0  # seconds, in the last frame
        self.line: int | None = None  # of the loop that last reached a checkpoint

    def tracks(self) -> list[Track]:
        """Those being trained. One that ended before another began was only a preparation."""
        tracks = sorted(self.recorder.tracks.values(), key=lambda track: track.steps[0])
        newest = max((track.steps[0] for track in tracks if len(track.steps) > 1), default=0)
        return [track for track in tracks if track.steps[-1] >= newest][-MAX_PANELS:]

    def add_picture(self, picture: Picture) -> None:
        self.pictures = [*self.pictures, picture][-MAX_PICTURES:]

    def new_pictures(self) -> list[Picture] | None:
        before, self._sent = self._sent, self.pictures
        return None if before is self.pictures else self.pictures

    def on_backward(self, variables: Callable[[], dict[str, object]]) -> None:
        self.trained_at = time.monotonic()
        if len(self.panels) != len(self.recorder.tracks):
            self._update_panels(variables())
        for track, panel in self.panels.items():
            if panel.is_gathering and track.steps[-1] == len(self.recorder.losses) - 1:
                panel.gather()

    def _update_panels(self, variables: dict[str, object]) -> None:
        tracks = self.recorder.tracks.values()
        self.panels = {x: self.panels.get(x) or Panel(x, self.namespace, variables) for x in tracks}

    def frame(self, state: str) -> dict[str, object]:
        self._update_panels({})
        self.shown = [self.panels[track] for track in self.tracks()]
        sorter = self.recorder.sorter
        if all(batch.serial is None for batch in sorter.pending):  # no pass can still use them
            sorter.flush()
        models = [x.frame(state == "ended", sorter.of.get(x.track)) for x in self.shown]
        self.findings_took = 0.0
        losses, start = self.recorder.losses, time.monotonic()
        is_early = any(MIN_STEPS_TO_FAIL <= len(x.steps) < EARLY for x in self.tracks())
        is_due = start >= self.findings_due or state == "paused"
        if state == "ended" or (is_due and not (is_early and math.isfinite(losses[-1]))):
            self.findings = self._findings(state)
            self.findings_took = time.monotonic() - start
            self.findings_due = start + max(0.5, 30 * self.findings_took)
        findings = list(self.findings)
        if state == "running" and start - self.trained_at > IDLE:
            text = f"Nothing has been trained for {IDLE} seconds. If this loop cannot end, stop it."
            findings.append({"title": "endless loop?", "text": text, "line": self.line})
        return {"type": "frame", "models": models, "findings": findings, "output": self.output.text}

    def _findings(self, state: str) -> list[dict[str, object]]:
        for track in self.recorder.tracks.values():
            track.keep_latest()  # `settle` would count an update that is still to come as none
        found = self.run.findings if state == "ended" else findings_of(self.recorder)
        if state != "ended" and any(len(x.steps) < EARLY for x in self.recorder.tracks.values()):
            return entries([x for x in found if "did not learn" not in x.message])
        return entries(found)
