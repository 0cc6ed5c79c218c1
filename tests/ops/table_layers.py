"""The rows of the table of ops for layers and their helpers. See `rows.py` for how to write one."""

LAYERS = []
