"""N-best lists in memory. Scores are natural log probabilities, so higher is better."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from flmopt.arguments import checked
from flmopt.corpus.corpus import BEGIN, END
from flmopt.errors import FlmoptError
from flmopt.lm.wording import counted

# What SRILM, Kaldi and HTK write for a pause, a sentence's edge or no word at all.
NOT_WORDS = frozenset(
    [BEGIN, END, "-pau-", "<eps>", "<sil>", "<SIL>", "!SIL", "!sil", "!NULL", "!ENTER", "!EXIT"]
) | {"!SENT_START", "!SENT_END"}


class NbestError(FlmoptError):
    """N-best lists, their costs or their weights cannot be used."""


class Hypothesis(NamedTuple):
    tokens: list[str]
    acoustic: float = 0.0
    first_pass: float = 0.0  # the first pass's language model


Lists = dict[str, list[Hypothesis]]


@checked
@dataclass(frozen=True, repr=False)
class Nbest:
    """Each utterance's hypotheses, the first pass's best first.

    The utterances of a document were spoken in the order of `lists`. One that `documents` does not
    name stands alone.
    """

    lists: Lists
    has_first_pass: bool = False
    references: Mapping[str, list[str]] = field(default_factory=dict)
    documents: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, lists: Lists) -> "Nbest":
        return cls(lists, any(h.first_pass for listed in lists.values() for h in listed))

    def __repr__(self) -> str:
        longest = max(map(len, self.lists.values()), default=0)
        return f"<Nbest of {counted(len(self.lists), 'list')}, the longest with {longest:,}>"
