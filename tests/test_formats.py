"""Each format of corpus, and telling one from another. tests/cases has model-written samples."""

import json
import random
from pathlib import Path

import pytest

import flmopt
from flmopt import CorpusError, read_corpus

CASES = Path(__file__).parent / "cases"
WORDS = [a + b for a in "bdgklmnprst" for b in ("ala", "eri", "omo", "uku", "ipa", "ando", "esh")]


def said(path, factor="W", **options):
    return [" ".join(values) for values in read_corpus(path, **options).sentences(factor)]


def prose(count, seed=0):
    generator = random.Random(seed)
    return [" ".join(generator.choices(WORDS, k=generator.randint(3, 9))) for _ in range(count)]


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("kaldi-text-as-corpus/text", ["haan theek hai", "mera laptop slow hai", "haan theek hai"]),
        ("json-array/posts.json", ["mera laptop kharab hai", "kal meeting hai"]),
        ("json-array/null.jsonl", ["kal meeting hai"]),
        ("json-array/tokens.jsonl", ["kal meeting hai"]),
        ("subtitles-and-chats/a.srt", ["yaar aaj ki meeting cancel ho gayi hai", "boss busy hai"]),
        ("subtitles-and-chats/a.vtt", ["yaar aaj meeting"]),
        ("subtitles-and-chats/whatsapp.txt", ["kal office aa rahe ho"]),
        ("subtitles-and-chats/a.cha", ["ayer fui al mall"]),
        ("noise-tags/text.txt", ["haan woh meeting kal hai <unk>"]),
    ],
)
def test_only_the_speech_is_cleaned_whatever_the_name(cli, write, name, lines):
    for path in (CASES / name, write((CASES / name).read_bytes())):
        assert cli("clean", path).splitlines() == lines


@pytest.mark.parametrize(
    ("name", "words", "languages"),
    [
        ("token-columns/lince.conll", "hoy no work", "lang2 lang2 lang1"),
        ("inline-tags/slash.txt", "mera laptop kharab hai", "HI EN HI HI"),
        ("inline-tags/backslash.txt", "kal meeting hai", "hi en hi"),
        ("inline-tags/underscores.txt", "hoy no work .", "sp sp en <NULL>"),
        ("inline-tags/bars.txt", "mera laptop hai", "hi en hi"),
        ("conllu-language-column/bare.conllu", "kal meeting hai", "hi en hi"),
        ("conllu-language-column/lango.conllu", "salam merci", "ar_dz fr"),
    ],
)
def test_tags_are_factors(name, words, languages):
    assert (said(CASES / name)[0], said(CASES / name, "L")[0]) == (words, languages)


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("token-columns/train.txt", "same-as-factored.txt"),
        ("kaldi-text-as-corpus/train.text", "train.txt"),
        ("kaldi-text-as-corpus/dev.text", "dev.txt"),
        ("jsonl-as-plain-text/train.jsonl", "train.txt"),
        ("jsonl-as-plain-text/dev.jsonl", "dev.txt"),
    ],
)
def test_a_format_gives_the_corpus_of_its_twin(name, twin):
    assert read_corpus(CASES / name).digest == read_corpus((CASES / name).with_name(twin)).digest


def test_a_model_of_json_lines_has_the_perplexity_of_their_text(cli, tmp_path):
    case = CASES / "jsonl-as-plain-text"
    cli("train", case / "bigram.flm", case / "train.jsonl", "-o", tmp_path / "m.npz")
    assert "ppl= 4.611751" in cli("ppl", tmp_path / "m.npz", case / "dev.jsonl")


@pytest.mark.parametrize(
    "line",
    [
        "{n} {text}",
        "{n}. {text}",
        "{n}) {text}",
        "{n}th {text}",
        "{n}-year-old {text}",
        "19{n:02} {text}",
        "2024-01-{n:02} {text}",
        "12/03/{n:02} {text}",
        "10:{n:02} {text}",
        "12/03/24 10:{n:02} {text}",
        "https://example.com/{n}/en {text}",
        "https://example.com/{n}/en",
        "{text} and/or he/she km/h",
        "{text} ({n})",
        "{text} (19{n:02})",
        "[{n}] {text}",
        '"{text}", {text}',
        "text, {text}",
        "w{n} w{n} w3",
        "@user{n} {text}",
        "# {text}",
        "*{text}*",
        "\t{text}\t",
        "{word}\t{text}",
        "{word} {word}",
        "{word}",
    ],
)
@pytest.mark.parametrize("count", [1, 3, 60])
def test_plain_text_is_never_taken_for_a_structure(write, line, count):
    texts = enumerate(prose(count), 1)
    lines = [line.format(n=n, text=text, word=text.split()[0]) for n, text in texts]
    assert said(write("\n".join(lines))) == [" ".join(line.split()) for line in lines]


@pytest.mark.parametrize(
    ("line", "sign"),
    [
        ("rec1 A {n}.25 0.30 {word}", "times on each line"),
        ("{text}\tpositive", "columns between tabs"),
        ("{text}\t{text}", "columns between tabs"),
        ("spk_1 {text}", "an id before most lines"),
        ("{word}__en {word}__en {word} {word}", "joined to some of its words"),
        ("u_{n} {word}/en {word}/hi", "both ids and tags"),
        ("{word}\n{word}\n{word}\n{word}\n", "a token on each line"),
        ("0:00:{n:02}.000,0:00:59.000\n{text}\n", "the times of subtitles"),
        ("{word},en", "a token and its tags"),
        ('<?xml version="1.0"?>', "XML"),
    ],
)
def test_an_unclear_structure_stops_and_names_the_option(write, line, sign):
    texts = enumerate(prose(50), 1)
    path = write("\n".join(line.format(n=n, text=x, word=x.split()[0]) for n, x in texts))
    with pytest.raises(CorpusError, match=f"{sign}.*--format"):
        read_corpus(path)
    assert read_corpus(path, "plain").words == len(path.read_text().split())


@pytest.mark.parametrize("seed", range(3))
def test_tagged_text_reads_alike_in_every_notation(write, seed):
    generator = random.Random(seed)
    rows = [
        [(word, generator.choice(["en", "hi"]), generator.choice(["NOUN", "VERB"])) for word in x]
        for x in map(str.split, prose(30, seed))
    ]
    expected = flmopt.make_corpus([[dict(zip("WLP", t, strict=True)) for t in x] for x in rows])
    notations = [("\t", "\n", "\n\n"), (" ", "\n", "\n\n")]
    notations += [(mark, " ", "\n") for mark in ("/", "\\", "__", "|", "_")]
    for inside, between, end in notations:
        text = end.join(between.join(map(inside.join, row)) for row in rows)
        assert read_corpus(write(text)).digest == expected.digest, inside


def test_rows_as_shared_tasks_have_them(write):
    rows = "meta\t7\tpositive\n#tag\tEng\n#\tO\n\tO\nyaar\tHin\nodd\n\n# a comment\nok\tEng\n"
    path = write(rows, "a.conll")
    assert said(path) == ["#tag # yaar odd", "ok"]
    assert said(path, "L") == ["Eng O Hin <NULL>", "Eng"]


def test_the_word_need_not_be_the_first_column(write):
    for row in ("{n}\t{word}\ten\n", "en\t{word}\n"):
        rows = [row.format(n=n, word=word) for n, word in enumerate(WORDS)]
        path = write("".join([*rows[:2], "\n", *rows[2:]]))
        assert (said(path)[0], said(path, "L")[0]) == (" ".join(WORDS[:2]), "en en")


def test_columns_are_named_by_the_user(write):
    path = write("1\tx\thoy\tA\n2\ty\twork\tB\n")
    assert list(read_corpus(path, columns="_,_,W,K")) == [
        [{"W": "hoy", "K": "A"}, {"W": "work", "K": "B"}]
    ]
    assert said(write("hoy/A work/B", "inline"), "K", columns="W,K") == ["A B"]
    for columns, message in [("L,P", "W for the word"), ("W,A,B,C,D", "has 4 columns")]:
        with pytest.raises(CorpusError, match=message):
            read_corpus(path, columns=columns)


def test_rows_without_blank_lines_are_refused(write):
    with pytest.raises(CorpusError, match="Leave a blank line after each sentence"):
        read_corpus(write("".join(f"{word}\ten\n" for word in WORDS * 4)))


def test_ids_make_documents_only_on_request(write):
    ids = [
        "19-198-0000",
        "19-198-0001",
        "19-227-0000",
        "sw2-A_000098-001156",
        "sw2-A_001980-002131",
    ]
    path = write("".join(f"{key} some words\n" for key in ids))
    assert read_corpus(path).documents is None
    assert read_corpus(path, documents="ids").documents.tolist() == [0, 0, 1, 2, 2]
    row = "# sent_id = {}\n1\ta\t_\t_\t_\t_\t0\troot\t_\t_\n\n"
    tree = write("".join(map(row.format, ["C15-01", "C15-02", "C16-01"])))
    assert read_corpus(tree, documents="ids").documents.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    "content",
    [
        [{"text": "a b"}, None, {"text": None}, {"text": "c"}],
        {"version": 1, "data": [{"Sentence": "a b"}, {"Sentence": "c"}]},
        ["a b", "c"],
        [["a", "b"], ["c"]],
        [{"tokens": ["a", "b"]}, {"tokens": ["c"]}],
    ],
)
@pytest.mark.parametrize("indent", [None, 1])
def test_shapes_of_json(write, content, indent):
    assert said(write(json.dumps(content, indent=indent))) == ["a b", "c"]


def test_a_field_inside_another(write):
    path = write('{"translation": {"en": "hello", "hi": "namaste"}}')
    assert said(path, column="translation.hi") == ["namaste"]


@pytest.mark.parametrize("header", ["Post,\nid,text", "n,said\nid,text", "id,text\nnumber,said"])
def test_a_header_of_two_rows(write, header):
    path = write(f"{header}\n1,kal meeting hai\n2,boss busy hai\n", "a.csv")
    assert said(path) == said(path, column="text") == ["kal meeting hai", "boss busy hai"]


def test_a_first_row_of_data_is_no_header(write):
    path = write("kind,body\ntext,hello\nimage,a red car\ntext,see you\n", "a.csv")
    assert said(path, column="body") == ["hello", "a red car", "see you"]
    path = write("semma trailer;Positive\nmokka padam;Negative\nvera level;Positive\n", "a.csv")
    assert said(path) == ["semma trailer", "mokka padam", "vera level"]


def test_subtitles_lose_all_that_is_not_spoken(write):
    cues = (
        "WEBVTT\n\nNOTE by\na translator\n\nfirst cue\n00:01.000 --> 00:02.000\n"
        "[Ana] <v Ana>Tom &amp; I\n\nNOTE again\n\n00:02.000 --> 00:03.000\n- Yes?\n- No.\n\n"
        "00:03.000 --> 00:04.000\n42\n\n00:04.000 --> 00:05.000\n♪ [door] ♪\n"
    )
    assert said(write(cues)) == ["Tom & I", "Yes?", "No.", "42"]


def test_rolling_captions_are_read_once(write):
    cues = [" \nwe<00:00:01.400><c> go</c>", "we go\n ", "we go\nhome<00:00:02.400><c> now</c>"]
    text = "".join(f"\n00:00:0{n}.000 --> 00:00:09.000\n{cue}\n" for n, cue in enumerate(cues))
    assert said(write("WEBVTT\n" + text)) == ["we go", "home now"]


def test_subtitles_agree_with_pysubs2(write):
    pysubs2 = pytest.importorskip("pysubs2")
    subtitles = pysubs2.SSAFile()
    for n, line in enumerate(prose(40)):
        text = "{\\i1}" + line.replace(" ", "{\\i0}\\N", 1)
        subtitles.append(pysubs2.SSAEvent(start=n * 900, end=n * 900 + 800, text=text))
    for format in ("srt", "vtt"):
        assert said(write(subtitles.to_string(format))) == prose(40)


def test_chat_has_the_words_that_pylangacq_calls_audible(write):
    turns = [
        "<yo fui> [/] ayer &-um fui (.) al mall@s:eng . \x15124_3849\x15",
        "+< (be)cause I'm gonna [: going to] 0be &+th there +...",
        "[- spa] sí [=! ríe]\n\tclaro ?",
    ]
    text = "@UTF8\n@Begin\n" + "".join(f"*AAA:\t{x}\n%com:\tno\n\tword\n" for x in turns) + "@End\n"
    ours = said(write(text))
    assert ours == ["yo fui ayer um fui al mall", "cause I'm gonna th there", "sí claro"]
    theirs = pytest.importorskip("pylangacq").CHAT.from_strs([text], strict=False).utterances()
    assert ours == [x.audible.rsplit(" ", 1)[0] for x in theirs if x.audible]


@pytest.mark.parametrize(
    "stamp", ["12/03/24, 9:15\u202fpm - ", "[12.03.24, 21:15:07] ", "2024/03/12 9:15 p. m. - "]
)
def test_whatsapp_keeps_only_the_messages(write, stamp):
    lines = [
        'Ana created group "Plans: May"',
        "Ana: see: this\nand this",
        "+1 555 0100: \u200eimage omitted",
        "Bo: IMG-1.jpg (file attached)",
        "Bo: fine <This message was edited>",
    ]
    path = write("".join(f"{stamp}{line}\n" for line in lines))
    assert said(path) == ["see: this", "and this", "fine"]


def test_noise_marks_are_no_words_but_other_brackets_are(write):
    path = write("a [noise] <v-noise> ++UM++ <unk> [CITY] noise\n[LAUGHTER]\n")
    assert said(path) == ["a <unk> [CITY] noise"]
    assert read_corpus(path, keep_noise=True).words == 8
    assert said(write("a\ten\n<laugh>\ten\nb\thi\n"), "L") == ["en hi"]
    assert flmopt.Cleaning().tokens("呃[UNK]ok[laughs], [the] end") == [
        *("呃", "<unk>", "ok", "the", "end")
    ]


@pytest.mark.parametrize("name", ["words.txt", "sphinx.dic"])
def test_a_recognisers_own_symbols_stay_out_of_the_model(cli, tmp_path, name):
    case, model, arpa = CASES / "vocab-from-recogniser", tmp_path / "m.npz", tmp_path / "m.arpa"
    cli("train", case / "m.flm", case / "train.txt", "--vocab", case / name, "-o", model)
    cli("export", model, "--arpa", arpa)
    symbols = set(arpa.read_text().split())
    assert {"mera", "phone"} <= symbols
    assert not {"<eps>", "#0", "phone(2)"} & symbols


@pytest.mark.parametrize(
    ("case", "arguments", "length"),
    [
        ("jsonl-as-plain-text", "ref.jsonl hyp.jsonl", 6),
        ("wer-ids-unnoticed", "ref.text hyp.text", 7),
        ("wer-ids-unnoticed", "ref.trn hyp.match", 5),
        ("wer-ids-unnoticed", "ref.trn hyp.match --format trn", 5),
        ("noise-tags", "ref.text hyp.text --format kaldi --noise [noise]", 2),
    ],
)
def test_ids_and_fields_are_no_errors(cli, monkeypatch, case, arguments, length):
    monkeypatch.chdir(CASES / case)
    summary = json.loads(cli("wer", *arguments.split(), "--json"))
    assert (summary["error_rate"], summary["reference_length"]) == (0, length)


@pytest.mark.parametrize(
    ("reference", "hypothesis"),
    [
        ("k7Qa a b\nzPwd c\n", "zPwd x\nk7Qa a b\n"),
        ("1 a b\n2 c\n", "2 x\n1 a b\n"),
        ("u_1 a b\nu_2 c\n", "x (u_2)\na b (u_1)\n"),
        ("u_1 a b\nu_2 c\n", '{"id": "u_2", "text": "x"}\n{"id": "u_1", "text": "a b"}'),
        ("a b\nc\n", '{"text": "a b", "pred_text": "a b"}\n{"text": "c", "pred_text": "x"}'),
    ],
)
def test_transcripts_are_paired_across_formats(write, reference, hypothesis):
    pairs = flmopt.read_paired(write(reference, "ref"), write(hypothesis, "hyp"))
    assert [list(side.values()) for side in pairs] == [[["a", "b"], ["c"]], [["a", "b"], ["x"]]]


def test_ids_in_one_transcript_alone_are_refused(write):
    with pytest.raises(CorpusError, match="ref: has utterance ids"):
        flmopt.read_paired(write("u_1 a b\nu_2 c\n", "ref"), write("a b\nc\n", "hyp"))
