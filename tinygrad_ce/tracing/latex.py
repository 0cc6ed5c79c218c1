"""Keeping text as text in LaTeX."""

_GREEK = (
    "α alpha β beta γ gamma δ delta ε epsilon ζ zeta η eta θ theta κ kappa λ lambda μ mu ν nu "
    "ξ xi π pi ρ rho σ sigma τ tau φ phi χ chi ψ psi ω omega Γ Gamma Δ Delta Θ Theta Λ Lambda "
    "Π Pi Σ Sigma Φ Phi Ψ Psi Ω Omega ∂ partial ∞ infty × times ÷ div · cdot ≈ approx ≠ neq "
    "≤ leq ≥ geq → rightarrow ← leftarrow ± pm … ldots √ surd ⊙ odot"
).split()

# The signs that a text font may lack, as mathematics.
MATH = {sign: f"{{\\{name}}}" for sign, name in zip(_GREEK[::2], _GREEK[1::2], strict=True)}
MATH |= {"−": "-", "ŷ": r"\hat{y}", "²": "{}^2", "ᵀ": r"{}^\top"}

_ESCAPES = str.maketrans(
    {
        **{chr(code): " " for code in (*range(32), 127)},
        **{sign: "\\" + sign for sign in "#$%&_{}"},
        **{sign: f"{{{sign}}}" for sign in "[]*-'!?,"},  # no optional argument, and no ligature
        **{sign: rf"\ensuremath{{{latex}}}" for sign, latex in MATH.items()},
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def escape(text: str) -> str:
    r"""LaTeX that prints `text` as typed.

    >>> print(escape("a_b%"))
    a\_b\%
    """
    return text.translate(_ESCAPES)
