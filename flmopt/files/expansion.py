"""How far a compressed file may expand."""

from flmopt.errors import FlmoptError
from flmopt.files.names import PathLike

MAX_EXPANSION, FREE_EXPANSION = 100, 100_000_000  # of compressed data; real text stays below 20


def expansion_limit(compressed: int) -> int:
    return max(MAX_EXPANSION * compressed, FREE_EXPANSION)


def padding_needed(stored: int, size: int) -> int:
    """The bytes that bring a file within the limit. They add to its expanded size too."""
    if size <= expansion_limit(stored):
        return 0
    return (size - MAX_EXPANSION * stored) // (MAX_EXPANSION - 1) + 1


def check_expansion(path: PathLike, stored: int, size: int, error: type[FlmoptError]) -> None:
    if size > expansion_limit(stored):
        raise error(
            f"{path}: past the limit for a compressed file, which may expand {MAX_EXPANSION} "
            f"times or to {FREE_EXPANSION:,} bytes. If it is real text, decompress it first."
        )
