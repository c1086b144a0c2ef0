"""The All-CS winner as an ARPA file, scored by KenLM. About 2 minutes."""

import tempfile
from pathlib import Path

import kenlm
import pocketsphinx
from common import ALL_CS, header, read, row

import flmopt


def kenlm_perplexity(path, corpus):
    model = kenlm.Model(str(path))
    rows = (model.full_scores(" ".join(words)) for words in corpus.sentences())
    logprobs = [logprob for scores in rows for logprob, _, oov in scores if not oov]
    return 10 ** (-sum(logprobs) / len(logprobs))


if __name__ == "__main__":
    train, dev, test = read(ALL_CS)
    model = flmopt.search(train, dev).model
    with tempfile.TemporaryDirectory() as name:
        ours, theirs = Path(name, "a.lm"), Path(name, "b.lm")
        header("Order", "Kneser-Ney", "Exported winner", "Change", "File (MB)")
        for order in (2, 3):
            flmopt.write_arpa(model, ours, order)
            flmopt.write_arpa(flmopt.train(flmopt.ngram(order), train), theirs)
            base, kept = (kenlm_perplexity(path, test) for path in (theirs, ours))
            size = f"{ours.stat().st_size / 1e6:.0f}"
            row(order, f"{base:.1f}", f"{kept:.1f}", f"{kept / base - 1:+.1%}", size)
        print("pocketsphinx loads order", pocketsphinx.NGramModel.readfile(str(ours)).size())
        print(f"The winner itself: {model.perplexity(test):.1f}")
