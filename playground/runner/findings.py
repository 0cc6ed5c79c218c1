"""A finding as the page shows it. The editor marks only a line that is known to be wrong."""

import re

from tinygrad_ce.teach.graph.finding import Finding
from tinygrad_ce.teach.watch.crash import ShapeMistake

from .program import FILE

# The op itself is the mistake. Other kinds show at a line, such as that of the loss, but come from
# a line that is missing, from a setting or from the data.
_IN_THE_CODE = {"broadcast", "wrong-axis", "double-softmax", "loss-input", "unstable-log"}
_IN_THE_CODE |= {"train-mode", "crash"}
_WITH_A_DOMAIN = {"log", "log1p", "sqrt", "div", "pow"}
_SETS_WEIGHTS = re.compile(r"\b(constant|zeros?|ones|fill)_\(")


def _is_at_fault(finding: Finding) -> bool:
    node = finding.node
    if finding.kind == "symmetric-init":
        return bool(finding.source and _SETS_WEIGHTS.search(finding.source.text))
    if finding.kind == "non-finite":
        return bool(node.op and node.op.name in _WITH_A_DOMAIN)
    if finding.kind in _IN_THE_CODE:  # but the line that calls a Sequential is not
        outer = node.scope and node.scope.outer
        return bool(finding.position or not (outer and outer.is_built_in))
    return "this line" in finding.message.lower()


def _entry(finding: Finding) -> dict[str, object]:
    file, _, line = finding.where.rpartition(":")
    is_known = file == FILE and _is_at_fault(finding)
    return {"title": finding.kind, "text": finding.message, "line": int(line) if is_known else None}


def entries(found: list[Finding]) -> list[dict[str, object]]:
    """One of each kind for each line. A crash that is not explained only repeats the error."""
    unique: dict[object, dict[str, object]] = {}
    for finding in found:
        if finding.kind != "crash" or isinstance(finding, ShapeMistake):
            entry = _entry(finding)
            unique.setdefault((entry["title"], entry["line"]), entry)
    return list(unique.values())
