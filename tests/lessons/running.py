"""Run a lesson's own code, so that a test can check what its prose says of the results."""

import contextlib
import io
import re
import tempfile
from unittest import mock

from tinygrad_ce import teach
from tinygrad_ce.teach.course import LESSONS, cells_of

SEED = re.compile(r"\b(manual_seed\(|default_rng\(|seed=|random_state=)(?!\))")


def run_lesson(number, seed=0, *, exercises=False, until=None):
    """The names that the lesson's cells define. What they printed is under "printed".

    `seed` shifts every seed in the code: `manual_seed(`, `default_rng(`, `seed=`, `random_state=`.
    `exercises` also runs the solved exercises. `until` stops after the cell that defines that name.
    No picture is written.
    """
    (lesson,) = (path for path in LESSONS if path.name.startswith(f"{number:02}_"))
    names = {"__name__": "__main__"}
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()) as printed,
        mock.patch.object(teach, "show"),
    ):
        for kind, code in cells_of(lesson):
            if kind == "code" or (kind == "exercise" and exercises):
                exec(compile(SEED.sub(rf"\g<1>{1000 * seed} + ", code), lesson.name, "exec"), names)
            if until in names:
                break
    return names | {"printed": printed.getvalue()}
