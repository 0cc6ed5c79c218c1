"""Showing the work: drawings, steps, derivations, diagnosis and homework."""
