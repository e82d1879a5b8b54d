"""Plain Python functions that numba compiles where that pays."""
