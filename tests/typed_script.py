"""A user's script. `make lint` checks it with strict mypy, and test_api.py runs it."""

from collections.abc import Callable
from pathlib import Path
from typing import assert_type

import pandas as pd

import flmopt


def main(sample: Path, folder: Path) -> float:
    table = pd.DataFrame({"text": sample.read_text("utf-8").splitlines()[:150]})
    options: flmopt.SearchOptions = {"generations": 0, "first_models": 3, "jobs": 1, "seed": 1}
    options["word_factors"] = {"LEN": len, "FIRST": lambda word: word[0]}
    cleaning = flmopt.Cleaning(languages="hi,en")
    result = flmopt.run(table, folder, cleaning=cleaning, **options)
    assert_type(result, flmopt.SearchResult)
    assert_type(result.history, pd.DataFrame)

    scores = result.model.score(["मेरा laptop slow है"])
    assert_type(scores.to_frame(), pd.DataFrame)
    assert_type(flmopt.load(folder, word_factors=options["word_factors"]), flmopt.LanguageModel)
    assert_type(flmopt.train(flmopt.ngram(2), table["text"]), flmopt.Model)
    assert_type(flmopt.draw(folder / "best.json"), flmopt.Drawing)
    assert_type(flmopt.error_rate(["a b"], [["a", "c"]]).rate, float)
    return scores.ppl


def mistakes(text: list[str]) -> list[Callable[[], object]]:
    """Strict mypy fails on an `ignore` that is not needed, so it must reject each of these."""
    return [
        lambda: flmopt.search(text, text, generatons=0),  # type: ignore[call-arg]
        lambda: flmopt.search(text, text, order="3"),  # type: ignore[arg-type]
        lambda: flmopt.search(text, text, space="ful"),  # type: ignore[arg-type]
        lambda: flmopt.search(text, 5),  # type: ignore[arg-type]
        lambda: flmopt.run(text, word_factors={"LEN": 3}),  # type: ignore[dict-item]
        lambda: flmopt.ablate(text, text, text, order=3),  # type: ignore[call-arg]
        lambda: flmopt.train(3, text),  # type: ignore[arg-type]
        lambda: flmopt.train_network(text, text, size="big"),  # type: ignore[arg-type]
        lambda: flmopt.Cleaning(languages=3),  # type: ignore[arg-type]
    ]
