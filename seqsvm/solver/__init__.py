"""The one quadratic-programme solver, on a whole Gram matrix or on blocks of its rows."""
