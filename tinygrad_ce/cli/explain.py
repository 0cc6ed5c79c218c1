"""`tinygrad-ce explain`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from . import terminal

SAVE_HELP = "Save the steps (.html, .gif, .md, .tex, .txt) or the graph (.svg, .png, .pdf, .dot)."
SLIDES_HELP = "With -o steps.pdf, save one slide for each step instead of the graph."
WRT_HELP = "Use forward mode, and start from this variable."
TANGENT_HELP = "With --wrt, the direction in which that variable moves, such as 0,1."
TRACE_HELP = "Show the evaluation trace of a formula of scalars."


def explain(
    expression: Annotated[str, typer.Argument(help='A formula, such as "relu(w*x + b)**2".')],
    values: Annotated[
        list[str] | None, typer.Argument(help="name=value for each variable: w=2 or x=1,2,3.")
    ] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help=SAVE_HELP)] = None,
    depth: Annotated[int | None, typer.Option(min=0, help="1 expands repeated parts.")] = None,
    slides: Annotated[bool, typer.Option("--slides", help=SLIDES_HELP)] = False,
    wrt: Annotated[str | None, typer.Option(help=WRT_HELP)] = None,
    tangent: Annotated[str | None, typer.Option(help=TANGENT_HELP)] = None,
    trace: Annotated[bool, typer.Option("--trace", help=TRACE_HELP)] = False,
) -> None:
    """Show the backward pass of a formula, step by step.

    \b
    tinygrad-ce explain "relu(w*x + b)**2" w=2 x=3 b=-1
    tinygrad-ce explain "cross_entropy(W @ x, y)" "W=[[1,0],[0,1]]" x=2,1 y=0 -o steps.html
    tinygrad-ce explain "log(x1) + x1*x2 - sin(x2)" x1=2 x2=5 --wrt x1 --trace

    It knows + - * / ** @, functions such as exp and sin, relu, leaky_relu, sigmoid, tanh, gelu,
    softplus, softmax, log_softmax, logsumexp, sum, mean, max, min and dot, and the losses
    cross_entropy, nll_loss, mse_loss, bce and bce_with_logits. A list of results is summed.
    """
    from ..teach.draw.drawing import draw
    from ..teach.explain.explanation import explain
    from ..teach.explain.parsing import graph_of, numbers_in, variables_in

    suffix = output.suffix.lower() if output else ""
    if slides and suffix not in (".pdf", ".gif"):
        raise ValueError("Slides need a .pdf or a .gif file. Write --slides -o steps.pdf.")
    is_graph = suffix in (".svg", ".png", ".pdf", ".dot") and not slides and not trace
    if wrt is None and tangent is not None:
        raise ValueError("--tangent is for forward mode. Add --wrt and the name of a variable.")
    if wrt is not None and is_graph:
        raise ValueError(
            "The graph shows reverse mode. Save forward mode as .html, or as --slides."
        )
    loss = graph_of(expression, variables := variables_in(values or []))
    start = next((x for x in variables.values() if x.name == wrt), None)
    if wrt is not None and start is None:
        raise ValueError(f"Got --wrt {wrt!r}. Give one of the variables: {', '.join(variables)}.")
    if loss.numel() != 1 and wrt is None:
        terminal.note(f"The result has shape {loss.shape}, so the steps are for its sum.")
        loss = loss.sum()
    if is_graph:
        loss.backward()
        terminal.print_or_save(draw(loss, depth=depth), output)
    else:
        direction = None if tangent is None else numbers_in(tangent)
        mode: Literal["reverse", "forward"] = "reverse" if wrt is None else "forward"
        steps = explain(loss, mode=mode, wrt=start, tangent=direction, depth=depth)
        terminal.print_or_save(steps.trace() if trace else steps, output)
