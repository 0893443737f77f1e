"""Kernels: similarity measures as scikit-learn parameter objects.

`kernel(X, Y=None)` returns the float64 Gram matrix. `a + b`, `a * b` and `0.3 * a` are kernels
too. The public names are listed in `__init__.pyi`, and each is imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
