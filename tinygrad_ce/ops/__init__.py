"""The ops, one file a family. Each derivative stands next to its value.

An op takes NumPy's arguments. Where PyTorch's differ, a public function beside it translates.
In a rule, `g` is the gradient that arrived and `out` is the op's result.
"""
