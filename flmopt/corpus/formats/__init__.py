"""The formats of corpus files. A new one is a module in this package and a line in `FORMATS`.

The module of an untagged format has `passages(file)`, which yields its text as `Passage`s. That of
a tagged format has `tokens(file)`, which yields runs of tokens for `TokenLines`, and
`parse(lines, file)`, which gives the factors of each distinct token. An untagged format may have
`tokens` too, as a faster way to its words. A format that is known by its content also has
`recognises(head)`.

Modules are imported on first use, so that the command line's help need not wait for them.
"""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType


@dataclass(frozen=True)
class Format:
    name: str
    module: str
    suffixes: tuple[str, ...] = ()
    by_content: bool = False  # its first lines can show it
    tagged: bool = False  # its tokens have factors, so it is never cleaned
    has_columns: bool = False  # --column chooses its text
    by_line: bool = False  # it has no structure but lines, so a blank one can end a document

    @property
    def reader(self) -> ModuleType:
        return import_module(f"{__name__}.{self.module}")


FORMATS = {  # they are asked in this order whether they recognise a file
    format.name: format
    for format in (
        Format("plain", "plain", by_line=True),
        Format("jsonl", "jsonl", (".jsonl", ".json", ".ndjson"), by_content=True, has_columns=True),
        Format("conllu", "conllu", (".conllu", ".conll"), by_content=True, tagged=True),
        Format("subtitles", "subtitles", (".srt", ".vtt"), by_content=True),
        Format("chat", "chat", (".cha",), by_content=True),
        Format("whatsapp", "whatsapp", by_content=True),
        Format("factored", "factored", by_content=True, tagged=True, by_line=True),
        Format("conll", "conll", (".conll", ".tsv"), by_content=True, tagged=True),
        Format("csv", "table", (".csv",), by_content=True, has_columns=True),
        Format("tsv", "table", (".tsv",), has_columns=True),
        Format("kaldi", "kaldi", by_content=True),
        Format("trn", "trn", (".trn",), by_content=True),
        Format("inline", "inline", by_content=True, tagged=True, by_line=True),
    )
}
ALIASES = {"json": "jsonl", "srt": "subtitles", "vtt": "subtitles"}
EXTRA_WORDS = 2_000_000  # that are counted by default, of all extra texts together
DOCUMENT_RULES = ("auto", "none", "file", "blank-lines", "ids")

WITH_IDS = ("kaldi", "trn")
TRANSCRIPTS = ("auto", "plain", *WITH_IDS, "jsonl")


@dataclass(frozen=True)
class Reading:
    """What the user says about corpus files: each field is the option of its name."""

    format: str = "auto"
    column: str | None = None
    documents: str = "auto"
    columns: str | None = None
    keep_noise: bool = False
