"""Kernels by dynamic programming, with one sequence in each lane of a vector."""
