"""How array kernels are compiled, and the types of their arrays.

numba's disk cache does not notice an edit to a callee in another file, so a kernel calls only
kernels of its own file and of this one. For the same reason, a NamedTuple that a kernel takes is
defined in that kernel's file. After editing this file, delete the `__pycache__` folders.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, cgutils, event
from numba.core.runtime import rtsys
from numba.extending import intrinsic
from numpy.typing import NDArray

Ints = NDArray[np.int32]
Floats = NDArray[np.float64]
Singles = NDArray[np.float32]

ZERO = cast(int, np.int64(0))  # as a kernel's argument, a literal 0 would compile it once more

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the first wait for the compiler."""

    said, kept = False, True

    def on_start(self, compiling: Any) -> None:
        if self.said or not compiling.data["dispatcher"].__module__.startswith("flmopt."):
            return
        self.said = True
        once = "This happens once." if self.kept else "Set NUMBA_CACHE_DIR to a writable folder."
        logging.getLogger("flmopt").warning("Compiling kernels, for up to 20 seconds. %s", once)

    def on_end(self, compiling: Any) -> None:
        """Required by numba."""


event.register("numba:compile", _notice := _Notice())


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """numba's disk cache, which here loads without first importing the whole compiler.

    That saves half a second in every process. It relies on numba's private names, so
    pyproject.toml allows only the versions of numba that it has been tried with.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # the one part of `refresh` that compiled code needs
        context.refresh = lambda: None  # numba holds its compiler's lock
        try:
            return super().load_overload(signature, context)
        except (AttributeError, ImportError):  # an earlier release's index names a class now gone
            with suppress(OSError):
                self.flush()
            return None
        finally:
            del context.refresh

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A full disk, or an index that could not be emptied, costs only another compilation.
        with suppress(OSError, AttributeError, ImportError):
            super().save_overload(signature, compiled)


def kernel(function: Function, fastmath: bool | set[str] = False) -> Function:
    """Compile a function that runs without the GIL, so that threads use all cores."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(fastmath=fastmath, **options)(function)
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:  # neither the installation nor the user's cache folder can be written
        _notice.kept = False
    return cast(Function, compiled)


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that its loops become SIMD instructions."""
    return kernel(function, {"reassoc", "contract", "nsz", "nnan", "ninf"})


def bind(
    function: Callable[..., Result], fixed: tuple[Any, ...], examples: tuple[Any, ...]
) -> Callable[..., Result]:
    """A kernel with its first arguments fixed, for calls that must take about a microsecond.

    Types are not checked again, so the other arguments must have exactly those of `examples`.
    """
    types = tuple(map(numba.typeof, (*fixed, *examples)))
    return partial(cast(Any, function).compile(types), *fixed)


@intrinsic  # type: ignore[untyped-decorator]
def unowned(_: Any, array: Any) -> Any:
    """In a kernel, a view of an array whose own views count no references, which saves their locks.

    numba frees an array after its last use, so call `hold(array)` after the view's last use.
    """

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        view = context.make_array(array)(context, builder, values[0])
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return array(array), generate


@intrinsic  # type: ignore[untyped-decorator]
def hold(_: Any, arrays: Any) -> Any:
    """In a kernel, this keeps an array or a tuple of them alive up to here."""
    return numba.types.none(arrays), lambda context, *_: context.get_dummy_value()


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """In a kernel, this starts to load `array[index]` into the cache. No index is out of range."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        own = context.make_array(array)(context, builder, values[0])
        row = context.cast(builder, values[1], index, numba.types.intp)
        step = builder.extract_value(own.strides, 0) if array.ndim > 1 else own.itemsize
        address = cgutils.pointer_add(builder, own.data, builder.mul(row, step), cgutils.voidptr_t)
        options = [cgutils.int32_t(x) for x in (0, 3, 1)]  # to be read, soon, as data
        form = cgutils.ir.FunctionType(cgutils.ir.VoidType(), [x.type for x in (address, *options)])
        function = cgutils.get_or_insert_function(builder.module, form, "llvm.prefetch.p0")
        builder.call(function, [address, *options])
        return context.get_dummy_value()

    return numba.types.none(array, index), generate


@vector_kernel
def exp(x: float) -> float:
    """e**x to eleven digits, with x held within ±60. Unlike libm's, it lets a loop use SIMD."""
    x = min(max(x, -60.0), 60.0)
    k = np.floor(x * 1.4426950408889634 + 0.5)
    r = x - k * 0.6931471805599453
    tail = 1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * (1 / 362880))))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * tail))))
    # The sum's low bits are k + 1023, which the shift makes the exponent of a float: 2**k.
    power = np.int64(np.float64(k + (2.0**52 + 1023)).view(np.int64) << 52).view(np.float64)
    return float(series * power)


@vector_kernel
def log(x: float) -> float:
    """ln x to seven digits, for a float32's range. Like `exp`, it lets a loop use SIMD."""
    bits = np.float32(x).view(np.int32)
    k = np.int32(bits - 0x3F3504F3) >> 23  # so that m lies between √½ and √2
    m = np.int32(bits - (k << 23)).view(np.float32)
    s = (m - 1.0) / (m + 1.0)
    series = 2 + s * s * (2 / 3 + s * s * (2 / 5 + s * s * (2 / 7)))
    return float(k * 0.6931471805599453 + s * series)
