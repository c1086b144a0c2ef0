"""SRILM's n-best lists, one utterance in each file."""

import math
import re
from collections.abc import Iterable, Sequence

from flmopt.decoding.formats.rows import Row, finite
from flmopt.decoding.nbest import Hypothesis, NbestError
from flmopt.files import PathLike

_SCORES = re.compile(r"([-+]?[.\d]+(e[-+]?\d+)? ){2}\d+", re.IGNORECASE)
_BYTELOG = 1024 * math.log(1.0001)


def starts_with_scores(fields: Sequence[str]) -> bool:
    return bool(_SCORES.fullmatch(" ".join(fields[:3])))


def read(path: PathLike, rows: Iterable[Row]) -> list[Hypothesis]:
    """`ascore lscore nwords words`, or after the header NBestList1.0, `(bytelog) words`."""
    hypotheses, composite = list[Hypothesis](), False
    for number, fields in rows:
        where = f"{path}:{number}"
        if fields == ["NBestList1.0"] and not hypotheses:
            composite = True
        elif composite:
            hypotheses.append(Hypothesis(fields[1:], _BYTELOG * finite(fields[0][1:-1], where)))
        elif starts_with_scores(fields):
            scores = (math.log(10) * finite(field, where) for field in fields[:2])
            hypotheses.append(Hypothesis(fields[3:], *scores))
        else:
            raise NbestError(
                f"{where}: expected Kaldi's 'utt-1 words', SRILM's 'ascore lscore nwords words', "
                "JSON or a lattice. Convert NBestList2.0 with SRILM's nbest-lattice -write-nbest."
            )
    return hypotheses or [Hypothesis([])]
