"""A formula's tree written as Unicode text and as LaTeX, with only the brackets that it needs."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np

from ...tracing.expression import Expression, derivative, name
from .latex import MATH, escape, latex_number

# How tightly a formula holds together. A looser part needs brackets inside a tighter one.
Binding = IntEnum("Binding", "CHOICE LOGIC COMPARISON SUM SIGN MATRIX PRODUCT POWER ATOM")
CHOICE, LOGIC, COMPARISON, SUM, SIGN, MATRIX, PRODUCT, POWER, ATOM = Binding

# Each operator's text, LaTeX and binding, and the binding that its left and right parts need.
_COMPARISONS = {"<": "<", "≤": r"\leq", ">": ">", "≥": r"\geq", "=": "=", "≠": r"\neq"}
_INFIX = {
    **{sign: (f" {sign} ", latex, COMPARISON, SUM, SUM) for sign, latex in _COMPARISONS.items()},
    "and": (" and ", r"\wedge", LOGIC, COMPARISON, COMPARISON),
    "or": (" or ", r"\vee", LOGIC, COMPARISON, COMPARISON),
    "+": (" + ", "+", SUM, SUM, MATRIX),
    "−": (" − ", "-", SUM, SUM, MATRIX),
    "mod": (" mod ", r"\bmod", SUM, POWER, POWER),
    "@": (" @ ", r"\,", MATRIX, MATRIX, POWER),
    "⊗": (" ⊗ ", r"\otimes", MATRIX, PRODUCT, POWER),
    "·": ("·", r"\cdot", PRODUCT, PRODUCT, PRODUCT),
    "⊙": ("·", r"\odot", PRODUCT, PRODUCT, PRODUCT),
    "beside": ("", "", PRODUCT, POWER, ATOM),
}
_RAISED = str.maketrans("0123456789−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
_ACCENTS = {"\u0304": "bar", "\u0307": "dot"}
_LOWERED = str.maketrans("0123456789-ijkn", "₀₁₂₃₄₅₆₇₈₉₋ᵢⱼₖₙ")


@dataclass(frozen=True, eq=False)
class Formula:
    """One piece of written mathematics, and the tree that it was written from."""

    text: str
    latex: str
    binding: Binding = ATOM
    tree: Expression | None = None

    def __str__(self) -> str:
        return self.text

    @property
    def value(self) -> Any:
        return self.tree.value if self.tree else None

    @property
    def named(self) -> list[Formula]:
        """The parts that a rule gave names to, with their values."""
        parts = self.tree.walk() if self.tree else ()
        return [*{part.label: written(part) for part in parts if part.kind == "called"}.values()]

    @staticmethod
    def name(label: str) -> Formula:
        return written(name(label))

    @staticmethod
    def derivative(of: str, by: str) -> Formula:
        return written(derivative(name(of), name(by)))

    def summed(self, axes: tuple[int, ...] = ()) -> Formula:
        """The sum over these axes. A sum over all the axes does not list them."""
        said = _axes(axes if len(axes) != np.ndim(self.value) else ())
        return joined(Formula("Σ", MATH["Σ"]), _fenced("(", ")", self, *said), binding=ATOM)

    def within(self, binding: Binding) -> Formula:
        """This formula, in brackets if it holds together less tightly than `binding`."""
        return self if self.binding >= binding else _fenced("(", ")", self)


def written(tree: Expression) -> Formula:
    r"""The text and the LaTeX of a tree.

    >>> formula = written((name("p") - name("y")) / name("N"))
    >>> print(formula.text, "or", formula.latex)
    (p − y)/N or \frac{p - y}{N}
    """
    return replace(_node(tree, [written(part) for part in tree.parts]), tree=tree)


def _node(tree: Expression, parts: list[Formula]) -> Formula:
    if tree.kind in ("·", "⊙", "/", "@", "⊗") and _is_derivative(tree.parts[0]):
        first = parts[0]  # ∂L/∂h·2 would read as ∂L/∂(h·2). A fraction in LaTeX is clear.
        if not _is_derivative(tree.parts[1]):
            parts = [Formula(f"({first})", first.latex), parts[1]]
    match tree.kind, parts:
        case "number", _:
            text = f"{tree.value:.6g}".replace("inf", "∞")
            return Formula(text, latex_number(text), POWER if "e" in text else ATOM)
        case "name" | "called", _:
            return _symbol(tree, _name_in_latex(tree.label))
        case "axes", [a]:
            return a
        case "equation", _:
            return joined(*[piece for part in parts for piece in (" = ", part)][1:])
        case "call", _:
            latex = MATH.get(tree.label) or rf"\operatorname{{{_name_in_latex(tree.label)}}}"
            arguments = _fenced("(", ")", *parts, *_axes(tree.axes))
            return joined(_symbol(tree, latex), arguments, binding=ATOM)
        case "prefix", [a]:  # Σ y·z, Σy, log p and log(1 − p)
            is_sum = tree.label == "Σ"
            head = _symbol(tree, r"\sum" if is_sum else f"\\{tree.label}")
            a = a.within(PRODUCT if is_sum else POWER)
            gap = "" if a.text[0] == "(" or (is_sum and a.binding == ATOM) else " "
            return Formula(head.text + gap + a.text, f"{head.latex} {a.latex}", POWER)
        case "index", [a, *keys]:
            return joined(a.within(ATOM), _fenced("[", "]", *keys), binding=ATOM)
        case "indicator" | "abs", [a]:
            return _fenced("|", "|", a) if tree.kind == "abs" else _fenced("[", "]", a)
        case "negative", [a]:
            return joined(Formula("−", "-"), a.within(MATRIX), binding=SIGN)
        case "not", [a]:
            return joined(Formula("not ", r"\neg "), a.within(ATOM), binding=COMPARISON)
        case "√", [a]:
            return Formula(f"√{a.within(ATOM)}", rf"\sqrt{{{a.latex}}}", POWER)
        case "ᵀ", [a]:
            return _raised(a, "ᵀ", r"\top")
        case "^", [a, b]:
            is_whole = re.fullmatch("−?[0-9]+", b.text)
            text = b.text.translate(_RAISED) if is_whole else f"^{b.within(ATOM)}"
            return _raised(a, text, b.latex)
        case "/", [a, b]:
            text = f"{a.within(PRODUCT)}/{b.within(POWER)}"
            return Formula(text, rf"\frac{{{a.latex}}}{{{b.latex}}}", PRODUCT)
        case "∂", [a, b]:
            a, b = a.within(POWER), b.within(POWER)
            latex = rf"\frac{{\partial {a.latex}}}{{\partial {b.latex}}}"
            return Formula(f"∂{a}/∂{b}", latex, PRODUCT)
        case "if", [condition, a, b]:
            if_, else_ = (Formula(word, rf" \text{{{word}}} ") for word in (" if ", " else "))
            return joined(a.within(LOGIC), if_, condition.within(LOGIC), else_, b.within(LOGIC))
    text, latex, binding, left, right = _INFIX[tree.kind]
    a, b = parts
    if (text == " @ " and "·" in a.text) or (text == "·" and re.search(r"[ΣΠ][\w ]+$", a.text)):
        left = POWER  # a·b @ c would read as a·(b @ c), and a·Σb·c as a·Σ(b·c)
    if text == "·" and all(part.kind == "∂" for part in tree.parts):
        text = " · "
    return joined(a.within(left), Formula(text, f" {latex} "), b.within(right), binding=binding)


def _is_derivative(tree: Expression) -> bool:
    return _is_derivative(tree.parts[0]) if tree.kind == "axes" else tree.kind == "∂"


def lowered(text: str) -> str:
    return text.translate(_LOWERED)


def _axes(axes: tuple[int, ...]) -> list[Formula]:
    """The argument that says along which axes a function works, if it needs one."""
    value = str(axes[0] if len(axes) == 1 else axes)
    return [Formula(f"axis={value}", rf"\text{{axis}}{{=}}{value}")] if axes else []


def _name_in_latex(label: str) -> str:
    """A name stays as typed, but "w1" is set as w₁."""
    if made_up := re.fullmatch("‹([^‹›]+)›", label):
        return rf"\langle {_name_in_latex(made_up[1])}\rangle "
    if step := re.fullmatch("(.+?)(₋?[₀-₉][₀-₉.]*)", label):
        index = unicodedata.normalize("NFKC", step[2]).replace("−", "-")
        return f"{{{_name_in_latex(step[1])}}}_{{{index}}}"
    if label[1:2] in _ACCENTS and re.fullmatch("[A-Za-z].[0-9]*", label):
        return rf"\{_ACCENTS[label[1]]}{{{label[0]}}}{_name_in_latex(label[0] + label[2:])[1:]}"
    if re.fullmatch(r"\w[0-9]*", label) and (label[0] in MATH or re.match("[A-Za-z]", label)):
        return MATH.get(label[0], label[0]) + (f"_{{{label[1:]}}}" if label[1:] else "")
    return r"\ldots" if label == "…" else rf"\text{{{escape(label)}}}"


def _symbol(tree: Expression, latex: str) -> Formula:
    """A label and its subscript. A label such as "1 − p" gets brackets as if it were a sum."""
    outside = _outside_brackets(tree.label)  # x[:, -1] and (h @ W) hold together
    binding = SUM if re.search("[-−+*/·@]", outside) else POWER if " " in outside else ATOM
    latex += f"_{{{escape(tree.subscript)}}}" if tree.subscript else ""
    return Formula(tree.label + lowered(tree.subscript), latex, binding)


def _raised(a: Formula, text: str, latex: str) -> Formula:
    a = a.within(ATOM)
    return Formula(a.text + text, f"{{{a.latex}}}^{{{latex}}}", POWER)


def _fenced(left: str, right: str, *parts: Formula) -> Formula:
    text, latex = ", ".join(a.text for a in parts), ", ".join(a.latex for a in parts)
    if left == "(" and len(parts) == 1 and _is_bracketed_name(parts[0]):
        return Formula(text, latex)
    return Formula(left + text + right, rf"\left{left}{latex}\right{right}")


def _is_bracketed_name(formula: Formula) -> bool:
    """Such as "(h @ W)", which needs no second pair."""
    is_name = formula.tree is not None and formula.tree.kind == "name"
    return is_name and formula.text.endswith(")") and not _outside_brackets(formula.text)


def _outside_brackets(text: str) -> str:
    is_nested = 1
    while is_nested:
        text, is_nested = re.subn(r"[\[(][^\[\]()]*[\])]", "", text)
    return text


def joined(*parts: Formula | str, binding: Binding = CHOICE) -> Formula:
    """Formulas side by side, with signs such as " = " between them."""
    latex = (part if isinstance(part, str) else part.latex for part in parts)
    return Formula("".join(map(str, parts)), "".join(latex), binding)
