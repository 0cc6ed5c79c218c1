import contextlib
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tinygrad_ce.teach.explain.parsing import graph_of, variables_in


@pytest.mark.parametrize("suffix", ["html", "md", "tex", "txt", "svg"])
def test_output_goes_to_a_file(run, suffix, tmp_path):
    assert run("explain", "cross_entropy(z, y)", "z=2,1", "y=0", "-o", f"a.{suffix}")[:2] == (0, "")
    assert "0.2689" in (tmp_path / f"a.{suffix}").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["explain", "w*(x", "w=1", "x=1"], "column"),
        (["explain", "__import__('os').mkdir('x')"], "column"),
        (["explain", "x*9**9**9", "x=1"], "power"),
        (["explain", "(" * 500 + "x" + ")" * 500, "x=1"], "nest"),
        (["derive", "--logits", "2,1", "--target", "5"], "5"),
        (["derive", "--logits", "2,a", "--target", "0"], "2,a"),
        (["explain", "x*x", "x=1", "--wrt", "y"], "variables: x"),
        (["explain", "x*x", "x=1", "--tangent", "1"], "--wrt"),
        (["explain", "x*x", "x=1", "--wrt", "x", "--tangent", "1,2"], "shape (2,)"),
        (["explain", "x*x", "x=1", "--wrt", "x", "-o", "a.svg"], "reverse mode"),
        (["explain", "x*x", "x=1,2", "--wrt", "x", "--trace"], "x has shape (2,)"),
        (["derive"], "--logits"),
        (["compare", "--data", "circles"], "spiral"),
    ],
)
def test_bad_input_gets_one_line(run, arguments, cause, tmp_path):
    status, out, err = run(*arguments)
    assert (status, out, err.count("\n"), list(tmp_path.iterdir())) == (2, "", 1, [])
    assert cause in err


def test_a_trace_in_either_mode(run):
    command = "explain", "log(x1) + x1*x2 - sin(x2)", "x1=2", "x2=5", "--trace"
    assert "x̄2 = v̄₀ = 1.716" in " ".join(run(*command)[1].split())
    assert "L̇ = v̇₅ = 1.716" in " ".join(run(*command, "--wrt", "x2")[1].split())


WORDS = (
    "x v m 2 0 -1 1e308 .5 + - * / ** @ ( ) [ ] , relu( sum( max( log( dot( cross_entropy( 'a' if"
)


@settings(max_examples=500)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=9).map(" ".join) | st.text())
def test_any_expression_gives_a_tensor_or_a_value_error(text):
    with contextlib.suppress(ValueError):
        assert graph_of(text, variables_in(["x=2", "v=1,2", "m=[[1,2],[3,4]]"])).dtype.kind == "f"


def test_importing_loads_nothing_heavy():
    code = "import sys, tinygrad_ce; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"rich", "typer", "scipy", "numba", "pandas", "sklearn", "graphviz"} & set(loaded)
    assert not {"numpy.random", "tinygrad_ce.nn", "tinygrad_ce.utils"} & set(loaded)


def test_a_star_import_gives_the_names_that_load_on_first_use():
    code = "from tinygrad_ce import *; nn.Linear, optim.SGD, utils.data, save, load, ones(len([]))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_every_function_that_explain_lists_can_be_called():
    from tinygrad_ce.cli import main
    from tinygrad_ce.teach.explain.parsing import UNARY

    assert [name for name in UNARY if main(["explain", f"{name}(x)", "x=0.3,0.6"])] == []
