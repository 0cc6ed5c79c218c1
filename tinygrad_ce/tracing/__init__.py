"""A stand-in array that records NumPy calls. Formulas and compiled steps both come from it."""
