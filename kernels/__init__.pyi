from .base import Kernel as Kernel
from .combination import Product as Product
from .combination import Scaled as Scaled
from .combination import Sum as Sum
