import json
import random
import unicodedata
from pathlib import Path

import pytest

import flmopt
from flmopt.corpus.clean import Cleaning
from flmopt.factors.pos_model import PosModel
from flmopt.factors.tagger import Tagger, train_pos
from flmopt.languages.lexicon import lexicon_of

SAMPLE = Path(__file__).parents[1] / "corpora/tech-blog-sample.txt"
SENTENCES = Cleaning().sentences(SAMPLE.read_text("utf-8"))
ROMAN = "main to school me hi the aur Ramesh is the best 10 ? zxqv <url> to me"
WORDS = [word for sentence in SENTENCES[:60] for word in sentence] + ROMAN.split() * 30
UPOS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"


def tags(text, factor, tagger=None):
    return " ".join(row["PLC".index(factor)] for row in (tagger or Tagger()).tag(text.split()))


def treebank(*sentences):
    rows = (
        f"{number}\t{word}\t_\t{tag}\t_\t_\t_\t_\t_\t_\n"
        for sentence in sentences
        for number, (word, tag) in enumerate((x.split("/") for x in sentence.split()), 1)
    )
    return "".join(rows)


@pytest.fixture(scope="module")
def model():
    return train_pos([Tagger().tag_corpus(flmopt.make_corpus(SENTENCES[:60]))])


@pytest.mark.parametrize(
    ("text", "factor", "expected"),
    [
        ("मैंने नया phone खरीदा है ।", "P", "PRON ADJ NOUN VERB AUX PUNCT"),
        ("वह चला गया", "P", "PRON VERB AUX"),
        ("वह घर गया", "P", "PRON NOUN VERB"),
        ("इसे download करें", "P", "PRON NOUN VERB"),
        ("you can download it", "P", "PRON AUX VERB PRON"),
        ("यह बहुत glitchy है", "P", "PRON ADV ADJ AUX"),
        ("mujhe naya phone khareedna hai", "P", "PRON ADJ NOUN VERB AUX"),
        ("10 ₹ <url> ,", "P", "NUM SYM X PUNCT"),
        ("मेरा laptop 10 <url> ?", "L", "Hnd Eng unk unk unk"),
        ("main to ghar me hoon", "L", "Hnd Hnd Hnd Hnd Hnd"),
        ("send the main file to me", "L", "Eng Eng Eng Eng Eng Eng"),
        ("अपने main keyword को", "L", "Hnd Eng Eng Hnd"),
        ("kal New York me barish 你好", "L", "Hnd Eng Eng Hnd Hnd unk"),
        ("chamchamahat", "L", "Hnd"),
        ("unfrobnicatedly", "L", "Eng"),
        ("मेरा Laptop Google से SEO 10", "C", "No Yes No No No unk"),
        ("वह Zentrix से rjd", "C", "No No No No"),
    ],
)
def test_known_tags(text, factor, expected):
    assert tags(text, factor) == expected


def test_spellings_of_a_word_share_a_sound():
    hindi = lexicon_of("hi")
    assert hindi.romaniser.to_latin("करना\nसमझ\nनहीं") == "karna\nsamajh\nnahi"
    assert set(map(hindi.native_word, ("zaroorat", "jarurat", "jrurt"))) == {"जरूरत"}
    assert hindi.native_word("aapko") == hindi.native_word("apko") == "आपको"


def test_every_built_in_class_leads_to_a_universal_tag():
    for code in ("hi", "en"):
        known = lexicon_of(code)
        for kind in {*known.classes.values(), *known.endings.values()}:
            assert {*known.rules.get(kind, {"": kind}).values()} <= {*UPOS.split()}


@pytest.mark.parametrize("kind", ["rules", "lists", "strict", "trained"])
def test_later_words_of_raw_text_change_no_earlier_tag(kind, model, cli, write, tmp_path):
    model.save(tmp_path / "pos.json")
    Tagger.fit(SENTENCES[:30]).write_lists(tmp_path / "lists")
    options = {
        "rules": [],
        "lists": ["--lists", tmp_path / "lists"],
        "strict": ["--lists", tmp_path / "lists", "--strict"],
        "trained": ["--pos-model", tmp_path / "pos.json"],
    }[kind]
    draw = random.Random(0)
    starts = [["और", *draw.choices(WORDS, k=draw.randrange(9))] for _ in range(200)]
    starts = [[word for word in start if word != "?"][draw.random() < 0.5 :] for start in starts]
    results = []
    for _ in range(2):
        lines = (" ".join([*start, *draw.choices(WORDS, k=4), "है"]) for start in starts)
        cli("tag", write("\n".join(lines)), "-o", tmp_path / "out", "--keep-lines", *options)
        rows = (tmp_path / "out").read_text("utf-8").splitlines()
        results.append([row.split()[: len(x)] for row, x in zip(rows, starts, strict=True)])
    assert results[0] == results[1]


@pytest.mark.parametrize("trained", [False, True])
@pytest.mark.parametrize("kind", ["rules", "lists", "strict", "other pair"])
def test_steps_give_the_tags_of_the_whole_sentence(kind, trained, model):
    pos_model = model if trained else None
    if kind == "rules":
        tagger = Tagger(pos_model=pos_model)
    elif kind == "other pair":
        tagger = Tagger(pos_model=pos_model, languages="es,en")
    else:
        tagger = Tagger.fit(SENTENCES[:30], pos_model=pos_model, strict=kind == "strict")
    draw = random.Random(1)
    for _ in range(150):
        sentence = draw.choices([*WORDS, *["la", "casa", "no"] * 40], k=draw.randrange(12))
        state, stepped = tagger.start(), []
        for word in sentence:
            tagger.step(state, draw.choice(WORDS))  # a rival hypothesis leaves no trace
            assert len({tagger.step(state, word), tagger.step(state, word)}) == 1
            word_tags, state = tagger.step(state, word)
            stepped.append(word_tags)
        assert stepped == tagger.tag(sentence)


def test_folded_training_words_keep_their_tags():
    tagger = Tagger.fit(SENTENCES)
    for sentence in SENTENCES:
        assert tagger.tag([word.lower() for word in sentence]) == tagger.tag(sentence)


def test_names_are_learnt_from_most_uses():
    training = ["Zentrix से Frob", "वह Zentrix है", "यह frob है", "यह frob था", "woh Tanvir hai"]
    tagger = Tagger.fit(line.split() for line in training)
    assert tagger.lists.switching == {"frob"}
    assert tags("वह zentrix Frob", "C", tagger) == "No No Yes"
    assert tags("woh zentrix tanvir", "P", tagger) == "PRON PROPN PROPN"


def test_strict_rule():
    tagger = Tagger.fit([["मेरा", "laptop"]], strict=True)
    assert tags("मेरा laptop phone घर zxqvj झ्क्ष्ठ", "L", tagger) == "Hnd Eng Eng Hnd unk unk"
    assert tags("मेरा laptop phone घर", "C", tagger) == "No Yes unk unk"


def test_stored_tagger_gives_the_same_tags(model):
    tagger = Tagger.fit(SENTENCES[:50], pos_model=model, strict=True)
    stored = Tagger.from_json(json.loads(json.dumps(tagger.to_json())))
    assert list(map(stored.tag, SENTENCES[40:90])) == list(map(tagger.tag, SENTENCES[40:90]))


def test_damaged_tagger_is_refused_or_works():
    def damaged(data):
        for key in list(data)[:8]:
            for value in (None, 2, "x y", [[]], {"a": None}, float("nan")):
                yield data | {key: value}
            if isinstance(data[key], dict):
                yield from (data | {key: part} for part in damaged(data[key]))

    small = PosModel(["A", "B"], {"bias": {"A": 1.0}})
    refused = 0
    for data in damaged(Tagger.fit([["मेरा", "laptop"]], pos_model=small).to_json()):
        try:
            assert len(Tagger.from_json(data).tag(["मेरा", "laptop"])) == 2
        except flmopt.ModelError:
            refused += 1
    assert refused > 80


def test_corpus_keeps_its_own_factors():
    corpus = flmopt.make_corpus(["W-मेरा:P-a W-Laptop:P-b", ""])
    assert list(Tagger().tag_corpus(corpus, str.lower)) == [
        [
            {"W": "मेरा", "P": "a", "L": "Hnd", "C": "No"},
            {"W": "laptop", "P": "b", "L": "Eng", "C": "Yes"},
        ],
        [],
    ]


def test_lists_come_from_training_and_keep_edits(cli, write, tmp_path):
    folder, out = tmp_path / "lists", tmp_path / "out.txt"
    cli("tag", write("मेरा laptop और phone"), "-o", out, "--lists", folder)
    assert (folder / "switching.txt").read_text("utf-8") == "laptop\nphone\n"
    write("\ufeffphone \r\n\r\n", "lists/switching.txt")
    write(unicodedata.normalize("NFD", "Laptop\nCafé\n"), "lists/non-switching.txt")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    cli("tag", write("laptop phone café screen"), "-o", out, "--lists", folder)
    assert list(flmopt.read_corpus(out).sentences("C")) == [["No", "Yes", "No", "Yes"]]
    with pytest.raises(flmopt.CorpusError, match="never overwritten"):
        Tagger.fit([["screen"]]).write_lists(folder)
    assert "also an input" in cli(
        "tag", out, "-o", folder / "names.txt", "--lists", folder, fails=True
    )
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("switching.txt", "a\n", "non-switching.txt: is missing"),
        ("native.txt", "a\nb c\n", "native.txt:2: more than one word"),
        ("languages.json", "{", "not a language pair"),
        ("languages.json", '{"version": 9}', "newer flmopt"),
        ("languages.json", '{"version": 1, "native": {"label": "A", "code": "zz"}}', "one of ar"),
        (
            "languages.json",
            '{"version": 1, "native": {"label": "A"}, "foreign": {"label": "B"}}',
            "no words of A",
        ),
    ],
)
def test_faulty_lists(name, content, message, cli, write, tmp_path):
    write(content, name)
    out = tmp_path / "out"
    assert message in cli("tag", write("घर"), "-o", out, "--lists", tmp_path, fails=True)
    assert not out.exists()


def test_another_language_pair(write, tmp_path):
    pair = {"native": {"label": "Tur"}, "foreign": {"label": "Deu", "capitals": False}}
    write(json.dumps({"version": 1, **pair}), "languages.json")
    write("ben\nçok\ngeliyorum\ngidiyorum\nda\n", "native.txt")
    write("ich\nSchule\nPrüfung\nprüfen\nÜbungen\nWohnungen\nda\n", "foreign.txt")
    Tagger.fit([["ben", "Schule"]], lists=tmp_path).write_lists(tmp_path)
    tagger = Tagger.read(tmp_path)
    assert tags("ben da biliyorum Prüfungen ich da", "L", tagger) == "Tur Tur Tur Deu Deu Deu"
    assert tags("ben Schule Prüfung", "C", tagger) == "No Yes Yes"
    assert tagger.without_pos() == ["Tur", "Deu"]


def test_pretokenized_keeps_lines_and_tokens(cli, write, tmp_path):
    cli("tag", write("घर। है 10:30 ,\n\nA b\n"), "-o", tmp_path / "out", "--pretokenized")
    lines = (tmp_path / "out").read_text("utf-8").splitlines()
    assert [len(line.split()) for line in lines] == [4, 0, 2]
    assert list(flmopt.read_corpus(tmp_path / "out").sentences()) == [
        ["घर।", "है", "10:30", ","],
        ["A", "b"],
    ]


def test_text_without_words_writes_nothing(cli, write, tmp_path):
    options = ["-o", tmp_path / "out", "--lists", tmp_path / "lists"]
    assert "no words" in cli("tag", write("\n?!\n"), *options, fails=True)
    assert [path.name for path in tmp_path.iterdir()] == ["file.txt"]


def test_trained_tagger_learns_from_left_context(cli, write, tmp_path):
    bank = write(treebank(*["ka/A zu/B", "mo/C zu/D"] * 10), "bank.conllu")
    cli("tagger", bank, "-o", tmp_path / "pos.json")
    tagger = Tagger(pos_model=tmp_path / "pos.json")
    assert [tags(text, "P", tagger) for text in ("ka zu", "mo zu")] == ["A B", "C D"]
    assert "no factor 'P'" in cli("tagger", write("ka zu"), "-o", tmp_path / "x", fails=True)
    options = ["-o", tmp_path / "x", "--pos-model", bank]
    assert "not a POS model" in cli("tag", write("ka zu"), *options, fails=True)


def test_accuracy_on_hindi_pud(data):
    corpus = flmopt.read_corpus(data / "ud-hindi-pud/hi_pud-ud-test.conllu")
    sentences = list(corpus)

    def accuracy(tagger, part):
        pairs = (zip(tagger.tag([t["W"] for t in x]), x, strict=True) for x in part)
        right = [tags[0] == token["P"] for pair in pairs for tags, token in pair]
        return sum(right) / len(right)

    assert accuracy(Tagger(), sentences[200:]) > 0.8
    model = train_pos([flmopt.make_corpus(sentences[:200])])
    trained = accuracy(Tagger(pos_model=model), sentences[900:])
    assert trained > accuracy(Tagger(), sentences[900:]) + 0.01


def test_accuracy_on_hinglid(data):
    tagger, right = Tagger(), []
    tweets = (data / "hinglid/validation.txt").read_text("utf-8").strip().split("\n\n")
    for tweet in tweets[len(tweets) // 10 :]:
        words, labels = tweet.split()[::2], tweet.split()[1::2]
        for (_, language, _), label in zip(tagger.tag(words), labels, strict=True):
            right.append(language == {"HI": "Hnd", "EN": "Eng"}[label])
    assert sum(right) / len(right) > 0.9


def test_a_pos_model_brings_its_languages(caplog):
    words = [{"W": "Schule", "P": "NOUN"}, {"W": "gidiyorum", "P": "VERB"}]
    model = flmopt.train_pos([words] * 20, languages="tr,de")
    tagger = Tagger(pos_model=model)
    assert {language.code for language in tagger.languages} == {"tr", "de"}
    assert [tags[0] for tags in tagger.tag("Schule gidiyorum")] == ["NOUN", "VERB"]
    Tagger(pos_model=model, languages="hi,en")
    assert "tags no word" in caplog.text
    english = flmopt.train_pos([words] * 20, languages="en")
    assert Tagger(pos_model=english).languages == Tagger().languages
