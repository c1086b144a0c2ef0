import random
from pathlib import Path

import pytest

import flmopt
from flmopt.factors.concepts import Concepts, Phrase, read_concepts

AIR_TRAVEL = Path(__file__).parents[1] / "corpora/air-travel-concepts.txt"


def test_the_longest_phrase_wins_from_the_left(write):
    concepts = read_concepts(write("A: a, a b c\nB: a b, b c d\nN: 1,000, 10:30"))
    assert concepts.apply("a b c d a b x A") == ["A", "d", "B", "x", "A"]
    assert concepts.apply("1,000 10:30 000") == ["N", "N", "000"]


@pytest.mark.parametrize("options", [[], ["--boundaries"]])
def test_words_and_syllables_get_the_same_concepts(cli, write, options):
    text = write("I would like a ticket\n\ni 'd like to come back\nis returning")
    expected = "WANT GO\n\nWANT RETURN\nBE RETURN\n"
    assert cli("concepts", AIR_TRAVEL, text) == expected
    assert cli("concepts", AIR_TRAVEL, write(cli("syllabify", text, *options))) == expected


def test_a_file_as_people_save_it(write):
    concepts = read_concepts(
        write("\ufeff# mine\r\n\r\nGO :\ta\xa0flight,cafe\u0301 ; fly,\r\nGO:fly")
    )
    assert concepts.apply("a flight café fly") == ["GO"] * 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("WANT: i need\n\nGO: fly, I  need", r":3: 'I need' is in both WANT \(.*:1\) and GO"),
        ("GO: fly\nWANT i need", ":2: a line has one class"),
        ("WANT: i need; GO: fly", ":1: a line has one class"),
        ("GO:\nfly", ":1: a line has one class"),
        ("GO: " + "a " * 101, "100 words"),
        ("# nothing", "no classes"),
    ],
)
def test_faulty_files_are_refused(write, content, message):
    with pytest.raises(flmopt.CorpusError, match=message):
        read_concepts(write(content))


def test_phrases_that_sound_alike_cannot_be_in_two_classes(cli, write):
    classes = write("A: two\nB: too", "map")
    assert "both A" in cli("concepts", classes, write("t_uw"), fails=True)


def test_the_factor_does_not_look_ahead():
    rng = random.Random(0)
    for _ in range(200):
        phrases = {tuple(rng.choices("abc", k=rng.randint(1, 3))) for _ in range(5)}
        concepts = Concepts(Phrase("".join(p).upper(), p) for p in phrases)
        words = rng.choices("abc", k=8)
        corpus = flmopt.make_corpus(words[:end] for end in range(1, 9))
        *prefixes, whole = concepts.tag(corpus).sentences("K")
        assert all(prefix == whole[: len(prefix)] for prefix in prefixes)
        assert all("".join(words[: i + 1]).endswith(k.lower()) for i, k in enumerate(whole))
        assert "".join(concepts.apply(words)).lower() == "".join(words)
