"""Tagging a file with word lists that are read from a folder, or built from it and kept there."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from flmopt.corpus.clean import Cleaning
from flmopt.corpus.corpus import Corpus
from flmopt.corpus.formats import Reading
from flmopt.corpus.read import read_corpus
from flmopt.errors import CorpusError
from flmopt.factors.lists import (
    FILES,
    SETTINGS,
    Lists,
    has_lists,
    has_old_tokens,
    read_languages,
    read_lists,
)
from flmopt.factors.pos_model import PosModel
from flmopt.factors.tag_file import Source, tag_file
from flmopt.factors.tagger import Tagger, learn_lists, train_pos
from flmopt.files import PathLike, Paths, name_of
from flmopt.languages.detect import find_languages
from flmopt.languages.language import Languages, Named, languages_named

FROM_TREEBANKS = "auto"  # in the place of a POS model's file

log = logging.getLogger("flmopt")


class Tagged(NamedTuple):
    words: int
    built_lists: bool


def list_files(lists: Path | None) -> list[Path]:
    """The files that a folder of lists holds already."""
    paths = [lists / name for name in (SETTINGS, *FILES.values())] if lists else []
    return list(filter(Path.exists, paths))


def tag_text(
    text: Paths,
    output: Path,
    reading: Reading,
    cleaning: Cleaning,
    lists: Path | None,
    pos_model: PathLike | None,
    strict: bool,
    pretokenized: bool,
) -> Tagged:
    build = not has_lists(lists) if lists else strict
    cleaning = cleaning_for(replace(cleaning, keep_case=True) if pretokenized else cleaning, lists)
    source = Source(text, reading, cleaning, pretokenized)
    if build:
        found = learn_lists(source.texts(), name_of(text), lists, cleaning.languages)
    elif lists:
        found = read_lists(lists, cleaning.languages)
    else:
        found = Lists(cleaning.languages or find_languages(source.first.counts(), name_of(text)))
    tagger = with_pos_model(found, pos_model, strict)
    if lists and build:
        tagger.write_lists(lists)
    return Tagged(tag_file(source, tagger, output), build)


def cleaning_for(cleaning: Cleaning, lists: PathLike | None, named: Named = ()) -> Cleaning:
    """With the languages of a folder of lists, and the version of the rules that built them."""
    languages = languages_named(named) or cleaning.languages or read_languages(lists)
    version = 1 if has_old_tokens(lists) else cleaning.version
    return replace(cleaning, languages=languages, version=version)


def with_pos_model(lists: Lists, pos_model: PosModel | PathLike | None, strict: bool) -> Tagger:
    """The tagger of some lists. `auto` trains its POS model on the languages' treebanks."""
    if str(pos_model) == FROM_TREEBANKS and not Path(FROM_TREEBANKS).exists():
        needy = tuple(language for language in lists.languages if not language.lexicon)
        pos_model = from_treebanks(needy or lists.languages)
    tagger = Tagger(lists, pos_model, strict)
    if labels := tagger.without_pos():
        untagged = [language for language in tagger.languages if language.label in labels]
        source = FROM_TREEBANKS if all(x.treebank for x in untagged) else "from `flmopt tagger`"
        log.warning("Words of %s get the POS X. Give --pos-model %s.", " and ".join(labels), source)
    return tagger


def from_treebanks(languages: Languages) -> PosModel:
    """Fetch the treebanks of those languages that have one, and train a POS model on them."""
    from flmopt.corpus.fetch import fetch_corpus

    known = tuple(language for language in languages if language.treebank)
    if not known:
        raise CorpusError(
            f"flmopt knows no treebank of {' or '.join(x.name for x in languages)}. Give the "
            "CoNLL-U files of one to `flmopt tagger`."
        )
    treebanks: list[Corpus] = []
    for language in known:
        fetched = fetch_corpus(language.treebank)
        about = fetched.corpus
        log.info("Training POS on %s (%s; %s).", about.name, about.licence, about.credit)
        treebanks += map(read_corpus, fetched.files)
    return train_pos(treebanks, known)
