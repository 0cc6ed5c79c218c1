"""Write the parts of the manual that come from the code: the reference, and PyTorch's names."""

import enum
import inspect
import re
from pathlib import Path

import tinygrad_ce as tg

DOCS = Path(__file__).parent
OURS = [
    "draw",
    "explain",
    "derive",
    "diagnose",
    "check_gradient",
    "check_backward",
    "check_rule",
    "check_layer",
    "watch",
    "jit",
    "alias_torch",
    "op",
    "called",
    "reads_as",
    "Classifier",
]
MODULES = [
    *(tg, tg.autograd, tg.nn, tg.nn.functional, tg.nn.init, tg.nn.utils),
    *(tg.optim, tg.optim.lr_scheduler, tg.utils.data, tg.utils.checkpoint),
    *(tg.nn.utils.rnn, tg.linalg, tg.distributions, tg.func),
    *(tg.vision.datasets, tg.vision.transforms, tg.vision.utils),
]
FRONTS = (tg, tg.autograd, tg.nn, tg.nn.functional)
INTERNAL = ("unsupported", "explain_missing_names", "Eigen", "det_grad", "inv_grad", "older_svd")
MARK = "<!-- `make docs` writes all that follows. -->\n"


def members(module):
    """The public functions and classes. Only a front lists those that it imports."""
    home = "tinygrad_ce." if module in FRONTS else module.__name__
    found = {
        name: getattr(module, name)
        for name in dir(module)
        if name[0] != "_" and name not in (*OURS, *INTERNAL)
    }
    return {
        n: f
        for n, f in found.items()
        if callable(f) and getattr(f, "__module__", "").startswith(home)
    }


def title(module):
    return module.__name__.replace("tinygrad_ce", "tg").replace(".ops.", ".")


def call(name, function):
    if isinstance(function, enum.EnumType):  # whose signature differs between versions of Python
        return f"{name}(value)"
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return name + re.sub(r"<[^>]*>", "…", str(inspect.Signature(bare)))


def row(name, function):
    summary = " ".join((inspect.getdoc(function) or "").split("\n\n")[0].split())
    return f"| `{call(name, function)}` | {summary.replace('|', '&#124;')} |"


def table(heading, functions):
    rows = [row(name, function) for name, function in functions.items()]
    return "\n".join([f"## {heading}\n", "| Call | What it does |", "| --- | --- |", *rows])


def methods(kind):
    return {n: f for n, f in vars(kind).items() if n[0] != "_" and callable(f) and f.__doc__}


def reference():
    parts = []
    for name in OURS:
        text, _, example = inspect.getdoc(function := getattr(tg, name)).partition(">>>")
        example = example.replace("<BLANKLINE>", "")
        parts.append(f"## tg.{name}\n\n`{call(name, function)}`\n\n{text}```\n>>>{example}\n```")
    parts += [
        table(f"{kind.__name__}'s methods", methods(kind)) for kind in (tg.Classifier, tg.nn.Module)
    ]
    return parts + [table(title(module), members(module)) for module in MODULES]


def pytorchs_names():
    names = {title(module): members(module) for module in MODULES}
    names["Tensor"] = [name for name in vars(tg.Tensor) if name[0] != "_"]
    return [
        f"**{group}:** {', '.join(f'`{name}`' for name in sorted(each))}"
        for group, each in names.items()
    ]


def pages():
    for name, parts in (("reference.md", reference()), ("pytorch.md", pytorchs_names())):
        head = (DOCS / name).read_text("utf-8").partition(MARK)[0]
        yield DOCS / name, head + MARK + "\n" + "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, "utf-8")
