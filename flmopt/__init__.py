"""Find the best factored language model for a corpus.

Names are imported on first use, so that `flmopt --help` does not wait for numba.
"""

from importlib import import_module
from typing import Any

from flmopt.version import __version__

_MODULES = {
    "corpus.clean": ["Cleaning", "read_spelling"],
    "corpus.documents": ["Documents", "read_documents"],
    "corpus.split": ["Split", "split_corpus", "write_split"],
    "corpus.stats": ["corpus_stats"],
    "corpus.corpus": ["Corpus"],
    "corpus.factored": ["write_corpus"],
    "corpus.fetch": ["FetchError", "fetch_corpus", "public_corpora"],
    "corpus.read": ["make_corpus", "read_corpus", "read_vocabulary"],
    "crawl.addresses": ["read_sites"],
    "crawl.settings": ["CrawlError"],
    "crawl.sites": ["crawl_sites"],
    "errors": ["CorpusError", "FlmoptError", "ModelError", "SearchError", "SpecError"],
    "srilm.gaflm": ["read_gaflm"],
    "evolution.result": ["SearchResult"],
    "evolution.run": ["Progress"],
    "factors.concepts": ["Concepts", "read_concepts"],
    "factors.syllables": ["Syllabifier"],
    "factors.pos_model": ["PosModel"],
    "factors.tagger": ["Tagger", "train_pos"],
    "files": ["encodings"],
    "lm.events": ["Parent", "Rules"],
    "lm.backoff.spec": ["Spec", "ngram"],
    "lm.backoff.structure": ["Node"],
    "model.state": ["State"],
    "lm.mixture": ["Mixture"],
    "model.arpa.model": ["ArpaModel"],
    "model.arpa.file": ["read_arpa"],
    "model.base": ["LanguageModel"],
    "evolution.evaluator": ["score_specs"],
    "lm.model_spec": ["describe"],
    "model.arpa.export": ["write_arpa"],
    "model.interpolation": ["interpolate_models"],
    "model.loading": ["load"],
    "model.model": ["Model", "train"],
    "model.neural": ["MixedModel", "NeuralModel", "interpolate", "train_network"],
    "evaluation.resample": ["resample"],
    "model.scores": ["Scores"],
    "model.specs": ["read_spec", "read_specs", "write_spec"],
    "evaluation.compare": ["paired_change"],
    "report.drawing": ["draw"],
    "report.page": ["write_report"],
    "report.tables": ["write_tables"],
    "decoding.beam": ["SentenceScorer"],
    "decoding.pyctc": ["pyctcdecode_decoder"],
    "decoding.formats": ["read_nbest"],
    "decoding.nbest": ["Hypothesis", "Nbest"],
    "decoding.rescore": ["Rescorer"],
    "decoding.weights": ["Weights"],
    "evaluation.transcripts": ["read_paired", "read_transcripts"],
    "evaluation.wer": ["ErrorRate", "error_rate"],
    "workflow.pipeline": ["run"],
    "workflow.reported": ["search"],
    "workflow.retraining": ["retrain"],
    "workflow.study": ["ablate"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

__all__ = ["__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'flmopt' has no attribute '{name}'")
    return getattr(import_module(f"flmopt.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
