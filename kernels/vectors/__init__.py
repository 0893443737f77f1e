"""Kernels on dense and sparse vectors."""
