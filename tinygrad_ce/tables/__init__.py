"""From a table to a classifier.

`reading` turns a file into rows, and `layout` finds the table among them. `cells` reads numbers and
dates, `columns` decides what each column is, and `preparation` turns them all into one matrix.
"""

from ..extras import needs_extra

with needs_extra("tables", "Working with tables"):
    from .classifier import Classifier

__all__ = ["Classifier"]
