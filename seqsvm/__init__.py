"""Kernel methods for protein, DNA and gene-expression data.

The public names are listed in `__init__.pyi`. Each is imported on first use, which keeps the
command line's start-up short.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
