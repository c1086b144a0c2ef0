"""`flmopt run` on two corpora as they come. About a minute."""

import tempfile

from common import DATA, command, header, row


def show(name, result):
    best, baseline = result["best"]["test_ppl"], result["baseline"]["test_ppl"]
    row(
        name,
        f"{baseline:.1f}",
        f"{best:.1f}",
        f"{best / baseline - 1:+.1%}",
        result["best"]["test_oovs"],
    )


if __name__ == "__main__":
    header("Corpus", "Kneser-Ney", "flmopt", "Change", "Test OOVs")
    for name, arguments in {
        "COMI-LINGUA": [DATA / "comi-lingua/sentences.csv"],
        "Hinglish-TOP": [DATA / "hinglish-top/train.tsv"],
    }.items():
        with tempfile.TemporaryDirectory() as folder:
            show(name, command("run", *arguments, "-o", folder)[0])
