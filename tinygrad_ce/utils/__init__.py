"""Batching and weight files."""

from ..lacking import lacking
from . import data

__all__ = ["data"]
__getattr__ = lacking(__name__)
