import gzip
import itertools
import json
import random

import numpy as np
import pytest
from generate import random_spec, tagged_corpus

import flmopt
from flmopt.model.arpa import file as arpa_file
from flmopt.model.arpa import plain as arpa_plain
from flmopt.model.arpa import rows as arpa_rows

FOREIGN = """a preamble

\\data\\
ngram 1=5
ngram 2=3

\\1-grams:
-1.0\t<unk>\t0
-99\t<s>\t-0.5
-0.6\t</s>
-0.4\ta\t-0.2
-0.7\tb

\\2-grams:
-0.1\t<s> a
-0.3\ta b
-0.9\ta <unk>

\\end\\
"""


@pytest.fixture(scope="module")
def winner(splits):
    return flmopt.search(*splits, generations=1)


def words_of(corpus):
    return flmopt.make_corpus(corpus.sentences())


def kenlm_logprobs(path, corpus):
    model = pytest.importorskip("kenlm").Model(str(path))
    rows = (model.full_scores(" ".join(words)) for words in corpus.sentences())
    return [np.nan if oov else logprob for row in rows for logprob, _, oov in row]


def random_chain(seed):
    rng = random.Random(seed)
    options = [node for i in range(9) for node in random_spec(seed * 9 + i).nodes]
    chain = flmopt.ngram(rng.randint(2, 5))
    nodes = [
        rng.choice(options)._replace(mask=n.mask, drops=n.drops, count_parent=None, weights=())
        for n in chain.nodes
    ]
    rules = flmopt.Rules(virtual_begin=rng.random() < 0.7)
    return flmopt.Spec("W", chain.parents, tuple(n._replace(combine="max") for n in nodes), rules)


@pytest.mark.parametrize("seed", range(25))
def test_a_word_chain_is_exported_exactly(seed, splits, tmp_path):
    vocabulary = [*splits[0].columns["W"].values[::2], "new"] if seed % 5 == 0 else None
    model = flmopt.train(random_chain(seed), splits[0], vocabulary)
    flmopt.write_arpa(model, tmp_path / "m.arpa")
    expected = model.score(splits[1]).logprobs
    ours = flmopt.load(tmp_path / "m.arpa").score(splits[1]).logprobs
    np.testing.assert_allclose(ours, expected, atol=1e-5)
    np.testing.assert_allclose(kenlm_logprobs(tmp_path / "m.arpa", splits[1]), expected, atol=1e-4)


@pytest.mark.parametrize("order", [1, 2, 3, 4])
def test_a_mixture_becomes_a_normalised_model(winner, splits, tmp_path, order):
    flmopt.write_arpa(winner.model, tmp_path / "m.arpa.gz", order)
    arpa = flmopt.load(tmp_path / "m.arpa.gz")
    assert arpa.vocabulary == winner.model.vocabulary
    for words in list(splits[1].sentences())[:20]:
        assert arpa.distribution(words[:3]).sum() == pytest.approx(1, abs=1e-5)
    if order > 1:
        kneser_ney = flmopt.train(flmopt.ngram(order), splits[0])
        assert arpa.perplexity(splits[2]) < kneser_ney.perplexity(splits[2])
        theirs = kenlm_logprobs(tmp_path / "m.arpa.gz", splits[1])
        np.testing.assert_allclose(arpa.score(splits[1]).logprobs, theirs, atol=1e-4)


@pytest.mark.parametrize("seed", range(30))
def test_any_factored_model_is_normalised_or_refused(seed, tmp_path):
    spec = random_spec(seed)
    model = flmopt.train(spec, tagged_corpus(seed, 40, words=12, missing=0.1))
    if spec.child != "W" or spec.conditional:
        with pytest.raises(flmopt.ModelError, match="predicts W from earlier tokens"):
            flmopt.write_arpa(model, tmp_path / "m.arpa")
        return
    flmopt.write_arpa(model, tmp_path / "m.arpa")
    arpa = flmopt.read_arpa(tmp_path / "m.arpa", spec.rules.unk)
    for history in ("", "w1b", "w1b w1c", "never seen"):
        assert arpa.distribution(history).sum() == pytest.approx(1, abs=1e-5)


def test_export_reports_what_it_keeps_and_pocketsphinx_loads_it(cli, winner, files, tmp_path):
    import pocketsphinx

    winner.model.save(tmp_path / "m.npz")
    arguments = tmp_path / "m.npz", "--arpa", tmp_path / "m.arpa", "--text", files[3], "--json"
    report = json.loads(cli("export", *arguments))
    assert report["model_ppl"] == winner.summary["best"]["dev_ppl"]
    assert (
        report["arpa_ppl"] == json.loads(cli("ppl", tmp_path / "m.arpa", files[3], "--json"))["ppl"]
    )
    assert not report["exact"]
    assert pocketsphinx.NGramModel.readfile(str(tmp_path / "m.arpa")).size() == report["order"] > 3


def listed_grams(path):
    rows = (line.split("\t") for line in path.read_text("utf-8").splitlines())
    return {tuple(row[1].split()) for row in rows if len(row) > 1}


def test_the_default_export_beats_kneser_ney_and_keeps_most_of_the_gain(winner, splits, tmp_path):
    flmopt.write_arpa(winner.model, tmp_path / "m.arpa")
    dev = words_of(splits[1])
    kneser_ney = min(flmopt.train(flmopt.ngram(n), splits[0]).perplexity(dev) for n in range(2, 6))
    kept = flmopt.load(tmp_path / "m.arpa").perplexity(dev)
    assert kept < np.sqrt(kneser_ney * winner.model.perplexity(dev))


def test_unigrams_are_refitted_for_a_graph_that_backs_off_to_tags(write, tmp_path):
    nodes = "W1,P1 W1 wbdiscount gtmin 1\nP1 P1 wbdiscount gtmin 1\n0 0 wbdiscount gtmin 9999\n"
    spec = flmopt.read_spec(write("1\nW : 2 W(-1) P(-1) c l 3\n" + nodes, "tags.flm"))
    train, dev = (tagged_corpus(seed, 400, words=300) for seed in (1, 2))
    model = flmopt.train(spec, train)
    flmopt.write_arpa(model, tmp_path / "m.arpa")
    own, kept = (x.distribution([{}]) for x in (model, flmopt.load(tmp_path / "m.arpa")))
    words = [model.vocabulary.index(w) for s in dev.sentences() for w in s if w in model.vocabulary]
    assert np.log(kept[words]).mean() > np.log(own[words]).mean() + 0.1


@pytest.mark.parametrize("kind", ["winner", "chain"])
def test_a_file_fills_its_size_and_keeps_every_prefix_and_suffix(winner, splits, tmp_path, kind):
    model = winner.model if kind == "winner" else flmopt.train(flmopt.ngram(4), splits[0])
    flmopt.write_arpa(model, path := tmp_path / "m.arpa")
    whole, perplexities = path.stat().st_size / 1e6, []
    for size in (0.1 * whole, 0.5 * whole):
        assert not flmopt.write_arpa(model, path, max_size=size).exact
        assert 0.9 * size < path.stat().st_size / 1e6 <= size
        grams, arpa = listed_grams(path), flmopt.load(path)
        assert all({gram[1:], gram[:-1]} <= grams for gram in grams if len(gram) > 1)
        for words in list(splits[0].sentences())[:10]:
            assert arpa.distribution(words[:3]).sum() == pytest.approx(1, abs=1e-5)
        ours = arpa.score(splits[1]).logprobs
        np.testing.assert_allclose(ours, kenlm_logprobs(path, splits[1]), atol=1e-4)
        perplexities.append(arpa.perplexity(splits[0]))
    assert perplexities[1] < perplexities[0]
    assert flmopt.write_arpa(model, path, max_size=2 * whole).exact == (kind == "chain")


@pytest.mark.parametrize("size", ["0", "-1", "nan", "0.0001"])
def test_a_size_that_the_words_exceed_is_refused(cli, winner, tmp_path, size):
    winner.model.save(tmp_path / "m.npz")
    arguments = tmp_path / "m.npz", "--arpa", tmp_path / "m.arpa", f"--max-size={size}"
    assert "The words alone take" in cli("export", *arguments, fails=True)
    assert not (tmp_path / "m.arpa").exists()


@pytest.mark.parametrize("order", [1, 2, 3])
def test_unknown_words_get_their_rate_beside_the_known_ones(tmp_path, order):
    train, dev = (tagged_corpus(seed, 400, words=3000) for seed in (1, 2))
    model, path = flmopt.train(flmopt.ngram(order), train), tmp_path / "m.arpa"
    flmopt.write_arpa(model, path)
    closed, opened, rates = flmopt.load(path), flmopt.load(path, unk=True), []
    unk = opened.vocabulary.index("<unk>")
    for words in list(dev.sentences())[:40]:
        for place in range(len(words) + 1):
            p, known = opened.distribution(words[:place]), closed.distribution(words[:place])
            assert p.sum() == pytest.approx(1, abs=1e-5)
            np.testing.assert_allclose(np.delete(p, unk), known * (1 - p[unk]), rtol=1e-5)
            rates.append(p[unk])
    assert np.mean(rates) == pytest.approx(model.score(dev).oovs / (dev.words + len(dev)), rel=0.3)


def test_another_toolkits_file_on_paper(write):
    text = flmopt.make_corpus(["a b", "b a x"])
    expected = [-0.1, -0.3, -0.6, -0.5 - 0.7, -0.4, np.nan, -0.6]
    saved = gzip.compress(("\ufeff" + FOREIGN.replace("\n", "\r\n").replace("\t", " ")).encode())
    for path in (write(FOREIGN), write(saved, "lm.gz")):
        np.testing.assert_allclose(flmopt.load(path).score(text).logprobs, expected)
    assert flmopt.read_arpa(write(FOREIGN), unk=True).score(text).logprobs[5] == pytest.approx(-0.9)


def with_lines(unigrams, bigrams=(), first=False):
    """FOREIGN with more n-grams, at the start or the end of their sections."""
    text = FOREIGN.replace("1=5", f"1={5 + len(unigrams)}").replace("2=3", f"2={3 + len(bigrams)}")
    anchors = ("-1.0\t", "-0.1\t") if first else ("\n\\2-grams", "\n\\end")
    for anchor, lines in zip(anchors, (unigrams, bigrams), strict=True):
        text = text.replace(anchor, "".join(line + "\n" for line in lines) + anchor)
    return text


def logprobs(path, line, unk=False):
    return flmopt.read_arpa(path, unk).score(flmopt.make_corpus([line])).logprobs.tolist()


@pytest.mark.parametrize("mark", ["<unk>", "<s>", "</s>"])
def test_marks_in_capitals(write, mark):
    path = write(FOREIGN.replace(mark, mark.upper()))
    assert logprobs(path, "a x", unk=True) == pytest.approx([-0.1, -0.9, -0.6])


def test_a_file_without_unk_says_so(write, caplog):
    assert np.isnan(logprobs(write(FOREIGN.replace("<unk>", "c")), "x", unk=True)[0])
    assert "has no <unk>" in caplog.text


@pytest.mark.parametrize("word", ["10\xa0000", "a\xa0", "\xa0a", "\xa0", "a\x0c", "a\u2028b"])
def test_only_spaces_and_tabs_part_the_fields(write, word):
    path = write(with_lines([f"-4\t{word}\t-2"], [f"-3\t{word} b", f"-3\t<s> {word}"]))
    assert logprobs(path, "a b a") == pytest.approx([-0.1, -0.3, -0.4, -0.8])


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("forms", list(itertools.permutations(["\xc5", "A\u030a", "\u212b"])))
def test_another_spelling_never_lowers_a_words_probability(write, forms, first):
    usual, rare, rarest = forms
    unigrams = [f"-1\t{usual}\t-0.25", f"-5\t{rare}\t-2", f"-6\t{rarest}"]
    bigrams = [f"-0.05\ta {rarest}", f"-0.5\t{usual} a", f"-3\t{rare} a"]
    step = -1 if first else 1
    path = write(with_lines(unigrams[::step], bigrams[::step], first))
    for form in forms:
        assert logprobs(path, f"{form} a {form}") == pytest.approx([-1.5, -0.5, -0.05, -0.85])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FOREIGN[:-20], "truncated"),
        (FOREIGN.replace("-0.3\ta b", "-0.3\ta"), ":16: expected 3 lines"),
        (FOREIGN.replace("2=3", "2=999999999999"), "expected 999999999999 lines"),
        (FOREIGN.replace("2=3", "2=2"), "expected 2 lines"),
        (FOREIGN.replace("-0.4", "nan"), "expected 5 lines"),
        (FOREIGN.replace("ngram 1", "ngram 0x0"), "factored model of SRILM's"),
    ],
)
def test_a_broken_file_is_refused(write, text, message):
    with pytest.raises(flmopt.ModelError, match=message):
        flmopt.load(write(text))


@pytest.mark.parametrize("change", ["none", "shuffled", "no prefixes", "foreign word", "blanks"])
def test_the_shortcut_reads_what_the_general_reader_does(
    splits, tmp_path, write, monkeypatch, change
):
    """Only a file that is not compressed can take the shortcut."""
    monkeypatch.setattr(arpa_plain, "_BLOCK", 500)
    flmopt.write_arpa(flmopt.train(flmopt.ngram(4), splits[0]), original := tmp_path / "m.arpa")
    sections = [text.split("\n") for text in original.read_text("utf-8").split("\n\n")]
    if change == "shuffled":
        for lines in sections[1:-1]:
            lines[1:] = random.Random(0).sample(lines[1:], len(lines) - 1)
    elif change == "no prefixes":
        del sections[2][1::2]
    elif change == "foreign word":
        sections[3].append("-1\tnever seen before")
    sections[0][1:] = [f"ngram {n}={len(sections[n]) - 1}" for n in range(1, 5)]
    text = "\n\n".join(map(("\n \n" if change == "blanks" else "\n").join, sections))
    general = flmopt.load(write(gzip.compress(text.encode()), "lm.gz")).score(splits[1]).logprobs
    if change not in ("foreign word", "blanks"):
        monkeypatch.setattr(arpa_file, "read_plain", not_none(arpa_plain.read_plain))
    np.testing.assert_array_equal(flmopt.load(write(text)).score(splits[1]).logprobs, general)
    same = np.allclose(general, flmopt.load(original).score(splits[1]).logprobs, equal_nan=True)
    assert same == (change != "no prefixes")


def not_none(function):
    def checked(*arguments):
        result = function(*arguments)
        assert result is not None
        return result

    return checked


@pytest.mark.parametrize("word", [b"b\0", b"\xffb"])
def test_bytes_that_are_not_text_are_refused_in_a_late_line(write, word):
    text = with_lines([], ["-1\tb a"] * 50_000).encode().replace(b"a\n\n\\end", word + b"\n\n\\end")
    with pytest.raises(flmopt.ModelError, match="not UTF-8"):
        flmopt.load(write(text))


def test_words_of_any_length_are_told_apart():
    words = [b"a" * n + end for n in range(1, 26) for end in (b"", b"b", b"\x01", b"\xa0", b"!")]
    table = arpa_rows.hash_table({word: number for number, word in enumerate(words)})
    parsed = arpa_rows.parse_rows(b"".join(b"0 %b\n" % x for x in [*words, b"b"]), 1, table)
    assert parsed.words.ravel().tolist() == [*range(len(words)), -1]


def test_next_words_and_samples(cli, tmp_path):
    spec = flmopt.ngram(2, "unsmoothed")
    flmopt.train(spec, flmopt.make_corpus(["a b"] * 3 + ["a c"])).save(tmp_path / "m")
    assert cli("next", tmp_path / "m", "a", "-n2") == "0.750000\tb\n0.250000\tc\n"
    lines = cli("sample", tmp_path / "m", "-n200").splitlines()
    assert set(lines) == {"a b", "a c"}
    assert lines.count("a b") == pytest.approx(150, abs=20)
    assert cli("sample", tmp_path / "m", "-n200").splitlines() == lines
    assert cli("sample", tmp_path / "m", "-n200", "--seed=1").splitlines() != lines


def test_untagged_text_gets_each_words_usual_tags(winner, splits, caplog):
    caplog.set_level("INFO")
    scores = winner.model.score(words_of(splits[1]))
    assert "most frequent" in caplog.text
    assert scores.signature["guessed_factors"] == winner.summary["best"]["supplied_factors"]
    assert scores.ppl == pytest.approx(winner.summary["best"]["dev_ppl"], rel=0.1)


def test_numbers_are_parsed_as_python_does_and_written_to_six_decimals():
    rng, table = random.Random(0), arpa_rows.hash_table({b"a": 0})
    values = [rng.uniform(-1, 1) * 10 ** rng.randint(-30, 3) for _ in range(500)]
    texts = [format(x, rng.choice(["", ".7g", "+.3E", ".6f", ".0f"])) for x in values] + ["-Inf"]
    parsed = arpa_rows.parse_rows("".join(f"{x} a\n" for x in texts).encode(), 1, table)[1]
    assert parsed[:, 0] == pytest.approx(list(map(float, texts)), rel=1e-14, abs=0)
    for bad in ("nan", "inf", "1e", "1e+", "-", ".", "1.2.3", "0x1", "1e999"):
        assert arpa_rows.parse_rows(f"-1 a\n\n{bad} a\n".encode(), 1, table)[2] == 2
    words, names = np.zeros((500, 1), np.int32), arpa_rows.Words.of([b"a"])
    written = arpa_rows.format_rows(names, words, np.array(values), np.zeros(500))
    assert written.decode() == "".join(f"{x:.6f}\ta\n" for x in values)
