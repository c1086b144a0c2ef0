"""wordfreq's lists of the words down to one in a million.

They are read here from that package's files, in the format that `wordfreq.read_cBpack` documents.
Finding a text's languages needs only the top of 40 lists, and the package reads each list whole.
"""

import gzip
from functools import cache
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import msgpack

_HEADER = {"format": "cB", "version": 1}


@cache
def codes() -> list[str]:
    return sorted(path.name.split(".")[0].split("_")[1] for path in _folder().glob("small_*"))


def bands(code: str, centibels: int = 600) -> list[tuple[float, list[str]]]:
    """Each share of running text from 1 down to 10**(-centibels / 100), with its words."""
    with gzip.open(_folder() / f"small_{code}.msgpack.gz") as file:
        unpacker = msgpack.Unpacker(file, read_size=1 << 14)
        size = unpacker.read_array_header()
        if next(unpacker) != _HEADER:
            raise ImportError("wordfreq's lists have a new format. Install wordfreq 3.")
        lists = islice(unpacker, min(size - 1, centibels))
        return [(10 ** (-place / 100), words) for place, words in enumerate(lists) if words]


def _folder() -> Path:
    spec = find_spec("wordfreq")
    if not (spec and spec.origin):
        raise ImportError("flmopt needs wordfreq. Run `pip install wordfreq`.")
    return Path(spec.origin).with_name("data")
