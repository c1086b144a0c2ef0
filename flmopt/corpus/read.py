"""Reading corpora and vocabularies."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from flmopt.corpus.corpus import BEGIN, END, WORD, Corpus, Token
from flmopt.corpus.factored import format_token
from flmopt.corpus.formats import Reading, factored, plain
from flmopt.corpus.formats.file import CorpusFile, Passage
from flmopt.corpus.formats.lines import LINE_END, NEW_DOCUMENT, TokenLines
from flmopt.errors import CorpusError
from flmopt.files import PathLike, encodings, read_lines

_RUN = 1 << 17  # characters that are split at a time


def read_corpus(
    path: PathLike,
    format: str = "auto",
    encoding: str = "utf-8",
    *,
    column: str | None = None,
    documents: str = "auto",
    columns: str | None = None,
    keep_lines: bool = False,
) -> Corpus:
    """Read a corpus in any format, gzipped if the name ends in .gz. Nothing is cleaned.

    With `keep_lines`, each line of text is one sentence, even an empty one.
    """
    with encodings({path: encoding}):
        return read_file(path, Reading(format, column, documents, columns), keep_lines)


def read_file(path: PathLike, reading: Reading, keep_lines: bool = False) -> Corpus:
    return corpus_of(CorpusFile(path, reading), keep_lines)


def corpus_of(file: CorpusFile, keep_lines: bool = False) -> Corpus:
    if file.format.tagged:
        lines = TokenLines(file.format.reader.tokens(file), file.name, file.format.name == "conll")
        tokens = file.format.reader.parse(lines, file.reading)
    elif file.format.name == "plain":
        lines = TokenLines(plain.tokens(file), file.name)
        tokens = _parse(lines, file.reading.format)
    else:
        lines = TokenLines(_split(file.passages()), file.name)
        tokens = _parse(lines, "plain")
    corpus, marks = lines.corpus(tokens, keep_lines)
    if not corpus.words:
        raise CorpusError(
            f"{file.name}: the corpus is empty. Give a file with one sentence a line."
        )
    return replace(corpus, documents=file.documents(marks))


def make_corpus(
    sentences: Iterable[str | Sequence[str | Token]], name: str = "text", format: str = "auto"
) -> Corpus:
    """One sentence for each line or list, even an empty one.

    A token is a word, factored text or a mapping. Sentence markers are dropped.
    """
    lines = TokenLines([chain.from_iterable(map(_line_tokens, sentences))], name)
    return lines.corpus(_parse(lines, format), keep_lines=True)[0]


def read_vocabulary(path: PathLike, encoding: str = "utf-8") -> list[str]:
    """The first field of each line, so that a pronunciation lexicon serves as it is."""
    with encodings({path: encoding}):
        words = [word for _, line in read_lines(path, CorpusError) for word in line.split()[:1]]
    if not words:
        raise CorpusError(f"{path}: the vocabulary is empty. Give a file with one word a line.")
    if all(word.startswith("W-") for word in words if word not in (BEGIN, END)):
        return [word.removeprefix("W-") for word in words]
    return words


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
    return factored.parse(lines, Reading(format))


def _line_tokens(line: str | Sequence[str | Token]) -> list[str]:
    if isinstance(line, str):
        tokens = line.split()
    else:
        tokens = [x if isinstance(x, str) else format_token(x) for x in line]
    if LINE_END in tokens or NEW_DOCUMENT in tokens:
        raise CorpusError("A token is the character NUL. Decode the text with its own encoding.")
    return [*tokens, LINE_END]
