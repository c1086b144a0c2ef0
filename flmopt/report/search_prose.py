"""How a search chose and measured its winner, in a paragraph for a paper's methods section."""

from collections.abc import Iterator

from flmopt.evaluation.compare import Change
from flmopt.evolution.result import SearchResult, compared_figures
from flmopt.lm.wording import counted, listed, noun
from flmopt.report.answers import leaks
from flmopt.report.render import MISSING, interval, percent

_STRATEGIES = {
    "ga": "a genetic algorithm, which repeatedly varies and combines the best models so far",
    "random": "a random search",
}
_BASELINE_HAS = {
    "extra text": "was interpolated with n-grams of the extra text",
    "a cache": "had a cache of the document's earlier words",
}


def about_search(result: SearchResult, change: Change, unit: str) -> str:
    """`change` is that on the last of the texts, with its interval from resampling `unit`."""
    sentences = *_choice(result), *_measure(result), *_outcome(result, change, unit)
    return " ".join(sentences)


def _choice(result: SearchResult) -> Iterator[str]:
    task, summary, settings = result.task, result.summary, result.task.settings
    sizes = [
        f"the {name} text {counted(text.words, 'word')}"
        for name, text in (("development", task.dev), ("test", result.test))
        if text is not None
    ]
    yield f"{listed([f'The training text had {task.train.words:,} words', *sizes])}."
    # The first population is drawn, so a search that bred no generation used no strategy.
    way = f", using {_STRATEGIES[settings.strategy]}" if summary["generations"] > 0 else ""
    yield (
        f"We searched for the model's structure with flmopt {summary['version']} (seed "
        f"{summary['seed']}){way}."
    )
    stopped = " before it was interrupted" if summary["interrupted"] else ""
    yield f"The search compared {counted(summary['evaluations'], 'candidate')}{stopped}."
    if settings.space == "srilm":
        yield "Each was a graph in SRILM's notation, and was judged on the development text."
    else:
        yield (
            "Their parameters were tuned by gradient descent on one half of the held-out text and "
            "judged on the other, and the other way round (cross-validation). The held-out text "
            "is the development text, to which flmopt may add a part of the training text."
        )
        if not summary["best"]["from_baseline"]:
            yield "The winner's parameters were then tuned on both halves."
    if settings.max_size:
        yield f"The model's file was limited to {settings.max_size:g} MB."
    if settings.size_penalty:
        yield f"Doubling its size had to lower perplexity by {settings.size_penalty:g}%."


def _measure(result: SearchResult) -> Iterator[str]:
    summary, split = result.summary, list(result.scores)[-1]
    yield (
        "Perplexity is the inverse of the geometric mean of the probabilities that a model gives "
        f"to each {noun(result.model.child)} and sentence end, so lower is better."
    )
    added = [_BASELINE_HAS[name] for name in summary["baseline"]["with"]]
    yield (
        f"The baseline is an interpolated modified Kneser-Ney {summary['baseline']['order']}-gram, "
        "the standard smoothed n-gram model, with its order chosen on the development text."
    )
    if added:
        yield f"For a fair comparison, it {listed(added)}."
    if result.task.settings.unk:
        yield "Both models count every word outside their vocabulary as the word <unk>."
    elif summary["best"][f"{split}_oovs"]:
        yield (
            "Both models skip the same tokens outside their vocabulary, which are "
            f"{summary['best'][f'{split}_oov_percent']:.1f}% of the {_name(split)} text."
        )


def _outcome(result: SearchResult, change: Change, unit: str) -> Iterator[str]:
    summary, split = result.summary, list(result.scores)[-1]
    base, best = compared_figures(summary, split)
    bounds = interval(change)
    spread = f" (95% interval {bounds}, by a paired bootstrap over the test {unit})"
    yield (
        f"On the {_name(split)} text the model's perplexity is {best:.1f} and the baseline's is "
        f"{base:.1f}, a change of {percent(change[0])}{'' if bounds == MISSING else spread}."
    )
    if split == "dev":
        yield "That text also chose the model, so the figure is optimistic."
    elif leaks(summary):
        overlap = summary["overlap"]["test"]
        yield (
            f"However, {overlap['copied']:,} of the {overlap['of']:,} test sentences overlap with "
            "text that made the model, so this is no evidence of a gain on new text."
        )
    if tags := summary["best"]["supplied_factors"]:
        yield (
            f"If the tagger of {listed(tags)} saw later words, which a speech recogniser cannot, "
            "the model's perplexity is optimistic."
        )


def _name(split: str) -> str:
    return "development" if split == "dev" else split
