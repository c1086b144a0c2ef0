from dataclasses import replace

import numpy as np
import pytest

import flmopt
from flmopt.model.frontend import Frontend


def marked(lines, documents):
    return replace(flmopt.make_corpus(lines), documents=np.array(documents, np.int32))


def test_documents_survive_each_step():
    corpus = marked(["One. Two", "...", "Three", "Four"], [0, 0, 0, 1])
    frontend = Frontend(flmopt.Cleaning(), flmopt.Tagger())
    assert frontend.prepare(corpus, keep_lines=False).documents.tolist() == [0, 0, 0, 1]
    assert frontend.prepare(corpus, keep_lines=True).lengths.tolist() == [2, 0, 1, 1]
    chosen = corpus.mapped("W", str.lower).select(np.array([False, True, True, True]), "part")
    assert chosen.document_starts.tolist() == [True, False, True]


def test_documents_have_their_own_digest():
    one, same, other = (marked("abc", x) for x in ([0, 0, 1], [3, 3, 9], [0, 1, 1]))
    assert one.digest == other.digest == flmopt.make_corpus("abc").digest
    assert one.documents_digest == same.documents_digest != other.documents_digest
    assert flmopt.make_corpus("abc").documents_digest is None


@pytest.mark.parametrize("documents", [[0, 1, 0], [0, 1]])
def test_documents_are_adjacent_and_complete(documents):
    with pytest.raises(flmopt.CorpusError, match="rising order"):
        marked("abc", documents)
