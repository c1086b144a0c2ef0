"""A search's winner in a paragraph that could stand in a paper's methods section."""

from collections import Counter
from collections.abc import Iterator

from flmopt.corpus.corpus import ALL, TRAIN, WORD
from flmopt.evolution.result import SearchResult
from flmopt.lm.backoff.spec import Spec
from flmopt.lm.component import Component
from flmopt.lm.components.graph import Graph
from flmopt.lm.components.product import Product
from flmopt.lm.components.recurrent import Recurrent
from flmopt.lm.events import TRIGGER
from flmopt.lm.mixture import Mixture
from flmopt.lm.wording import counted, listed, noun

_GRAPH = (
    "A backoff graph orders contexts from detailed to simple: where a context is rare or unseen, "
    "its estimate falls back on the simpler ones below it, and finally on overall frequencies."
)
_PRODUCT = (
    "A product multiplies the evidence of several contexts, each raised to a tuned power, and "
    "normalises the result."
)
_CELLS = {"lstm": "a long short-term memory (LSTM) network", "rnn": "an Elman network"}
_DERIVED = {
    "class": "word classes",
    "prefix": "word beginnings",
    "suffix": "word endings",
    "usual": "the tag that a word has most often in training",
}


def about_model(result: SearchResult) -> str:
    spec = result.model.spec
    if result.summary["best"]["from_baseline"]:
        sentences = [*_about_ngrams(result)]
    else:
        sentences = [*_about_factors(result)]
        if isinstance(spec, Mixture):
            sentences += _about_members(spec)
        else:
            sentences.append(f"The model is one backoff graph of {_contexts(spec)}.")
            sentences += (_GRAPH, "Each context has its own smoothing method.")
    return " ".join([*sentences, *_about_memory(result)])


def _about_ngrams(result: SearchResult) -> Iterator[str]:
    spec = result.model.spec
    order = max(len(part.contexts) for part in spec.components)
    yield (
        "The search found no model that was better on the development text than an n-gram, so the "
        f"model is an interpolated modified Kneser-Ney {order}-gram."
    )
    child = noun(spec.child)
    source = f"that of up to {counted(order - 1, 'earlier token')}" if order > 1 else "frequency"
    yield f"It predicts the {child} from {source} alone."
    if isinstance(spec, Mixture) and len(spec.members) > 1:
        yield "It is a weighted average of one such n-gram for each text, with tuned weights."


def _about_factors(result: SearchResult) -> Iterator[str]:
    model, spec = result.model, result.model.spec
    yield (
        "The model is a factored language model: it treats each token as a bundle of features, "
        f"called factors, and predicts the next {noun(spec.child)} from the factors of earlier "
        "tokens. A context is a set of such factors."
    )
    if not spec.history_factors:
        yield "This model reads no earlier token, so its only context is the empty one."
    own = sorted((x for x in spec.factors if "." not in x), key=lambda x: (x != WORD, x))
    yield f"The model uses {listed(map(_named, own))}."
    functions = result.task.train.functions
    if computed := [factor for factor in own if factor in functions]:
        yield f"The values of {listed(computed)} were computed from the word by our own function."
    if tags := [factor for factor in own if factor != WORD and factor not in functions]:
        tagger = model.frontend.tagger
        source = "were assigned by flmopt's tagger" if tagger else "were given with the text"
        yield f"The values of {listed(tags)} {source}."
    kinds = {factor.partition(".")[0] for factor in spec.factors if "." in factor}
    if derived := [meaning for kind, meaning in _DERIVED.items() if kind in kinds]:
        yield f"It also uses factors that depend on the word alone, namely {listed(derived)}."
    if "class" in kinds:
        yield "The classes were induced by clustering words that have similar neighbours."
    if TRIGGER in spec.factors:
        yield "Some contexts are triggers, which are the latest uncommon words of the sentence."


def _named(factor: str) -> str:
    return f"the factor {factor}" if noun(factor) == factor else f"the {noun(factor)} ({factor})"


def _contexts(*parts: Component) -> str:
    return counted(sum(len(part.contexts) for part in parts), "context")


def _about_members(spec: Mixture) -> Iterator[str]:
    members, staged = len(spec.members), sum(len(member) > 1 for member in spec.members)
    kinds = Counter(part.title or part.kind for part in spec.parts)
    parts = listed(counted(number, kind) for kind, number in kinds.items())
    if members > 1:
        yield f"The model is a mixture, that is, a weighted average of {members} models (members)."
        if not spec.has_fixed_weights:
            seen = " and on how often the preceding words were seen in training"
            seen = seen if spec.mixer.contexts else ""
            yield f"The weights depend on the position in the sentence{seen}."
    if staged:
        yield (
            f"{_who_predicts(staged, members)} a class of the next word first, and then the word "
            "within that class."
        )
    size = f", with {_contexts(*spec.parts)}" if any(x.contexts for x in spec.parts) else ""
    yield f"In all, the model consists of {parts}{size}."
    if any(isinstance(part, Graph | Spec) for part in spec.parts):
        yield _GRAPH
    if any(isinstance(part, Product) for part in spec.parts):
        yield _PRODUCT
    yield from dict.fromkeys(_network(part) for part in spec.parts if isinstance(part, Recurrent))


def _who_predicts(staged: int, members: int) -> str:
    if staged == members:
        return "The model predicts" if members == 1 else "Each member predicts"
    return "One member predicts" if staged == 1 else f"Of the members, {staged} predict"


def _network(network: Recurrent) -> str:
    settings = network.settings
    cache = ", and it favours the words that followed similar recent states"
    return (
        f"A recurrent network here is {_CELLS[settings.cell]} with "
        f"{counted(settings.layers, 'layer')} of {settings.size} units, which reads "
        f"{counted(len(network.inputs), 'factor')} of each earlier token"
        f"{cache if settings.cache else ''}."
    )


def _about_memory(result: SearchResult) -> Iterator[str]:
    """What the model knows besides the latest tokens and the training text."""
    spec, others = result.model.spec, result.task.others
    if spec.caches:
        unit = "document" if any(cache.reads_documents for cache in spec.caches) else "sentence"
        yield f"A cache raises the probability of words that occurred earlier in the same {unit}."
    if spec.reads_documents:
        yield "The model also reads the earlier sentences of the same document."
    if used := spec.texts - {TRAIN}:
        words = sum(x.words for name, x in others.items() if name != ALL and used & {name, ALL})
        yield f"Besides the training text, it learns from {words:,} words of extra text."
    elif others:
        yield "Extra text was offered to the search, but the model does not use it."
