"""Choosing features and parameters from training samples alone."""
