"""Kernels that count the short words two sequences share."""
