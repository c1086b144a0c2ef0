"""What the readers of lists and lattices share: lines as fields, and checked numbers."""

import math
from collections.abc import Iterable, Iterator

from flmopt.decoding.nbest import NbestError
from flmopt.files import PathLike, read_lines

Row = tuple[int, list[str]]  # a line's number and its fields


def read_rows(path: PathLike) -> Iterator[Row]:
    """Blank lines are left out."""
    return ((n, fields) for n, line in read_lines(path, NbestError) if (fields := line.split()))


def by_key(path: PathLike, rows: Iterable[Row]) -> dict[str, Row]:
    """Each line without its first field, by that field."""
    keyed: dict[str, Row] = {}
    for number, (key, *fields) in rows:
        if key in keyed:
            raise NbestError(f"{path}:{number}: {key} is also on line {keyed[key][0]}. Remove one.")
        keyed[key] = number, fields
    return keyed


def finite(text: str, where: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise NbestError(f"{where}: '{text}' is not a finite number. Mend the line.")
