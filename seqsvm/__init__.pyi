from . import kernels as kernels
from .core.config import config as config
from .core.errors import FormatError as FormatError
from .core.errors import SeqsvmError as SeqsvmError
