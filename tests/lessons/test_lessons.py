"""Each lesson runs in a real kernel, and each exercise is tried with right and wrong answers."""

import re

import pytest

from tinygrad_ce.cli import main
from tinygrad_ce.teach.course import LESSONS, SOLUTION, WRONG, cells_of, notebook_of, shown

nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
pytest.importorskip("sklearn")
each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)


def wrong_versions(code):
    """The solved cell, with one `# wrong:` line at a time in place of its solution."""
    for wrong in WRONG.finditer(code):
        *_, right = SOLUTION.finditer(code, 0, wrong.start())
        indent = " " * (len(right[0]) - len(right[0].lstrip()))
        yield code[: right.start()] + indent + wrong[1] + code[right.end() :]


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    client = nbclient.NotebookClient(nbformat.v4.new_notebook(), kernel_name="python3")
    with client.setup_kernel(cwd=str(tmp_path_factory.mktemp("kernel"))):

        def run(code):
            client.nb.cells = [cell := nbformat.v4.new_code_cell(code)]
            # With no history, each cell has the same number, which pictures and hints quote.
            return client.execute_cell(cell, 0, store_history=False).outputs

        run("import sys; sys.modules['matplotlib'] = None")  # so that importing it fails
        yield run


def printed(outputs):
    return "".join(output.get("text", "") for output in outputs)


def seen(code, outputs):
    """The text and the pictures of a cell. Only a cell that reads a clock may vary its digits."""
    text = printed(outputs)
    if re.search(r"\btime\.\w+\(", code):
        text = re.sub(r" *\d[\d.,]*", "0", text)
    pictures = str([output.data for output in outputs if "data" in output])
    return text, pictures


@each_lesson
def test_a_lesson_runs_marks_its_exercises_and_runs_again_in_any_order(lesson, kernel):
    def marked(code):
        *message, ok = printed(kernel(f"{code}\nprint(bool(verdict))")).splitlines()
        return ok == "True", re.sub(r".*\bline \d+: .*", "", "\n".join(message))  # no quoted code

    kernel("%reset -f")
    cells = [(kind, code) for kind, code in cells_of(lesson) if kind != "markdown"]
    first = {}
    for kind, code in cells:
        first[code] = kernel(code)
        if kind == "exercise":
            assert printed(kernel("print(bool(verdict))")) == "True\n", code
            marks = {wrong: marked(wrong) for wrong in wrong_versions(code)}
            assert marks, code
            assert not [wrong for wrong, (ok, _) in marks.items() if ok]
            assert len(marks) == 1 or len(set(marks.values())) > 1, f"One hint for all:\n{code}"
            assert "unanswered" in marked(shown(code, with_solutions=False))[1], code
    outputs = [output for cell in first.values() for output in cell]
    kinds = {kind for output in outputs for kind in output.get("data", [])}
    assert kinds & {"image/svg+xml", "text/html"}
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    for _, code in reversed(cells):
        assert seen(code, kernel(code)) == seen(code, first[code]), code


def test_an_error_in_an_answer_names_the_students_cell_and_line(kernel):
    kernel("import tinygrad_ce as tg")
    kernel("def check(f): return tg.check_rule(f, lambda g, x: h(g), [1.0])")
    kernel("def h(g):\n    return 1.5 ^ 2")
    verdict = printed(kernel("print(check(lambda x: x))"))
    assert re.search(r"Cell In\[\d+\], line 2: return 1.5 \^ 2$", verdict)


@each_lesson
def test_a_lesson_has_prose_a_prediction_and_three_exercises(lesson):
    cells = cells_of(lesson)
    prose = "\n".join(text for kind, text in cells if kind == "markdown")
    assert len(prose.split()) >= 350
    assert "$" in prose
    assert "## Predict" in prose
    assert [kind for kind, _ in cells].count("exercise") == 3


@each_lesson
def test_the_students_copy_is_a_valid_notebook_with_no_answer(lesson):
    nbformat.validate(notebook := nbformat.reads(notebook_of(lesson, False), 4))
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    assert "# solution" not in code
    assert "# wrong" not in code
    assert "# your answer" in code


def test_an_exported_lesson_holds_its_outputs(tmp_path):
    main(["lessons", str(tmp_path)])
    path = min(tmp_path.iterdir())
    nbformat.write(nbclient.execute(nbformat.read(path, 4), cwd=tmp_path), path)
    page, _ = pytest.importorskip("nbconvert").HTMLExporter().from_filename(str(path))
    assert "Not yet (unanswered)" in page
    assert "image/svg+xml" in page


def test_the_command_never_overwrites_a_students_work(tmp_path, capsys):
    folder = tmp_path / "new" / "course"
    assert main(["lessons", str(folder)]) == 0
    first, second, *_ = sorted(folder.iterdir())
    first.write_text("my work")
    second.unlink()
    assert main(["lessons", str(folder)]) == main(["lessons", str(folder), "--solutions"]) == 0
    assert first.read_text() == "my work"
    assert len(list(folder.iterdir())) == 2 * len(LESSONS) >= 28
    assert "# solution" in (folder / f"{first.stem}_solutions.ipynb").read_text("utf-8")
    assert main(["lessons", str(first)]) == 2
    assert "is a file" in capsys.readouterr().err
