"""From raw text to the words that a recogniser would write."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from itertools import chain, filterfalse, islice
from typing import Annotated, Any

import numpy as np
import regex

from flmopt.arguments import checked
from flmopt.corpus.corpus import BEGIN, END, Corpus
from flmopt.corpus.given import TextLike
from flmopt.corpus.make import as_corpus, make_corpus
from flmopt.corpus.markup import without_code, without_html
from flmopt.corpus.noise import without_noise
from flmopt.corpus.sentences import splitter
from flmopt.corpus.tokens import UNSPACED, UNSPACED_LETTERS, VERSION, Tokenizer, is_word, tokenizer
from flmopt.errors import CorpusError, ModelError
from flmopt.files import PathLike, read_lines
from flmopt.languages.casing import lower_case_in
from flmopt.languages.language import Language, Languages, Named, built_in, languages_named

_MAY_SPAN = re.compile(r"[<&\x1b\[{(!+\d]").search  # the start of what `prepared` removes
_DIGITS = re.compile(r"\d(?:\d\d|(?<=\+\d))")  # quick to find, and in every phone number
_PHONE = r"""(?<![{word}+/@=])(?<![{word}][.,-])(?:
      \+\d(?:[\s().-]{{0,2}}\d){{7,14}}                               # international
    | (?:0|91[\s-]?)?[6-9६-९](?!0000\s)\d{{4}}[\s-]?\d{{5}}           # an Indian mobile
    | \(?0\d{{2,4}}\)?[\s-]?\d{{3,4}}[\s-]?\d{{3,4}}                  # with a trunk code
    | 1800[\s-]?\d{{3}}[\s-]?\d{{3,4}}                                # toll-free
    | (?:\(\d{{3}}\)\s?|\d{{3}}[.-])\d{{3}}[.-]\d{{4}}                # North American
    {more})(?![{word}@]|[.,-]\d)"""
_PHONE_PARTS = {  # by the version of the rules
    1: {"word": r"\w", "more": ""},
    2: {"word": rf"[\w--[{UNSPACED_LETTERS}]]", "more": r"| 1[3-9]\d{9}"},  # a Chinese mobile
}


class _LanguagesField:
    """A field that is given names, and holds the languages that they name."""

    def __get__(self, instance: object, owner: type) -> Languages:
        return vars(instance)["languages"] if instance else ()

    def __set__(self, instance: object, named: Named) -> None:
        vars(instance)["languages"] = languages_named(named)


@checked
@dataclass(frozen=True)
class Cleaning:
    """The rules of cleaning. Text that has been cleaned and folded cleans to itself."""

    keep_case: bool = False
    keep_punctuation: bool = False
    keep_code: bool = False
    keep_lines: bool = False  # a line is one sentence, whatever marks it holds
    max_words: int = 100  # a longer sentence is cut into pieces; 0 for no limit
    spelling: tuple[tuple[str, str], ...] = ()  # each variant, and the word to write for it
    languages: Annotated[_LanguagesField, "Named"] = _LanguagesField()
    unspaced: str = UNSPACED[0]  # what Han and kana are split into
    version: int = VERSION

    def __post_init__(self) -> None:
        if self.unspaced not in UNSPACED:
            raise CorpusError(f"unspaced is '{self.unspaced}'. Use one of {', '.join(UNSPACED)}.")
        if operator.index(self.max_words) < 0:
            raise CorpusError(f"max_words is {self.max_words}. Give 0 for no limit, or more.")
        _ = self._spellings  # a faulty map is refused at once

    def __getstate__(self) -> dict[str, Any]:
        """The fields, without the caches."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @checked
    def apply(self, corpus: TextLike, keep_lines: bool = False) -> Corpus:
        """The words of a corpus, cleaned. Unless lines are kept, a sentence may become several."""
        corpus = as_corpus(corpus, keep_lines=keep_lines)
        lines = map(" ".join, corpus.sentences())
        if keep_lines:
            groups = [[self.tokens(line)] for line in lines]
        else:  # a block of code may span the lines of a document
            sizes = np.diff(np.flatnonzero(corpus.document_starts), append=len(corpus)).tolist()
            groups = [group for size in sizes for group in self.by_line(islice(lines, size))]
        cleaned = make_corpus(chain.from_iterable(groups), corpus.name, "plain")
        sizes, units = list(map(len, groups)), (corpus.documents, corpus.groups)
        documents, pages = (None if x is None else x.repeat(sizes) for x in units)
        return replace(cleaned, documents=documents, groups=pages)

    @checked
    def sentences(self, text: str) -> list[list[str]]:
        """The sentences of a text as tokens, with letter case kept for the taggers."""
        return [sentence for line in self.by_line(text.splitlines()) for sentence in line]

    def by_line(self, lines: Iterable[str]) -> Iterator[list[list[str]]]:
        """The sentences of each line in turn, in bounded memory. Code blocks may span lines."""
        spans_of = splitter(self.tokenizer).spans
        for line in map(self.prepared, self.prose(lines)):
            tokens = self.tokenizer.scan(line)
            spans = [(0, len(tokens))] if self.keep_lines else spans_of(tokens, " ." in line)
            sentences = []
            for start, stop in spans:
                kept = self.kept(tokens[start:stop])
                if self.keep_lines or not 0 < self.max_words < len(kept):
                    pieces = [kept]
                else:
                    size = self.max_words
                    pieces = [kept[i : i + size] for i in range(0, len(kept), size)]
                sentences += [piece for piece in pieces if any(map(is_word, piece))]
            yield sentences

    def tokens(self, line: str) -> list[str]:
        """The tokens of one utterance, which is neither split nor taken for code."""
        return self.kept(self.tokenizer.scan(self.prepared(line)))

    def fold(self, token: str) -> str:
        """The word that a model sees: in lower case, then in the spelling that the map gives."""
        word = token if self.keep_case else self._lower_case(token)
        return self._spellings.get(word, word)

    def to_json(self) -> dict[str, Any]:
        languages = [language.to_json() for language in self.languages]
        return self.__getstate__() | {
            "spelling": [*map(list, self.spelling)],
            "languages": languages,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Cleaning":
        try:
            values = dict(data)
            if (version := values["version"]) not in (1, VERSION):
                raise ModelError(f"The cleaning rules have version {version}. Upgrade flmopt.")
            values["spelling"] = tuple(map(tuple, values["spelling"]))
            values["languages"] = tuple(map(Language.from_json, values.get("languages", ())))
            return cls(**values)
        except (AttributeError, KeyError, TypeError, ValueError, CorpusError) as cause:
            raise ModelError(f"The cleaning rules are damaged ({cause}). Train again.") from None

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return self._tokenizer_for(self.unspaced)

    def _tokenizer_for(self, unspaced: str) -> Tokenizer:
        own = tuple(x for x in self.languages if x != built_in().get(x.code))
        return tokenizer(own, self.version, unspaced)

    @cached_property
    def _lower_case(self) -> Callable[[str], str]:
        return lower_case_in(self.languages if self.version > 1 else ())

    def prose(self, lines: Iterable[str]) -> Iterable[str]:
        """The same number of lines, without code unless that is kept."""
        return lines if self.keep_code else without_code(lines, self.version)

    def prepared(self, line: str) -> str:
        """A line without what may span a space: noise marks, HTML and phone numbers."""
        if not _MAY_SPAN(line):
            return line
        line = without_noise(line) if self.version > 1 else line
        return _hide_phones(without_html(line, self.version), self.version)

    def kept(self, tokens: list[str]) -> list[str]:
        """Those of a sentence's tokens from the tokenizer that stay."""
        rules = self.tokenizer
        kept = tokens if self.keep_punctuation else [*filterfalse(rules.marks.__contains__, tokens)]
        line = " ".join(kept)  # dropping a mark can bring the parts of a phone number together
        if "s>" in line:
            line = " ".join(kept := [token for token in kept if token not in (BEGIN, END)])
        hidden = _hide_phones(line, self.version)
        return kept if hidden == line else self.kept(rules.scan(hidden))

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Each variant's last spelling, so that folding twice changes nothing."""
        steps: dict[str, str] = {}
        for pair in self.spelling:
            variant, word = map(self._map_word, pair)
            if variant != word and steps.setdefault(variant, word) != word:
                raise CorpusError(
                    f"The spelling map gives '{variant}' both '{steps[variant]}' and '{word}'. "
                    "Keep one."
                )
        for word in steps:
            seen = set()
            while word in steps:
                if word in seen:
                    raise CorpusError(
                        f"The spelling map leads from '{word}' back to it. Map all variants to one."
                    )
                seen.add(word)
                word = steps[word]
            steps.update(dict.fromkeys(seen, word))
        return steps

    def _map_word(self, word: str) -> str:
        rules = self._tokenizer_for("keep")
        plain = rules.normalize(word)
        if rules.scan(word) != [plain] or not is_word(word) or word.startswith("<"):
            raise CorpusError(f"The spelling map has '{word}', which is not one word. Remove it.")
        return plain if self.keep_case else self._lower_case(plain)


@checked
def read_spelling(path: PathLike) -> tuple[tuple[str, str], ...]:
    """A spelling map: each line has a variant, then the word to write for it."""
    pairs = []
    for number, line in read_lines(path, CorpusError):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        words = list(filter(is_word, tokenizer(unspaced="keep").scan(line)))
        if len(words) != 2 or any(word.startswith("<") for word in words):
            raise CorpusError(
                f"{path}:{number}: a line of a spelling map has two words: a variant, then the "
                "word to write for it. Mend the line, or start it with #."
            )
        pairs.append((words[0], words[1]))
    if not pairs:
        raise CorpusError(f"{path}: the spelling map is empty. Add lines, or leave it out.")
    return tuple(pairs)


def _hide_phones(line: str, version: int) -> str:
    return _phone(version).sub(" <phone> ", line) if _DIGITS.search(line) else line


@cache
def _phone(version: int) -> "regex.Pattern[str]":
    return regex.compile(_PHONE.format_map(_PHONE_PARTS[version]), regex.VERBOSE | regex.V1)
