"""The All-CS winner as an ARPA file, scored by KenLM, and as a rescorer. About 3 minutes."""

import random
import tempfile
from pathlib import Path

import kenlm
import pocketsphinx
from common import ALL_CS, command, header, read, row, timed

import flmopt


def kenlm_perplexity(path, corpus):
    model = kenlm.Model(str(path))
    rows = (model.full_scores(" ".join(words)) for words in corpus.sentences())
    logprobs = [logprob for scores in rows for logprob, _, oov in scores if not oov]
    return 10 ** (-sum(logprobs) / len(logprobs))


def ten_word_lists(corpus, path):
    """Fifty guesses for each run of ten words, each with two words in ten replaced."""
    rng, words = random.Random(0), [word for sentence in corpus.sentences() for word in sentence]
    lines = [
        " ".join(
            [
                f"u{i}-{n}",
                *(rng.choice(words) if rng.random() < 0.2 else w for w in words[i : i + 10]),
            ]
        )
        for i in range(0, 20_000, 10)
        for n in range(1, 51)
    ]
    path.write_text("\n".join(lines), encoding="utf-8")
    return len(lines)


if __name__ == "__main__":
    train, dev, test = read(ALL_CS)
    model = flmopt.search(train, dev).model
    with tempfile.TemporaryDirectory() as name:
        ours, theirs, saved, lists = (Path(name, file) for file in ("a.lm", "b.lm", "m", "lists"))
        header("Order", "Kneser-Ney", "Exported winner", "Change", "Export (s)", "File (MB)")
        for order in (2, 3):
            seconds = timed(flmopt.write_arpa, model, ours, order)[1]
            flmopt.write_arpa(flmopt.train(flmopt.ngram(order), train), theirs)
            base, kept = (kenlm_perplexity(path, test) for path in (theirs, ours))
            costs = f"{seconds:.0f}", f"{ours.stat().st_size / 1e6:.0f}"
            row(order, f"{base:.1f}", f"{kept:.1f}", f"{kept / base - 1:+.1%}", *costs)
        print("pocketsphinx loads order", pocketsphinx.NGramModel.readfile(str(ours)).size())
        print(f"The winner itself: {model.perplexity(test):.1f}")
        model.save(saved)
        count = ten_word_lists(test, lists)
        seconds = command("rescore", saved, lists)[1]
        print(f"rescore: {count} hypotheses in {seconds:.1f} s, {count / seconds:,.0f} a second")
