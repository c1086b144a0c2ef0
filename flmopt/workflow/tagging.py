"""Tagging a file with word lists that are read from a folder, or built from it and kept there."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from flmopt.corpus.clean import Cleaning
from flmopt.corpus.formats import Reading
from flmopt.factors.lists import FILES, SETTINGS, has_lists
from flmopt.factors.tag_file import Source, tag_file
from flmopt.factors.tagger import Tagger
from flmopt.files import Paths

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
    pos_model: Path | None,
    strict: bool,
    pretokenized: bool,
) -> Tagged:
    build = not has_lists(lists) if lists else strict
    cleaning = replace(cleaning, keep_case=True) if pretokenized else cleaning
    source = Source(text, reading, cleaning, pretokenized)
    training = source.sentences() if build else ()
    tagger = Tagger.fit(training, lists=lists, pos_model=pos_model, strict=strict)
    warn_without_pos(tagger)
    if lists and build:
        tagger.write_lists(lists)
    return Tagged(tag_file(source, tagger, output), build)


def warn_without_pos(tagger: Tagger) -> None:
    if labels := tagger.without_pos():
        log.warning("Words of %s all get the POS X. Give --pos-model.", " and ".join(labels))
