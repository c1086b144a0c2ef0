"""Running the kernels of a step in one call from Python.

A step of a winner passes through about 15 kernels. Calling one from Python costs more than its
arithmetic, because numba unpacks each of its arrays again. So a `Stage` lays out its tables once,
and one kernel calls all stages by their addresses. Unlike a call by name, this cannot leave an old
copy of another file's kernel in numba's disk cache. But other files' kernels do hold `Batch` and
the rows named here, so delete the `__pycache__` folders after an edit to those.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, cast

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from flmopt.errors import ModelError
from flmopt.kernels import Floats, Ints, hold, kernel, unowned

# The first rows of `Batch.found`. ZEROS is all 0. The next two count the tokens before a step in
# its sentence and in its document. The last two are positions in `Batch.text`: the one after the
# step's history, and that of its target.
ZEROS, PLACES, DOCUMENT_PLACES, STOPS, TARGETS, FIRST_FREE_ROW = range(6)
FOREIGN = "This state is another model's. Begin with this model's `start()`."
_BLOCK = 64  # steps that pass through the stages together, so that what they read stays cached

Calls = NDArray[np.int64]  # for each stage: where its code and its tables are, and its first row


class Batch(NamedTuple):
    """Steps as kernels see them."""

    text: Ints  # a row for each token, with a column for each factor
    found: Ints  # what has been looked up, with a column for each step
    document: Ints  # room for what is found in the document, if a model reads it
    kept: Floats  # what earlier steps from the same state have left, or 0. It may be empty.


class Shape(NamedTuple):
    """The sizes of a model's batches."""

    factors: int
    rows: int  # of `found`
    room: int  # in `document`, for each token of the text


NO_TEXT, NOTHING_KEPT = np.frombuffer(b"", np.int32), np.zeros(0)
_NO_BATCH = Batch(
    NO_TEXT.reshape(0, 1), np.zeros((0, 0), np.int32), np.zeros(0, np.int32), NOTHING_KEPT
)


class Stage:
    """A kernel of `(tables, batch, scores)` that returns nothing. It finds `fixed` in `tables[0]`.

    `fixed` is a tuple of arrays, ints and such tuples. `scores` has a column for each step, and
    starts at the stage's own row.
    """

    def __init__(self, function: Callable[..., None], fixed: tuple[Any, ...]) -> None:
        self._fixed, self._memory = fixed, np.array(list(_layout(fixed)), np.int64)
        tables = numba.types.CPointer(numba.typeof(fixed))
        signature = tables, numba.typeof(_NO_BATCH), numba.typeof(np.empty((0, 0)))
        cast(Any, function).compile(signature)
        compiled = cast(Any, function).overloads[signature]
        code = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
        self.addresses = code, self._memory.ctypes.data


def calls_of(stages: Iterable[tuple[Stage, int]]) -> Calls:
    """Each stage comes with its row of the scores. It must be kept as long as the result is."""
    return np.array([(*stage.addresses, row) for stage, row in stages], np.int64).reshape(-1, 3)


def _layout(value: Any) -> Iterator[int]:
    """A value as numba holds it in memory. An array has no owner, so no references are counted."""
    if isinstance(value, tuple):
        for field in value:
            yield from _layout(field)
    elif isinstance(value, np.ndarray):
        yield from (0, 0, value.size, value.itemsize, value.ctypes.data)
        yield from (*value.shape, *value.strides)
    elif type(value) is int:
        yield value
    else:
        raise TypeError(f"A stage cannot hold a {type(value).__name__}. Give it arrays and ints.")


@intrinsic  # type: ignore[untyped-decorator]
def _call(_: Any, code: Any, tables: Any, batch: Any, scores: Any) -> Any:
    """In a kernel, this calls the stage at the address `code` and passes on what it raises."""
    types, nothing = (numba.types.voidptr, batch, scores), numba.types.none

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        calls = context.call_conv
        function = builder.inttoptr(values[0], calls.get_function_type(nothing, types).as_pointer())
        arguments = builder.inttoptr(values[1], context.get_value_type(types[0])), *values[2:]
        status = calls.call_function(builder, function, nothing, types, arguments)[0]
        with builder.if_then(status.is_error, likely=False):
            calls.return_status_propagate(builder, status)
        return context.get_dummy_value()

    return nothing(code, tables, batch, scores), generate


@kernel
def run(calls: Calls, batch: Batch, scores: Floats) -> None:
    text, found, document, kept = batch
    lent, rows = (
        Batch(unowned(text), unowned(found), unowned(document), unowned(kept)),
        unowned(scores),
    )
    for k in range(len(calls)):
        _call(calls[k, 0], calls[k, 1], lent, rows[calls[k, 2] :])
    hold((text, found, document, kept, scores))


@kernel
def batch_of(shape: Shape, text: Ints, sizes: Ints, kept: Floats) -> Batch:
    """`text` has each step's earlier sentences, sentence and target, and `sizes` their bytes."""
    found, stop = np.empty((shape.rows, len(sizes)), np.int32), 0
    token = text.itemsize * shape.factors
    for i in range(len(sizes)):
        if sizes[i, 0] % token or sizes[i, 1] % token:
            raise ModelError(FOREIGN)
        found[ZEROS, i], found[PLACES, i] = 0, sizes[i, 1] // token
        found[DOCUMENT_PLACES, i] = sizes[i, 0] // token + found[PLACES, i]
        found[STOPS, i] = found[TARGETS, i] = stop + found[DOCUMENT_PLACES, i]
        stop = found[STOPS, i] + sizes[i, 2] // token
    tokens = text[: stop * shape.factors].reshape((stop, shape.factors))
    return Batch(tokens, found, np.empty(shape.room * stop, np.int32), kept)


@kernel
def score_many(calls: Calls, shape: Shape, text: Ints, sizes: Ints, scores: Floats) -> None:
    """Run the stages on blocks of steps. Rows of `scores` that no stage fills are given."""
    for first in range(0, len(sizes), _BLOCK):
        batch = batch_of(shape, text, sizes[first : first + _BLOCK], np.empty(0))
        block = np.empty((len(scores), batch.found.shape[1]))
        for row in range(len(block)):
            for i in range(block.shape[1]):
                block[row, i] = scores[row, first + i]
        run(calls, batch, block)
        for row in range(len(block)):
            for i in range(block.shape[1]):
                scores[row, first + i] = block[row, i]
        text = text[batch.text.size :]


@kernel
def score_one(plan: Calls, text: bytes, earlier: int, kept: Floats) -> float:
    """The score of a single step, whose earlier sentences are the text's first `earlier` bytes.

    The first line of `plan` has the `Shape`, and the second starts with the number of scores. The
    calls follow. Each further argument would cost time.
    """
    shape, numbers = Shape(plan[0, 0], plan[0, 1], plan[0, 2]), np.frombuffer(text, np.int32)
    sizes, scores = np.empty((1, 3), np.int32), np.empty((plan[1, 0], 1))
    token = numbers.itemsize * shape.factors
    sizes[0, 0], sizes[0, 1], sizes[0, 2] = earlier, len(text) - earlier - token, token
    run(plan[2:], batch_of(shape, numbers, sizes, kept), scores)
    return float(scores[0, 0])
