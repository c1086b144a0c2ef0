"""How array kernels are compiled, and the types of their arrays.

numba's disk cache does not notice an edit to a callee in another file, so a kernel calls only
kernels of its own file.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int32]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that runs without the GIL, so that threads use all cores."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that its loops become SIMD instructions."""
    flags = {"reassoc", "contract", "nsz", "nnan", "ninf"}
    compiler = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=flags)
    return cast(Function, compiler(function))
