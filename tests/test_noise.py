import pytest

from flmopt.corpus.clean import Cleaning


@pytest.mark.parametrize("word", ["PPC", "NPS", "ppb", "background", "static", "foreign"])
def test_a_word_in_round_brackets_stays_in_prose(word):
    assert Cleaning().tokens(f"we use ({word}) here") == ["we", "use", word, "here"]


@pytest.mark.parametrize(
    "mark", ["[background]", "<nps>", "((foreign))", "(laughs)", "(background noise)", "(music)"]
)
def test_a_noise_mark_goes(mark):
    assert Cleaning().tokens(f"we use {mark} here") == ["we", "use", "here"]
