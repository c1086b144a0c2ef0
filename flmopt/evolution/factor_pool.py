"""The factors that a search may use: those of the corpus, and those that flmopt derives."""

import re
from dataclasses import replace

from flmopt.corpus.corpus import ALL, WORD
from flmopt.errors import SearchError
from flmopt.evolution.settings import Task
from flmopt.factors.derived import Recipe
from flmopt.lm.events import TRIGGER, Parent

CLASSES, AFFIXES, SENTENCE, DOCUMENT = GROUPS = "classes", "affixes", "sentence", "document"

_AFFIXES = ("suffix.1", "suffix.2", "suffix.3", "prefix.3", "prefix.5")
# Each size has its own hints, with or without the tags, because unlike classes mix best.
_CLASSES = {
    12: (("suffix.1", "suffix.2"), True),
    24: (("suffix.2",), True),
    40: (("suffix.1", "suffix.3"), True),
    64: (("suffix.2",), True),
    90: (("suffix.1", "suffix.2", "suffix.3", "prefix.3"), False),
    128: (("prefix.3", "prefix.5"), True),
    250: (("suffix.2",), True),
    500: (("suffix.2", "prefix.5"), True),
}
_CLASSES_OF_ALL_TEXTS = {
    32: ("suffix.2",),
    56: ("suffix.1", "suffix.3"),
    110: ("suffix.2", "prefix.3"),
    400: ("suffix.2", "prefix.5"),
}
_TAG_HINTS = 3
_LEAST_WORDS_PER_CLASS = 4


def uses(task: Task, group: str) -> bool:
    """Whether a group of derived factors is in play. Naming factors leaves out the rest."""
    named = task.settings.factors
    return task.settings.space == "full" and (named is None or group in named)


def uses_documents(task: Task) -> bool:
    """Earlier sentences are context only where dev marks documents, since dev sets their weight."""
    marked = not task.dev.document_starts.all()
    return marked and uses(task, DOCUMENT) and not task.settings.single_graph


def supplied_factors(task: Task) -> list[str]:
    """The corpus's own factors that are in play. One with a single value says nothing."""
    named, columns = task.settings.factors, task.train.columns
    if named is None:
        return [f for f in columns if f == WORD or len(columns[f].values) > 1]
    if task.settings.space == "srilm" and set(named) & set(GROUPS):
        raise SearchError("The srilm space has no derived factors. Name the corpus's own only.")
    task.train.require(name for name in named if name not in GROUPS)
    return [factor for factor in columns if factor in named]


def without_classes(task: Task) -> Task:
    """The same task, as if its factors were named and the induced classes left out."""
    if not uses(task, CLASSES):
        return task
    named = task.settings.factors or (*supplied_factors(task), *GROUPS)
    factors = tuple(sorted({*named} - {CLASSES})) or (WORD,)
    return replace(task, settings=replace(task.settings, factors=factors))


def parent_pool(task: Task) -> list[Parent]:
    """The parents that the srilm space may use."""
    settings = task.settings
    if settings.parents is None:
        return [Parent(f, lag) for lag in range(1, settings.order) for f in supplied_factors(task)]
    pool = []
    for name in dict.fromkeys(settings.parents):
        # A factor's name may end in a digit too, so the corpus's own names are tried first.
        known = "".join(
            f"{re.escape(f)}|" for f in sorted(task.train.factors, key=len, reverse=True)
        )
        if not (match := re.fullmatch(rf"({known}\D+)([1-9]\d?)", name)):
            raise SearchError(
                f"'{name}' is not a parent. Write one like W1, with a lag of 1 to 99."
            )
        pool.append(Parent(match[1], int(match[2])))
    task.train.require(parent.factor for parent in pool)
    return sorted(pool, key=lambda parent: parent.lag)


def recipes(task: Task) -> list[Recipe]:
    """What the full space derives, with all that the user's starting mixtures need."""
    if task.settings.space != "full":
        return []
    sizes = {name: len(column.values) for name, column in task.train.columns.items()}
    tags = sorted((f for f in supplied_factors(task) if f != WORD), key=sizes.__getitem__)
    usual = [f"usual.{tag}" for tag in tags]
    affixes = _AFFIXES if uses(task, AFFIXES) else ()
    triggers = [TRIGGER] if uses(task, SENTENCE) else []
    chosen = {name: Recipe(name) for name in (*usual, *affixes, *triggers)}
    for size, (hints, tagged) in _CLASSES.items():
        if uses(task, CLASSES) and _LEAST_WORDS_PER_CLASS * size <= sizes[WORD]:
            name = f"class.{size}"
            chosen[name] = Recipe(name, (*hints, *usual[:_TAG_HINTS]) if tagged else hints)
    for size, hints in _CLASSES_OF_ALL_TEXTS.items() if task.others else ():
        if uses(task, CLASSES) and _LEAST_WORDS_PER_CLASS * size <= sizes[WORD]:
            chosen[f"class.{size}"] = Recipe(f"class.{size}", hints, ALL)
    for start in task.starts:
        chosen |= {recipe.name: recipe for recipe in start.recipes}
    return list(chosen.values())
