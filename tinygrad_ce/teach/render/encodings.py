"""Printing symbols to a stream whose encoding lacks them, as a redirected one does on Windows."""

import codecs
import functools
import io
import re
import sys
import unicodedata

_SYMBOLS = {
    **dict(zip("−–—·×⊙⊗÷∂′’≈│─↓‹›⚠", "---****/d''~|-v<>!", strict=True)),
    **{"Σ": "sum ", "Π": "product ", "√": "sqrt ", "∞": "inf", "‖": "||", "λ": "lambda"},
    **{"→": "->", "←": "<-", "≤": "<=", "≥": ">=", "≠": "!=", "±": "+/-", "\u0302": "_hat"},
    **{"\u0304": "_bar", "\u0307": "_dot"},
}
_SCRIPTS = {"<sub>": "_", "<super>": "^"}


def spell_missing_symbols() -> None:
    """Let standard output and error write `dL/dw` where their encoding has no `∂L/∂w`.

    Only their error handlers change, so any text that they could encode is written as before.
    A stream that can encode everything, or that was told to drop or replace characters, is left.
    """
    for stream in (sys.stdout, sys.stderr):
        if not isinstance(stream, io.TextIOWrapper) or stream.closed:
            continue
        is_unicode = codecs.lookup(stream.encoding).name.startswith("utf")
        if not is_unicode and stream.errors in ("strict", "surrogateescape", "backslashreplace"):
            name = f"tinygrad_ce.{stream.errors}"
            codecs.register_error(name, functools.partial(_replacement, stream.errors))
            stream.reconfigure(errors=name)


def _replacement(former_handler: str, error: UnicodeError) -> tuple[str | bytes, int]:
    """What to write for the first symbol that failed, and where to go on."""
    assert isinstance(error, UnicodeEncodeError)
    text, start, end = error.object, error.start, error.start + 1
    if unicodedata.category(text[start]) == "Cs":  # not a symbol, but a byte of a file's name
        return text[start].encode("ascii", former_handler), end
    if mark := _script(text[start]):
        while end < len(text) and _script(text[end]) == mark:
            end += 1
        inside = _spelled(text[start:end])
        return mark + (inside if inside.isalnum() else f"({inside})"), end
    word = _spelled(text[start])
    return word.rstrip() if text[end : end + 1] in "( _" else word, end


def _script(symbol: str) -> str:
    """The _ of a subscript or the ^ of a superscript, or else ""."""
    return _SCRIPTS.get(unicodedata.decomposition(symbol).partition(" ")[0], "")


def _spelled(text: str) -> str:
    """In ASCII. What has no spelling, such as a Chinese name, is written as Python's escapes."""
    words = [_SYMBOLS.get(part) or _greek(part) for part in unicodedata.normalize("NFKD", text)]
    spelled = "".join(words)
    return spelled if spelled.isascii() else ascii(text)[1:-1]


def _greek(symbol: str) -> str:
    """The name of a Greek letter, or else the symbol itself."""
    match = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(symbol, ""))
    if match is None:
        return symbol
    return match[2].lower() if match[1] == "SMALL" else match[2].title()
