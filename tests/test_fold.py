"""The fold of the training text that judges a search beside dev."""

import random
from dataclasses import replace

import numpy as np
import pytest
from generate import tagged_corpus

import flmopt
from flmopt.corpus.fold import held_out_fold
from flmopt.evolution.held_out import evaluator_of, fold_of
from flmopt.evolution.settings import SearchSettings, Task


def task_of(train, dev, **settings):
    return Task(train, dev, None, [], SearchSettings(("W",), **settings))


@pytest.mark.parametrize("seed", range(3))
def test_rewrites_of_a_sentence_leave_together(seed):
    generator, rewrites = random.Random(seed), []
    for source in range(300):
        words = [f"w{generator.randrange(2000)}" for _ in range(12)]
        for _ in range(3):
            changed = generator.sample(range(12), 2)
            rewrites.append((source, [w + "x" if i in changed else w for i, w in enumerate(words)]))
    generator.shuffle(rewrites)
    sources = np.array([source for source, _ in rewrites])
    leaving, alone = held_out_fold(flmopt.make_corpus([words for _, words in rewrites]), 1200)
    assert 1000 < 13 * alone.sum() <= 1200
    assert not set(sources[alone]) & set(sources[~leaving])


def test_documents_leave_whole_and_one_long_document_does_not():
    corpus = tagged_corpus(0, 600)
    documents = np.arange(600, dtype=np.int32) // 20
    leaving, _ = held_out_fold(replace(corpus, documents=documents), corpus.words // 10)
    assert 0 < leaving.mean() < 0.2
    assert not set(documents[leaving]) & set(documents[~leaving])
    assert not held_out_fold(replace(corpus, documents=documents * 0), 500)[0].any()


def test_the_fold_adds_events_that_are_not_counted_and_the_check_is_apart(all_cs):
    task = task_of(*all_cs[:2])
    fold = fold_of(task)
    evaluator, sample = evaluator_of(task, fold)
    assert fold.rest.words + fold.text.words <= task.train.words
    assert len(evaluator.counts.events) == fold.rest.words + len(fold.rest)
    assert len(sample.judged) > 1.9 * sample.is_dev.sum() > 1.7 * task.dev.words
    assert not set(sample.check.rows) & set(sample.judged.rows)


def test_a_dev_text_of_another_domain_is_not_outvoted(data):
    def words(path):
        return flmopt.make_corpus(list(flmopt.read_corpus(data / path).sentences()))

    train = words("ud-english-ewt/en_ewt-ud-test.conllu")
    assert fold_of(task_of(train, words("atis/en_atis-ud-dev.conllu"))) is None


def test_the_winner_of_a_search_with_a_fold_counts_all_the_text():
    train, dev = tagged_corpus(0, 1500), tagged_corpus(1, 150)
    assert fold_of(task_of(train, dev))
    result = flmopt.search(train, dev, space="full", generations=1, population=4)
    again = flmopt.train(result.model.spec, train)
    assert again.perplexity(dev) == result.summary["best"]["dev_ppl"]
    assert result.summary["best"]["cross_validated"]["events"] <= dev.words + len(dev)
