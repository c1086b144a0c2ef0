"""Files of SRILM's factored text. `flmopt.corpus.factored` has the syntax of a token."""

from collections.abc import Iterator, Sequence

from flmopt.corpus.corpus import BEGIN, END, Token
from flmopt.corpus.factored import factor_names, is_factored, parse_token
from flmopt.corpus.formats import plain
from flmopt.corpus.formats.file import CorpusFile
from flmopt.corpus.formats.head import NEARLY_ALL, Head
from flmopt.corpus.formats.lines import TokenLines


def recognises(head: Head) -> bool:
    words = [x for x in head.words if x not in (BEGIN, END)]
    return 2 * _count_factored(words) > len(words)


def nearly_all_factored(types: Sequence[str]) -> bool:
    """Whether it would be a silent mistake to take these distinct tokens for plain words."""
    return _count_factored(types) > NEARLY_ALL * len(types)


def _count_factored(tokens: Sequence[str]) -> int:
    return sum(is_factored(x) for x in tokens if "-" in x or x in (BEGIN, END))


def tokens(file: CorpusFile) -> Iterator[list[str]]:
    return plain.tokens(file)


def parse(lines: TokenLines, file: CorpusFile) -> list[Token]:
    return parse_types(lines, guessed=file.reading.format == "auto")


def parse_types(lines: TokenLines, guessed: bool) -> list[Token]:
    """A word without tags is a mistake, unless the user named the format."""
    names, parsed = factor_names(lines.types), list[Token]()
    for type_id, text in enumerate(lines.types):
        if guessed and not is_factored(text):
            raise lines.error(
                type_id,
                f"'{text}' has no factors, but many other tokens do. Mend it, or name --format "
                "factored to read it as a word without tags, or --format plain.",
            )
        try:
            parsed.append(parse_token(text, names))
        except ValueError as cause:
            raise lines.error(type_id, f"{cause}, or use --format plain.") from None
    return parsed
