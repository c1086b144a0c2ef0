"""Files: text read within limits, and output that appears whole or not at all."""

from flmopt.files.names import PathLike, path_in_text
from flmopt.files.reading import encodings, lines_of, read_blocks, read_lines, read_settings
from flmopt.files.writing import atomic, json_text, together, write_bytes, write_json, write_text

__all__ = [
    "PathLike",
    "atomic",
    "encodings",
    "json_text",
    "lines_of",
    "path_in_text",
    "read_blocks",
    "read_lines",
    "read_settings",
    "together",
    "write_bytes",
    "write_json",
    "write_text",
]
