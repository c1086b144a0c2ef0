import json
import random
import string

import pytest

import flmopt
from flmopt.factors.syllables import Syllabifier, phones_of, split_phones

SYLLABIFIER = Syllabifier()
split = SYLLABIFIER.split


@pytest.mark.parametrize(
    ("word", "syllables", "source"),
    [
        ("ticket", "t_ih k_ah_t", "dictionary"),
        ("Between", "b_ih t_w_iy_n", "dictionary"),
        ("extra", "eh_k s_t_r_ah", "dictionary"),
        ("atlanta", "ae_t l_ae_n t_ah", "dictionary"),  # no word starts with t_l
        ("singer", "s_ih_ng er", "dictionary"),
        ("hmm", "hh_m", "dictionary"),
        ("café", "k_ah f_ey", "dictionary"),
        ("I’d", "ay_d", "dictionary"),
        ("(a)", "ah", "dictionary"),
        ("null", "n_ah_l", "dictionary"),
        ("bwi", "b_iy d_ah b_ah_l y_uw ay", "spelled out"),
        ("tacomas", "t_ah k_ow m_aa_z", "guessed"),
        ("hai", "hh_ey", "guessed"),
        ("chalega", "ch_ae l_eh g_aa", "guessed"),
        ("नमस्ते", "न म स्ते", "aksharas"),
        ("स्त्री", "स्त्री", "aksharas"),
        ("ज़्यादा।", "ज़्या दा", "aksharas"),
        ("हिंदी", "हिं दी", "aksharas"),
        ("जगत्", "ज ग त्", "aksharas"),
        ("क्\u200dषमा", "क्ष मा", "aksharas"),
        ("phone-वाला", "f_ow_n वा ला", "aksharas"),
        ("<unk>", "<unk>", "kept whole"),
        ("k_ah_t", "k_ah_t", "kept whole"),
        ("мой", "мой", "kept whole"),
        ("9" * 201, "9" * 201, "kept whole"),
        ("?!", "", "silent"),
    ],
)
def test_known_words(word, syllables, source):
    assert SYLLABIFIER.read(word) == (tuple(syllables.split()), source)


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("838", "eight hundred thirty eight"),
        ("1991", "nineteen ninety one"),
        ("1,200", "one thousand two hundred"),
        ("0900", "zero nine zero zero"),
        ("21st", "twenty first"),
        ("3.14", "three point one four"),
        ("09:05", "nine oh five"),
        ("10:00pm", "ten p. m."),
        ("$5", "five dollars"),
        ("50%", "fifty percent"),
        ("dc10", "d. c. ten"),
        ("'d", "would"),
        ("n't", "not"),
        ("st.", "saint"),
        ("a.b.q.", "a. b. q."),
        ("9" * 13, "nine " * 13),
    ],
)
def test_spelling_out(written, said):
    assert SYLLABIFIER.read(written) == (tuple(split(said)), "spelled out")


def test_phones_are_kept_and_each_syllable_has_one_vowel():
    rng, vowels = random.Random(0), ["aa", "ih", "er"]
    for _ in range(500):
        phones = rng.choices([*vowels, "s", "t", "r", "ng", "p", "l"], k=rng.randint(1, 12))
        syllables = [syllable.split("_") for syllable in split_phones(phones)]
        assert [phone for syllable in syllables for phone in syllable] == phones
        assert {sum(map(s.count, vowels)) for s in syllables} == {bool({*phones} & {*vowels})}


def test_any_word_of_letters_and_digits_can_be_pronounced():
    rng = random.Random(0)
    for _ in range(2000):
        word = "".join(rng.choices(string.ascii_letters + "0123456789.,:$'-", k=rng.randint(1, 9)))
        assert all(map(phones_of, split([word]))), word
        assert bool(split([word])) == any(map(str.isalnum, word)), word


def test_aksharas_join_into_their_word():
    rng = random.Random(0)
    for _ in range(500):
        word = "".join(rng.choices("कतरषअािें्", k=rng.randint(1, 8)))
        assert "".join(split([word])) == word


def test_command_keeps_lines_and_writes_a_dictionary(cli, write, tmp_path):
    text = write("\ufeffa\tticket\r\n\r\nमेरा 2 !")
    assert cli("syllabify", text) == "ah t_ih k_ah_t\n\nमे रा t_uw\n"
    marked = cli("syllabify", text, "--boundaries", "--dictionary", tmp_path / "dict")
    assert marked == "ah# t_ih k_ah_t#\n\nमे रा# t_uw#\n"
    assert (tmp_path / "dict").read_text() == "ah# AH\nk_ah_t# K AH T\nt_ih T IH\nt_uw# T UW\n"
    assert "also an input" in cli("syllabify", text, "-o", text, fails=True)


def test_command_keeps_ids(cli, write):
    assert cli("syllabify", write("u1 go\nu2\n"), "--format=kaldi") == "u1 g_ow\nu2\n"
    assert cli("syllabify", write("go (u1)\n"), "--format=trn") == "g_ow (u1)\n"


def test_own_pronunciations_come_first(cli, write):
    own = write(";;; mine\nST.  S T R IY1 T # not saint\n\nkya K Y AA\n", "own")
    assert cli("syllabify", write("st. Kya"), "--pronunciations", own) == "s_t_r_iy_t k_y_aa\n"
    bad = write("a AH\nb B EE\n", "bad")
    assert "bad:2: 'b'" in cli("syllabify", write("a"), "--pronunciations", bad, fails=True)


def test_syllables_and_concepts_reach_the_search(cli, write, tmp_path):
    text = write("W-i:P-X W-need:P-Y W-tickets:P-Z W-!:P-Z\nW-we:P-X W-need:P-Y\n" * 10)
    cli("syllabify", text, "--factors", "-o", tmp_path / "once")
    cli("concepts", write("WANT: i need", "map"), tmp_path / "once", "--factors", "-o", text)
    corpus = flmopt.read_corpus(text)
    assert next(iter(corpus))[1:] == [
        {"W": "need", "P": "Y", "SF": "n_iy_d", "SL": "n_iy_d", "K": "WANT"},
        {"W": "tickets", "P": "Z", "SF": "t_ih", "SL": "k_ah_t_s", "K": "tickets"},
        {"W": "!", "P": "Z", "SF": "<NULL>", "SL": "<NULL>", "K": "!"},
    ]
    lines = text.read_text().splitlines()
    dev = write(f"{lines[0].rsplit(maxsplit=1)[0]}\n{lines[1]} {lines[0]}\n", "dev")
    options = "--train", text, "--dev", dev, "--factors=SL,K", "--space=srilm", "--generations=1"
    used = json.loads(cli("search", *options, "-o", tmp_path / "run", "--json"))["best"]
    assert {"K"} <= set(used["supplied_factors"]) <= {"K", "SL"}


def test_the_users_own_pocketsphinx_models_do_not_hide_the_dictionary(monkeypatch, tmp_path):
    from flmopt.factors.syllables import _cmudict

    monkeypatch.setenv("POCKETSPHINX_PATH", str(tmp_path))
    assert _cmudict.__wrapped__()["phone"] == "f ow n"
