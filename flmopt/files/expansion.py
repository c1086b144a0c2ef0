"""How far a compressed file may expand."""

from flmopt.errors import FlmoptError
from flmopt.files.names import PathLike

MAX_EXPANSION, FREE_EXPANSION = 100, 100_000_000  # of compressed data; real text stays below 20


def expansion_limit(compressed: int) -> int:
    return max(MAX_EXPANSION * compressed, FREE_EXPANSION)


def least_compressed(size: int) -> int:
    """The smallest file that may expand to this size."""
    return -(-size // MAX_EXPANSION) if size > FREE_EXPANSION else 0


def check_expansion(path: PathLike, stored: int, size: int, error: type[FlmoptError]) -> None:
    if size > expansion_limit(stored):
        raise error(
            f"{path}: past the limit for a compressed file, which may expand {MAX_EXPANSION} "
            f"times or to {FREE_EXPANSION:,} bytes. If it is real text, decompress it first."
        )
