"""Any pair of languages. The sample sentences are model-written."""

import json
import pickle
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest
from stepping import walk

import flmopt
from flmopt.corpus import fetch
from flmopt.corpus.clean import Cleaning
from flmopt.corpus.tokens import scan
from flmopt.crawl.sites import _is_mixed
from flmopt.factors import tag_file
from flmopt.factors.tagger import Tagger, train_pos
from flmopt.languages import frequencies
from flmopt.languages.detect import detect
from flmopt.languages.language import Language, built_in
from flmopt.model.frontend import Frontend

STORED = Path(__file__).parent / "stored/languages"
SPANISH = "ayer fui a la tienda con mi hermana y no había nada but I think that it is okay"
TURKISH = "yarın sınav var ama ben çok yorgunum ve bu ders için ich habe keine Zeit und das ist gut"
SWAHILI = "mimi ninapenda kusoma vitabu lakini sina muda wa kutosha kwa sababu kazi ni nyingi sana"
TEXTS = {
    "es,en": SPANISH,
    "tr,de": TURKISH,
    "zh,en": "我们明天开meeting讨论这个plan",
    "ja,en": "明日はmeetingがあります",
    "ar,en": "أنا ذاهب إلى meeting في المكتب مع المدير",
    "ur,en": "میں office جا رہا ہوں اور وہ گھر میں ہے",
    "mr,en": "मी आज office ला जाणार आहे आणि तो पण येणार नाही",
    "hi,en": "mujhe kal office jana hai aur meeting bhi nahi hui",
    "ta,en": "intha padam romba nalla irukku da but the songs are enna boring",
    "ml,en": "ee padam kollam njan innale kandu ithu oru nalla story aanu",
    "te,en": "nenu ee cinema chusanu chala bagundi kani songs lo emi ledu",
    "bn,en": "ami kal office jabo na kintu amar ekta meeting ache",
}


def labels(tagger, text, place=1):
    return " ".join(tags[place] for tags in tagger.tag(scan(text)))


@pytest.mark.parametrize(("codes", "text"), TEXTS.items())
def test_the_languages_are_found(codes, text):
    assert ",".join(language.code for language in detect(Counter(scan(text)))) == codes


@pytest.mark.parametrize(
    ("codes", "text", "expected"),
    [
        ("es,en", "tambien quiero ir pero I can't nooooo", "Spa Spa Spa Spa Eng Eng Eng"),
        ("es,en", "yo no sé and there is no time 10", "Spa Spa Spa Eng Eng Eng Eng Eng unk"),
        ("tr,de,en", "yarın Prüfung var with everyone", "Tur Deu Tur Eng Eng"),
        ("zh,en", "开meeting吗 привет", "Zho Eng Zho unk"),
        ("ru,uk,en", "что це meeting", "Rus Ukr Eng"),
        ("ta,en", "padathula climax paakkalaam படம்", "Tam Eng Tam Tam"),
        ("te,en", "chusinappudu climax nachindi", "Tel Eng Tel"),
        ("ml,en", "padathinte climax kandirunno", "Mal Eng Mal"),
        ("bn,en", "cinemar climax dekhechilam", "Ben Eng Ben"),
        ("ur,en", "mujhy climax pasand aya", "Urd Eng Urd Urd"),
    ],
)
def test_each_word_gets_its_language(codes, text, expected):
    assert labels(Tagger(languages=codes), text) == expected


def test_any_pair_has_switches_and_no_invented_pos():
    tagger = Tagger(languages="es,en")
    assert labels(tagger, "vi a Pedro en el meeting de Google", 2) == "No No No No No Yes No No"
    assert labels(tagger, "vi a Pedro en el meeting", 0) == "X X X X X NOUN"


def test_an_unknown_language_gets_a_message_and_its_own_label(cli, write, tmp_path, caplog):
    text, out = write(f"{SWAHILI} and this is the problem\n" * 3), tmp_path / "out"
    cli("tag", text, "-o", out, "--lists", tmp_path / "lists")
    assert "fits no known pair" in caplog.text
    first = out.read_text("utf-8")
    assert next(flmopt.read_corpus(out).sentences("L")) == ["Und"] * 15 + ["Eng"] * 5
    cli("tag", text, "-o", out, "--lists", tmp_path / "lists")
    assert out.read_text("utf-8") == first


SWAHILI_FILE = """\ufeffname = "Swahili"\r
label = "Swa"\r
abbreviations = "bw"
words = "na ya wa kwa ni za katika la kuwa sana mimi lakini kazi kusoma sina muda ninapenda"
[lookalikes]
"ŋ" = "ng'"
[tags]
PRON = "mimi"
"""


def test_a_user_adds_a_language_with_data_alone(cli, write, tmp_path):
    language, out = write(SWAHILI_FILE, "sw.toml"), tmp_path / "run"
    draw, words = random.Random(0), [*SWAHILI.split(), "the", "meeting", "is", "today"]
    text = write("\n".join(" ".join(draw.choices(words, k=6)) for _ in range(120)))
    options = ["--space=srilm", "--generations=0", "--population=4"]
    cli("run", text, "--languages", f"{language},en", "-o", out, *options)
    language.unlink()  # the model and the lists hold all of it
    frontend = flmopt.load(out / "model.npz").frontend
    assert frontend.cleaning.sentences("Bw. Juma ana ŋombe") == [["Bw", "Juma", "ana", "ng'ombe"]]
    assert Tagger.read(out / "lists").tag(["mimi", "ninasoma", "today"]) == [
        ("PRON", "Swa", "No"),
        ("X", "Swa", "No"),
        ("NOUN", "Eng", "Yes"),
    ]
    assert pickle.loads(pickle.dumps(frontend.cleaning)) == frontend.cleaning


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("label = ", "not a language"),
        ('name = "A"', "no label"),
        ('label = "A"', "no words of A"),
        ('label = "A"\nword = "a"', "no field 'word'"),
        ('label = "A"\nwords = ["a"]', "words is of the wrong type"),
        ('label = "A"\nscripts = ["Elvish"]', "a script"),
        ('label = "A"\nwords = "a"\nrepairs = {"(" = ""}', "a pattern"),
        ('label = "A"\nwords = "a"\nrepairs = {"a" = "\\\\2"}', "a pattern"),
        ('label = "A"\nwordfreq = "zz"', "one of ar"),
        ('label = "Eng"\nwords = "a"', "label of its own"),
        ('version = 9\nlabel = "A"', "newer flmopt"),
    ],
)
def test_a_faulty_language_is_refused(content, message, cli, write):
    named = f"{write(content, 'a.toml')},en"
    assert message in cli("clean", write("a b"), "--languages", named, fails=True)


def test_languages_are_named_in_several_ways(cli, write, tmp_path):
    assert (
        Cleaning(languages="Spanish, ENG").languages == Cleaning(languages=["es", "en"]).languages
    )
    assert "No built-in language 'xx'" in cli("clean", write("a"), "--languages=xx", fails=True)
    options = [write(SPANISH), "-o", tmp_path / "out", "--lists", tmp_path / "lists"]
    cli("tag", *options)
    assert "are for Spanish (Spa) and" in cli("tag", *options, "--languages=tr,de", fails=True)


def test_every_built_in_language_is_valid():
    for language in built_in().values():
        assert Language.from_json(language.checked().to_json()) is language
        assert language.treebank in ("", *fetch.public_corpora())
    assert len({language.label for language in built_in().values()}) == len(built_in())


def test_frequencies_are_those_of_wordfreq():
    import wordfreq

    ours = {word: share for share, words in frequencies.bands("vi") for word in words}
    assert ours == wordfreq.get_frequency_dict("vi", "small")


def treebank(*sentences):
    tokens = ([dict(zip("WP", x.split("/"), strict=True)) for x in s.split()] for s in sentences)
    return flmopt.make_corpus(list(tokens) * 5)


@pytest.fixture(scope="module")
def spanish_model():
    return train_pos(
        [treebank("la/DET tienda/NOUN no/ADV abre/VERB", "fui/VERB a/ADP la/DET")], "es"
    )


def test_a_pos_model_tags_only_its_languages(spanish_model):
    tagger = Tagger(pos_model=spanish_model, languages="es,tr,en")
    assert labels(tagger, "fui a la tienda with yarın", 0) == "VERB ADP DET NOUN ADP X"
    assert tagger.without_pos() == ["Tur"]


@pytest.mark.parametrize(
    ("code", "sentence", "text", "expected"),
    [
        ("es", "vengo/VERB de/ADP el/DET mar/NOUN", "vengo del mar", "VERB ADP NOUN"),
        ("ar", "قرأ/VERB و/CCONJ كتاب/NOUN ه/PRON", "قرأ وكتابه", "VERB NOUN"),
    ],
)
def test_a_pos_model_knows_words_as_people_write_them(code, sentence, text, expected):
    tagger = Tagger(pos_model=train_pos([treebank(sentence)], code), languages=code)
    assert labels(tagger, text, 0) == expected


def test_a_table_gives_its_mixed_column(write):
    rows = "no tengo tiempo para la reunión de hoy,no tengo time for the meeting,I have no time\n"
    corpus = flmopt.read_documents(write(f"a,b,c\n{rows * 3}", "text.csv")).corpus
    assert next(corpus.sentences())[2] == "time"


def test_a_model_steps_through_unspaced_text(write):
    draw, words = random.Random(0), [*"我们明天开讨论这个", " meeting ", " plan ", " the "]
    text = write("\n".join("".join(draw.choices(words, k=8)) for _ in range(150)))
    model = flmopt.run(text, space="srilm", generations=0, population=4).model
    stepped, _ = walk(model, ["我们开meeting", "讨论", "</s>"])
    whole = model.score(flmopt.make_corpus(["我们开meeting 讨论"])).logprobs
    assert len(whole) == 7 and sum(stepped) == pytest.approx(whole.sum())


def test_the_crawler_keeps_sentences_of_any_two_scripts():
    texts = ["我们开meeting", "நான் school போறேன்", "明日は会議です", "the π is 3", "घर a.com"]
    assert list(map(_is_mixed, texts)) == [True, True, False, False, False]


def test_pos_comes_from_a_fetched_treebank_in_one_step(cli, write, tmp_path, monkeypatch):
    rows = "1\t我们\t_\tPRON\t_\t_\t_\t_\t_\t_\n2\t讨论\t_\tVERB\t_\t_\t_\t_\t_\t_\n\n"
    bank, asked = write(rows * 9, "zh.conllu"), []

    def fetched(name):
        asked.append(name)
        return fetch.FetchedCorpus(fetch.public_corpora()[name], [bank])

    monkeypatch.setattr(fetch, "fetch_corpus", fetched)
    cli("tag", write("我们讨论the plan"), "-o", tmp_path / "out", "--pos-model", "auto")
    tags = next(flmopt.read_corpus(tmp_path / "out").sentences("P"))
    assert (tags, asked) == (["PRON", "PRON", "VERB", "VERB", "DET", "NOUN"], ["ud-chinese-gsd"])
    assert "no treebank of Tamil" in cli("tagger", "--languages=ta", "-o", bank, fails=True)


@pytest.mark.parametrize("codes", ["es,en", "tr,de,en", "zh,ta,hi,en", "en"])
@pytest.mark.parametrize("trained", [False, True])
def test_arrays_sentences_and_steps_agree(codes, trained, spanish_model):
    draw, words = random.Random(2), [*scan(" ".join(TEXTS.values())), "10", "<url>", "a b", "Irmak"]
    sentences = [draw.choices(words, k=draw.randrange(12)) for _ in range(150)]
    tagger = Tagger.fit(
        sentences[:20], languages=codes, pos_model=spanish_model if trained else None
    )
    tagger = pickle.loads(pickle.dumps(tagger))
    corpus = tagger.tag_corpus(flmopt.make_corpus([{"W": x} for x in s] for s in sentences))
    for sentence, tokens in zip(sentences, corpus, strict=True):
        state, stepped = tagger.start(), []
        for word in sentence:
            tags, state = tagger.step(state, word)
            stepped.append(tags)
        assert stepped == tagger.tag(sentence) == [(x["P"], x["L"], x["C"]) for x in tokens]


def test_a_state_has_few_values():
    tagger, draw, states = Tagger(languages="tr,de"), random.Random(0), set()
    state = tagger.start()
    for word in draw.choices(TURKISH.split(), k=2000):
        states.add(state := tagger.step(state, word)[1])
    assert len(states) <= 8


def test_a_long_text_is_tagged_in_pieces(cli, write, tmp_path, monkeypatch):
    text, results = write(f"{SPANISH}\nque es\n" * 1250), []
    for size in (10**6, 1000):
        monkeypatch.setattr(tag_file, "BATCH", size)
        cli("tag", text, "-o", tmp_path / "out", "--lists", tmp_path / str(size))
        results.append((tmp_path / "out").read_text("utf-8"))
    assert results[0] == results[1] and results[0].count("\n") == 2500


def test_stats_tell_languages_that_share_a_script(cli, write):
    figures = json.loads(cli("stats", write(f"{SPANISH}\nque es la casa"), "--json"))
    assert (figures["languages_from"], figures["mixed_share"]) == ("tagger", 0.5)
    assert {name: x["tokens"] for name, x in figures["languages"].items()} == {"Spa": 16, "Eng": 7}


@pytest.mark.parametrize(
    "text",
    [
        "我 们 明 天 开 meeting\nمیں office جا رہا ہوں\nநான் school போறேன்",
        "我们明天开meeting。\n好的plan\nநான் schoolக்கு போறேன்",
    ],
)
def test_stats_count_every_script(text, cli, write):
    figures = json.loads(cli("stats", write(text), "--json"))
    assert (figures["languages_from"], figures["mixed_share"]) == ("script", 1)
    assert flmopt.corpus_stats(flmopt.make_corpus(text.split("\n"))) == figures


def test_the_mixed_error_rate(cli, write):
    texts = write("我们明天开meeting讨论", "ref"), write("我们今天开 meeting 讨论", "hyp")
    summary = json.loads(cli("wer", *texts, "--unit=mixed", "--by-language", "--json"))
    lengths = {name: x["reference_length"] for name, x in summary["languages"].items()}
    assert (summary["error_rate"], lengths) == (12.5, {"Zho": 7, "Eng": 1})


def test_turkish_case(cli, write):
    assert cli("clean", write("Irmak ırmak KAPI kapı")) == "ırmak ırmak kapı kapı\n"
    fold = Cleaning(languages="tr,de").fold
    words = "Ich Işık Irgendwelchem Instagram'da ISPANAKLARIMIZ İstanbul"
    assert " ".join(map(fold, words.split())) == (
        "ich ışık irgendwelchem instagram'da ıspanaklarımız istanbul"
    )
    texts = write("Irmak", "ref"), write("ırmak", "hyp")
    options = ["--ignore-case", "--languages=tr", "--json"]
    assert json.loads(cli("wer", *texts, *options))["error_rate"] == 0


def test_a_new_folder_with_a_pair_of_version_1_gets_the_new_cleaning(cli, write, tmp_path):
    pair = {"native": {"label": "Tur", "code": "tr"}, "foreign": {"label": "Deu", "code": "de"}}
    write(json.dumps({"version": 1, **pair}), "languages.json")
    for _ in ("build", "apply"):
        cli("tag", write("KAPI Ich"), "-o", tmp_path / "out", "--lists", tmp_path)
        assert list(flmopt.read_corpus(tmp_path / "out").sentences()) == [["kapı", "ich"]]


@pytest.mark.parametrize(("version", "model"), [(1, "../pos.json"), (2, "pos-2.json")])
def test_stored_lists_give_the_recorded_tokens_and_tags(version, model, cli, tmp_path, caplog):
    lists = shutil.copytree(STORED / f"lists-{version}", tmp_path / "lists")
    options = ["--lists", lists, "--pos-model", STORED / model, "-o", tmp_path / "out"]
    cli("tag", STORED / "raw.txt", *options)
    assert (tmp_path / "out").read_bytes() == (STORED / f"tagged-{version}.txt").read_bytes()


def test_a_stored_frontend_gives_the_recorded_tokens_and_tags():
    frontend = Frontend.from_json(json.loads((STORED / "frontend-2.json").read_text("utf-8")))
    raw = flmopt.make_corpus((STORED / "raw.txt").read_text("utf-8").splitlines())
    assert list(frontend.prepare(raw, False)) == list(flmopt.read_corpus(STORED / "tagged-2.txt"))


@pytest.mark.parametrize("name", ["train", "validation"])
def test_a_query_is_chosen_over_its_translation_and_its_parse(name, data):
    path = data / f"hinglish-top/{name}.tsv"
    assert flmopt.read_corpus(path).digest == flmopt.read_corpus(path, column="cs_query").digest


def test_accuracy_on_bangor(data):
    corpus = flmopt.read_corpus(data / "bangor/dev.conll.gz")
    tagger = Tagger.fit(corpus)
    found = (tags[1].lower() for words in corpus.sentences() for tags in tagger.tag(words))
    given = (label for labels in corpus.sentences("L") for label in labels)
    right = [a == b for a, b in zip(found, given, strict=True) if b in ("eng", "spa")]
    assert sum(right) / len(right) > 0.985
