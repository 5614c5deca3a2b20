"""mdabench: a leak-free benchmark suite for miRNA-disease association prediction.

The public names are those of `__init__.pyi` and of `mdabench.neural`. They are imported on first use,
so that `mdabench --help` and plugin registration stay quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
