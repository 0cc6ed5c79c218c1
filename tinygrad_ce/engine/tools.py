"""All of the engine that a tool may use. import-linter keeps the tools to this one module.

A tool reads tensors with `array_of` and `node_of`, goes through a graph with `walk`, and tries
changes on a `copy_graph` with `replay`. It hears of training through `mode.observed_by`.
"""

from .access import (
    array_of,
    array_source,
    extras_of,
    has_plain_storage,
    node_of,
    node_source,
    own_node,
    plain_storage_source,
    rebuild,
    set_node,
    storage_if_any,
    storage_source,
    view_if_any,
)
from .broadcasting import broadcast_axes, unbroadcast
from .conversion import as_array, read_only, seed, snapshot, unwrap
from .copying import copy_graph, replay, send_back
from .dtypes import Default
from .forward import run_forward
from .graph import Node, Value, topological_order
from .layout import is_contiguous, layout_of, may_be_transposed
from .lifetime import recent, require_whole
from .marks import FAST_PATHS, anywhere, called, primitive, reads_as, refuse
from .mode import QUIET, mode
from .op import Op
from .positions import (
    PACKAGE,
    Position,
    Scope,
    caller_position,
    cell_of,
    is_library,
    line_of,
    place,
    short_place,
    users_stack,
)
from .recall import NotRecorded, Unrepeatable, recalled
from .storage import Storage, View, continued, overwrite, path, saved, storage_of
from .summation import loses_digits, total
from .tangents import push
from .trees import leaves, mapped
from .types import Array, DType, Operand, Shape
from .walk import Step, walk

__all__ = [
    "FAST_PATHS", "PACKAGE", "QUIET", "Array", "DType", "Default", "Node", "NotRecorded", "Op",
    "Operand", "Position", "Scope", "Shape", "Step", "Storage", "Unrepeatable", "Value", "View",
    "anywhere", "array_of", "array_source", "as_array", "broadcast_axes", "called",
    "caller_position", "cell_of", "continued", "copy_graph", "extras_of", "has_plain_storage",
    "is_contiguous", "is_library", "layout_of", "leaves", "line_of", "loses_digits", "mapped",
    "may_be_transposed", "mode", "node_of", "node_source", "overwrite", "own_node", "path", "place",
    "plain_storage_source", "primitive", "push", "read_only", "reads_as", "rebuild", "recalled",
    "recent", "refuse", "replay", "require_whole", "run_forward", "saved", "seed", "send_back",
    "set_node", "short_place", "snapshot", "storage_if_any", "storage_of", "storage_source",
    "topological_order", "total", "unbroadcast", "unwrap", "users_stack", "view_if_any", "walk",
]  # fmt: skip
