"""A new kind of component needs one file, this one, to be searched, saved, loaded and described."""

import random
from dataclasses import dataclass

import numpy as np
import pytest
from stepping import assert_steps_as_it_scores

import flmopt
from flmopt.lm.component import KINDS, Component, register
from flmopt.lm.counts import Arrays
from flmopt.lm.tuning import Parameter, Prior

PLACES = 6


@dataclass(frozen=True)
class ByPlace(Component):
    """A unigram for each place in the sentence, with a tuned pseudocount."""

    kind, title, drawn = "by-place", "unigram of each place", True
    child, given, contexts = "W", None, ()
    lookback = PLACES
    prior = Prior.of([Parameter(-1, spread=2)])

    @classmethod
    def draw(cls, sampler, child, given):
        return cls()

    def fit(self, train):
        events = train.events.known("W")
        counts = np.zeros((PLACES + 1, events.sizes["W"]))
        np.add.at(counts, self._cells(events), 1)
        return Arrays({"counts": counts})

    def scorer(self, queries):
        table = queries.counts.learnt(self).arrays()["counts"]
        places, words = self._cells(queries.events)
        counts, totals, size = table[places, words], table.sum(axis=1)[places], table.shape[1]

        def score(parameters, low, high, rest):
            added = np.exp(parameters[0])
            whole = totals[low:high] + size * added
            p = (counts[low:high] + added) / whole
            slope = added * (1 - size * p) / whole / (p + rest) if len(rest) else np.zeros(1)
            return p, slope.sum(keepdims=True)

        return score

    def to_json(self, parameters):
        return {"kind": self.kind, "log_pseudocount": parameters[0]}

    @classmethod
    def from_json(cls, data):
        return cls(), [data["log_pseudocount"]]

    def _cells(self, events):
        places = np.minimum(events.offsets[events.rows], PLACES)
        return places, events.column(flmopt.Parent("W", 0))


def text(seed, sentences):
    """Half of the words tell their place, and no word says anything about the next."""
    rng = random.Random(seed)
    return flmopt.make_corpus(
        [rng.choice([f"at{place}", "filler"]) for place in range(PLACES)] for _ in range(sentences)
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    register(ByPlace)
    folder = tmp_path_factory.mktemp("run")
    texts = text(0, 200), text(1, 100), text(2, 20)
    options = {"factors": "W", "order": 2, "population": 8, "output": folder}
    flmopt.search(*texts, generations=2, **options)
    yield flmopt.search(*texts, generations=6, resume=True, **options), folder, texts
    del KINDS[ByPlace.kind]


def test_it_is_searched_and_wins_where_it_helps(run):
    result, _, _ = run
    assert result.history["model"].str.contains("by-place").any()
    assert ByPlace() in result.model.spec.parts
    entropy = PLACES / (PLACES + 1)  # a bit for each word, and none for the sentence's end
    assert result.summary["best"]["test_ppl"] == pytest.approx(2**entropy, rel=0.02)
    assert result.model.distribution(["filler", "never"]).sum() == pytest.approx(1)


def test_it_is_saved_loaded_retrained_and_stepped(run):
    result, folder, (train, _, test) = run
    retrained = flmopt.train(flmopt.read_spec(folder / "best.json"), train)
    for model in (flmopt.load(folder / "model.npz"), retrained):
        assert model.perplexity(test) == result.summary["best"]["test_ppl"]
        assert_steps_as_it_scores(model, test)


def test_it_is_described_and_drawn(run):
    result, folder, _ = run
    for shown in (
        flmopt.describe(result.model.spec),
        flmopt.draw(result.model).svg,
        (folder / "report.html").read_text("utf-8"),
    ):
        assert ByPlace.title in shown


def test_a_kind_that_is_not_known_is_refused_by_its_name(run, write):
    spec = (run[1] / "best.json").read_text().replace("by-place", "by-moon")
    with pytest.raises(flmopt.SpecError, match="'by-moon' is not a kind"):
        flmopt.read_spec(write(spec))
