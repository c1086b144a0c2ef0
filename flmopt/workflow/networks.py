"""Training a network into a folder, beside the count model that it is mixed with."""

import logging
import time
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from flmopt.corpus.corpus import Corpus
from flmopt.corpus.formats import Reading
from flmopt.corpus.overlap import Overlap, check_overlap
from flmopt.corpus.read import read_file, read_vocabulary
from flmopt.evaluation.compare import paired_change
from flmopt.files import PathLike, Paths, write_json
from flmopt.files.folder import claim
from flmopt.lm.neural.settings import Epoch
from flmopt.lm.neural.training import choose_device
from flmopt.model.base import LanguageModel
from flmopt.model.loading import load
from flmopt.model.neural import interpolate, train_network
from flmopt.version import __version__

FORMAT, VERSION = "flmopt-lstm-result", 1

log = logging.getLogger("flmopt")


def network_from_files(
    train: Paths,
    dev: Paths,
    test: Paths | None,
    reading: Reading,
    mix: PathLike | None,
    vocab: PathLike | None,
    **options: Any,
) -> dict[str, Any]:
    """`network_run` on the files of a split, with the count model in the file `mix`."""
    paths = {"train": train, "dev": dev, "test": test}
    texts = {split: read_file(path, reading) for split, path in paths.items() if path}
    vocabulary = read_vocabulary(vocab) if vocab else None
    return network_run(texts, load(mix) if mix else None, vocabulary=vocabulary, **options)


def network_run(
    texts: Mapping[str, Corpus], counted: LanguageModel | None, output: PathLike, **options: Any
) -> dict[str, Any]:
    """`texts` are train, dev and perhaps test. Returns the content of result.json."""
    dev, overlaps = check_overlap(texts["train"], texts["dev"], texts.get("test"))
    texts = {**texts, "dev": dev}
    with claim(output, resume=False, also=["network.npz"]) as folder:
        epochs: list[Epoch] = []

        def progress(epoch: Epoch) -> None:
            epochs.append(epoch)
            log.info("%5.0f s  epoch %d, dev %.2f", epoch.seconds, epoch.number, epoch.dev_ppl)

        started, device = time.monotonic(), choose_device(options["device"])
        where = "the GPU" if device == "cuda" else "the CPU"
        log.info("Training on %s words, on %s.", f"{texts['train'].words:,}", where)
        neural = train_network(*texts.values(), like=counted, progress=progress, **options)
        summary = {
            "format": FORMAT,
            "format_version": VERSION,
            "version": __version__,
            "settings": {**asdict(neural.network.settings), "factors": neural.encoder.supplied},
            "derived_factors": [factor.recipe.name for factor in neural.encoder.derived],
            "digests": {split: text.digest for split, text in texts.items()},
            "overlap": {name: own.summary() for name, own in overlaps.items()},
            "device": device,
            "seconds": round(time.monotonic() - started, 2),
            "epochs": [epoch._asdict() for epoch in epochs],
        }
        neural.save(folder / ("network.npz" if counted else "model.npz"))  # at once: it took long
        models: dict[str, LanguageModel] = {"network": neural}
        if counted:
            mixed = interpolate(neural, counted, texts["dev"])
            mixed.save(folder / "model.npz")
            models = {"counts": counted, **models, "mixture": mixed}
            summary["network_weight"] = mixed.weight
        summary |= _figures(models, texts, overlaps)
        write_json(folder / "result.json", summary)
    return summary


def _figures(
    models: Mapping[str, LanguageModel],
    texts: Mapping[str, Corpus],
    overlaps: Mapping[str, Overlap],
) -> dict[str, Any]:
    figures: dict[str, Any] = {name: {} for name in models}
    for split in list(texts)[1:]:
        scores = {name: model.score(texts[split]) for name, model in models.items()}
        for name, own in scores.items():
            totals = own.summary()
            figures[name] |= {
                f"{split}_{key}": totals[key] for key in ("ppl", "oovs", "oov_percent", "signature")
            }
            is_new_test = split == "test" and not overlaps[split].copied.any()
            if is_new_test and "counts" in scores and name != "counts" and len(own.corpus) > 1:
                figures[name]["test_change"] = paired_change(scores["counts"], own)
    return figures
