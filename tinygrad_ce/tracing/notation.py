"""Mathematics written twice at once, in Unicode and in LaTeX, with no needless brackets."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from .latex import MATH, escape


class Binding(IntEnum):
    """How tightly a formula holds together. A looser part needs brackets inside a tighter one."""

    CHOICE = 0
    LOGIC = 1
    COMPARISON = 2
    SUM = 3
    SIGN = 4
    PRODUCT = 5
    POWER = 6
    ATOM = 7


@dataclass(frozen=True, eq=False)
class Formula:
    """One piece of mathematics. `value` is what it comes to on a node's own numbers."""

    text: str
    latex: str
    binding: Binding = Binding.ATOM
    value: Any = None
    named: tuple[Formula, ...] = ()  # the parts that a rule gave names to, with their values

    def __str__(self) -> str:
        return self.text

    @staticmethod
    def name(name: str) -> Formula:
        """A symbol for any name. It stays as typed, but "w1" is set as w₁ in LaTeX."""
        if parts := re.fullmatch(r"([A-Za-z]|\w)([0-9]*)", name):
            letter, digits = parts.groups()
            if letter in MATH or (letter.isascii() and letter.isalpha()):
                return Formula(
                    name, MATH.get(letter, letter) + (f"_{{{digits}}}" if digits else "")
                )
        return Formula(name, rf"\text{{{escape(name)}}}")

    @staticmethod
    def derivative(of: str, by: str) -> Formula:
        """∂of/∂by."""
        top, bottom = Formula.name(of).latex, Formula.name(by).latex
        latex = rf"\frac{{\partial {top}}}{{\partial {bottom}}}"
        return Formula(f"∂{of}/∂{by}", latex, Binding.PRODUCT)

    def within(self, binding: int) -> Formula:
        """This formula as a part of one that binds so tightly."""
        if self.binding >= binding:
            return self
        return Formula(f"({self.text})", rf"\left({self.latex}\right)", value=self.value)


ONE = Formula("1", "1")
_RAISED = str.maketrans("0123456789−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


def number(value: float) -> Formula:
    if value < 0:
        return negative(number(-value))
    text = f"{value:.6g}".replace("inf", "∞")
    return (
        ONE
        if text == "1"
        else Formula(text, re.sub("e.*", _times_ten, text).replace("∞", MATH["∞"]))
    )


def _times_ten(exponent: re.Match[str]) -> str:
    return rf"\cdot 10^{{{int(exponent[0][1:])}}}"


def infix(a: Formula, text: str, latex: str, b: Formula, binding: Binding) -> Formula:
    # A sign on the right gets brackets, as in a·(−b).
    right = Binding.PRODUCT if b.binding == Binding.SIGN and binding >= Binding.SUM else binding + 1
    a, b = a.within(binding), b.within(right)
    return Formula(a.text + text + b.text, f"{a.latex} {latex} {b.latex}", binding)


def negative(a: Formula) -> Formula:
    a = a.within(Binding.PRODUCT)
    return Formula(f"−{a.text}", f"-{a.latex}", Binding.SIGN)


def product(a: Formula, b: Formula, latex: str = r"\cdot") -> Formula:
    if ONE.text in (a.text, b.text) and ONE.latex in (a.latex, b.latex):
        return b if a.latex == ONE.latex else a
    if a.binding == Binding.SIGN:  # −a·b needs no brackets
        return negative(product(Formula(a.text[1:], a.latex[1:], Binding.PRODUCT), b, latex))
    if a.text.isdigit() and b.binding < Binding.PRODUCT:
        return infix(a, "", "", b, Binding.PRODUCT)  # 2(ŷ − y)
    if b.binding == Binding.PRODUCT and "@" not in b.text:  # a·(b·c) is a·b·c
        b = replace(b, binding=Binding.POWER)
    return infix(a, "·", latex, b, Binding.PRODUCT)


def quotient(a: Formula, b: Formula) -> Formula:
    if a.binding == Binding.SIGN:
        return negative(quotient(Formula(a.text[1:], a.latex[1:], Binding.PRODUCT), b))
    text = infix(a, "/", "", b, Binding.PRODUCT).text
    return Formula(text, rf"\frac{{{a.latex}}}{{{b.latex}}}", Binding.PRODUCT)


def power(a: Formula, b: Formula) -> Formula:
    if b.latex == ONE.latex:
        return a
    is_whole = re.fullmatch("−?[0-9]+", b.text)
    text = b.text.translate(_RAISED) if is_whole else "^" + b.within(Binding.ATOM).text
    return raised(a, text, b.latex)


def raised(a: Formula, text: str, latex: str) -> Formula:
    a = a.within(Binding.ATOM)
    return Formula(a.text + text, f"{{{a.latex}}}^{{{latex}}}", Binding.POWER)


def fenced(left: str, a: Formula, right: str) -> Formula:
    return Formula(left + a.text + right, rf"\left{left}{a.latex}\right{right}")


def joined(*parts: Formula | str) -> Formula:
    """Formulas side by side, with signs such as " = " between them."""
    latex = (part if isinstance(part, str) else part.latex for part in parts)
    return Formula("".join(map(str, parts)), "".join(latex), Binding.CHOICE)


def applied(name: str, *arguments: Formula) -> Formula:
    """name(a, b)."""
    inside = Formula(", ".join(a.text for a in arguments), ", ".join(a.latex for a in arguments))
    head = MATH.get(name) or rf"\operatorname{{{Formula.name(name).latex}}}"
    inside = fenced("(", inside, ")")
    return Formula(name + inside.text, head + inside.latex)


def choice(condition: Formula, a: Formula, b: Formula) -> Formula:
    chosen = infix(a.within(Binding.LOGIC), " if ", r"\text{ if }", condition, Binding.CHOICE)
    return infix(chosen, " else ", r"\text{ else }", b, Binding.CHOICE)
