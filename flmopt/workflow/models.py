"""Jobs on a saved model: scoring a file, exporting it as ARPA, and drawing it."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from flmopt.corpus.corpus import WORD
from flmopt.corpus.formats import Reading
from flmopt.corpus.read import read_file
from flmopt.errors import ModelError
from flmopt.files import Paths, write_text
from flmopt.model.arpa.file import read_arpa
from flmopt.model.loading import load
from flmopt.model.scores import Scores


def score_file(
    model: Path, text: Paths, reading: Reading, unk: bool, tokens: Path | None, open: bool = False
) -> Scores:
    """With `tokens`, each sentence's log probabilities are written there as a JSON line."""
    loaded = load(model, unk=unk or open)
    if unk and not loaded.encoder.numbering.rules.unk:
        raise ModelError(
            f"{model}: has no <unk> to give to unknown words. Train it again with --unk, or use "
            "--open, which spells them."
        )
    scores = loaded.score(read_file(text, reading), open=open, strict=not open)
    if tokens:
        lines = (json.dumps(row, ensure_ascii=False) + "\n" for row in scores.by_sentence())
        write_text(tokens, lines)
    return scores


def export_model(
    model_file: Path,
    arpa: Path,
    order: int | None,
    max_size: float | None,
    text: Paths | None,
    reading: Reading,
) -> dict[str, Any]:
    """Write an ARPA file. Says whether it is exact and, with a text, what perplexity it keeps."""
    from flmopt.model.arpa.export import write_arpa

    model = load(model_file)
    scores = model.score(read_file(text, reading)) if text else None
    written = write_arpa(model, arpa, order, max_size)._asdict()
    if scores is None:
        return {**written, "model_ppl": None, "arpa_ppl": None}
    words = replace(scores.corpus, columns={WORD: scores.corpus.columns[WORD]})
    kept = read_arpa(arpa, unk=model.encoder.numbering.rules.unk).perplexity(words)
    return {**written, "model_ppl": scores.ppl, "arpa_ppl": kept}


def draw_file(
    source: Path, output: Path, text: Paths | None, reading: Reading, detail: bool
) -> str:
    """`source` is a spec or a model. Returns the drawing's caption."""
    from flmopt.report.drawing import draw

    drawing = draw(source, read_file(text, reading) if text else None, detail=detail)
    drawing.save(output)
    return drawing.caption
