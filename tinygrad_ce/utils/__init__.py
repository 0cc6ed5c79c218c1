"""Batching, checkpointing and weight files."""

from ..compat.unsupported import explain_missing_names
from . import checkpoint, data

__all__ = ["checkpoint", "data"]
explain_missing_names(globals())
