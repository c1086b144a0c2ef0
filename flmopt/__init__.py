"""Find the best factored language model for a corpus.

`__init__.pyi` lists the public names. Each is imported on first use, so that `flmopt --help` does
not wait for numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
