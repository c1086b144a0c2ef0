"""Reading corpora."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from flmopt.corpus.corpus import WORD, Corpus, Token
from flmopt.corpus.factored import format_token
from flmopt.corpus.formats import Reading, factored, plain
from flmopt.corpus.formats.file import CorpusFile, Passage, corpus_files
from flmopt.corpus.formats.lines import LINE_END, NEW_DOCUMENT, TokenLines
from flmopt.corpus.join import join_corpora
from flmopt.corpus.noise import noise_among
from flmopt.corpus.vocabulary import read_vocabulary
from flmopt.errors import CorpusError
from flmopt.files import Paths, encodings, listed, name_of

__all__ = ["corpus_of", "make_corpus", "read_corpus", "read_file", "read_vocabulary"]

_RUN = 1 << 17  # characters that are split at a time

log = logging.getLogger("flmopt")


def read_corpus(
    path: Paths,
    format: str = "auto",
    encoding: str = "utf-8",
    *,
    column: str | None = None,
    documents: str = "auto",
    columns: str | None = None,
    keep_noise: bool = False,
    keep_lines: bool = False,
) -> Corpus:
    """Read a file in any format, a folder, `-` or a list of these as one corpus, uncleaned.

    With `keep_lines`, each line of text is one sentence, even an empty one.
    """
    with encodings(dict.fromkeys(listed(path), encoding)):
        return read_file(path, Reading(format, column, documents, columns, keep_noise), keep_lines)


def read_file(paths: Paths, reading: Reading, keep_lines: bool = False) -> Corpus:
    """One path or many, as one corpus. Each file has its own format."""
    return corpus_of_files(corpus_files(paths, reading), name_of(paths), keep_lines)


def corpus_of_files(files: Iterable[CorpusFile], name: str, keep_lines: bool = False) -> Corpus:
    parts = [corpus_of(file, keep_lines) for file in files]
    if not any(part.words for part in parts):
        raise empty_corpus(name)
    return join_corpora([part for part in parts if len(part)], name)


def corpus_of(file: CorpusFile, keep_lines: bool = False) -> Corpus:
    """One file's corpus, which may be empty."""
    format = file.format
    if format.tagged:
        lines = TokenLines(format.reader.tokens(file), file.name, format.name == "conll")
        tokens = format.reader.parse(lines, file)
    elif format.name == "plain":
        lines = TokenLines(plain.tokens(file), file.name)
        tokens = _parse(lines, file.reading.format)
    else:
        lines = TokenLines(_split(file.passages()), file.name)
        tokens = _parse(lines, "plain")
    words = {token.get(WORD, "") for token in tokens}
    if noise := [] if file.reading.keep_noise else sorted(noise_among(words)):
        file.tell(f"left out noise marks such as {' '.join(noise[:3])}. --keep-noise keeps them.")
    corpus, marks = lines.corpus(tokens, keep_lines, set(noise))
    groups = file.groups if file.groups is not None and len(file.groups) == len(corpus) else None
    return replace(corpus, documents=file.documents(marks), groups=groups)


def empty_corpus(name: str) -> CorpusError:
    return CorpusError(f"{name}: the corpus is empty. Give a file with one sentence a line.")


def make_corpus(
    sentences: Iterable[str | Sequence[str | Token]], name: str = "text", format: str = "auto"
) -> Corpus:
    """One sentence for each line or list, even an empty one.

    A token is a word, factored text or a mapping. Sentence markers are dropped.
    """
    lines = TokenLines([chain.from_iterable(map(_line_tokens, sentences))], name)
    return lines.corpus(_parse(lines, format), keep_lines=True)[0]


def _split(passages: Iterable[Passage]) -> Iterator[list[str]]:
    """Runs of tokens. An empty passage is an empty line."""
    document, texts, size = None, list[str](), 0
    for passage in passages:
        if passage.document != document:
            document = passage.document
            texts.append(NEW_DOCUMENT)
        texts += (text := f" {LINE_END} ".join(passage.lines)), LINE_END
        if (size := size + len(text)) > _RUN:
            yield " ".join(texts).split()
            texts, size = [], 0
    yield " ".join(texts).split()


def _parse(lines: TokenLines, format: str) -> list[Token]:
    if format == "plain" or (format == "auto" and not factored.nearly_all_factored(lines.types)):
        return [{WORD: word} for word in lines.types]
    return factored.parse_types(lines, guessed=format == "auto")


def _line_tokens(line: str | Sequence[str | Token]) -> list[str]:
    if isinstance(line, str):
        tokens = line.split()
    else:
        tokens = [x if isinstance(x, str) else format_token(x) for x in line]
    if LINE_END in tokens or NEW_DOCUMENT in tokens:
        raise CorpusError("A token is the character NUL. Decode the text with its own encoding.")
    return [*tokens, LINE_END]
