"""From an expression matrix to a gene signature."""
