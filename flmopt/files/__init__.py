"""Files: text read within limits, and output that appears whole or not at all."""

from flmopt.files.names import PathLike, Paths, decoded, listed, name_of, path_in_text
from flmopt.files.reading import (
    encodings,
    lines_of,
    parse_json,
    read_blocks,
    read_lines,
    read_settings,
)
from flmopt.files.writing import (
    atomic,
    json_text,
    protect_inputs,
    together,
    write_bytes,
    write_json,
    write_text,
)

__all__ = [
    "PathLike",
    "Paths",
    "atomic",
    "decoded",
    "encodings",
    "json_text",
    "lines_of",
    "listed",
    "name_of",
    "parse_json",
    "path_in_text",
    "protect_inputs",
    "read_blocks",
    "read_lines",
    "read_settings",
    "together",
    "write_bytes",
    "write_json",
    "write_text",
]
