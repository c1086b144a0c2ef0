"""The public calls on specs, which take paths and any text."""

from collections.abc import Mapping, Sequence

from flmopt.arguments import checked
from flmopt.corpus.formats import EXTRA_WORDS
from flmopt.corpus.given import TextLike, Texts
from flmopt.corpus.make import as_corpus
from flmopt.corpus.vocabulary import Words, as_words
from flmopt.corpus.word_factors import WordFactors, with_word_factors
from flmopt.model import model
from flmopt.model.encoder import Vocabulary
from flmopt.model.loading import SpecLike, as_spec


@checked
def train(
    spec: SpecLike,
    corpus: TextLike,
    vocabulary: Words | Mapping[str, Sequence[str]] | None = None,
    extra_text: Texts = (),
    extra_words: int = EXTRA_WORDS,
    *,
    word_factors: WordFactors | None = None,
) -> model.Model:
    """Count a corpus for a spec. `vocabulary` replaces the training words as the model's words.

    `extra_text`, `extra_words` and `word_factors` are those of the search that found the spec.
    """
    spec, text = as_spec(spec), as_corpus(corpus, "train", whole=True)
    words: Vocabulary
    if isinstance(vocabulary, Mapping) and not any(type(x) is int for x in vocabulary.values()):
        words = {factor: as_words(values) or [] for factor, values in vocabulary.items()}
    else:  # a mapping to counts or ids gives its keys
        words = as_words(vocabulary)
    return model.train(spec, with_word_factors(text, word_factors), words, extra_text, extra_words)


@checked
def describe(spec: SpecLike) -> str:
    """A spec, or the spec of a model, as text."""
    return "\n".join(as_spec(spec).describe())
