"""The Python call that repeats a search."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

from flmopt.corpus.formats import EXTRA_WORDS
from flmopt.evolution.result import SearchResult
from flmopt.evolution.settings import SearchSettings


class Call(NamedTuple):
    code: str
    repeats: str  # a sentence that says what it gives again


def repeating_call(result: SearchResult, options: Mapping[str, Any] | None) -> Call:
    """`options` are those that the search was given, if they are known.

    A run that no clock or Ctrl-C ended is repeated by its own options. Any other needs its number
    of generations, which only the search for the best model records.
    """
    task, summary, given = result.task, result.summary, options or {}
    stopped = summary["interrupted"] or any(given.get(name) for name in ("time", "resume"))
    pinned = stopped or options is None
    defaults = asdict(SearchSettings())
    values = {name: v for name, v in asdict(task.settings).items() if v != defaults[name]}
    if not summary["front"]:  # only a run without `space` has one
        values["space"] = task.settings.space
    if not pinned and "neural_epochs" in values and given.get("neural_epochs") is None:
        del values["neural_epochs"]  # the search recorded what it chose
    values["seed"] = task.settings.seed
    generations = summary["generations"] if pinned else given.get("generations")
    if generations is not None:
        values["generations"] = generations
    if task.others and given.get("extra_words", EXTRA_WORDS) != EXTRA_WORDS:
        values["extra_words"] = given["extra_words"]
    arguments = ["train", "dev"] if result.test is None else ["train", "dev", "test"]
    arguments += [f"{name}={value!r}" for name, value in values.items()]
    inputs = {
        "vocabulary": task.vocabulary,
        "starts": task.starts,
        "extra_text": task.others,
        "word_factors": task.train.functions,
    }
    arguments += [f"{name}={name}" for name, present in inputs.items() if present]
    if task.frontend:
        arguments.append("frontend=flmopt.load('model.npz').frontend")
    return Call(f"flmopt.search({', '.join(arguments)})", _repeats(result, pinned))


def _repeats(result: SearchResult, pinned: bool) -> str:
    if pinned and result.task.others:
        return (
            "This call repeats the search on the training text. The stage with extra text may "
            "stop at another generation, and so find another model."
        )
    if pinned and result.summary["front"]:
        return "This call finds the same best model. The graph and the smaller models may differ."
    return "This call repeats the run."
