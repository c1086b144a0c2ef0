import json
import math
import random
from itertools import islice

import pytest

import flmopt
from flmopt import Hypothesis
from flmopt.decoding.formats.lattice import Arc, Lattice

TEXTS, SCORES = ["a b", "b é"], [-1.5, -2.0]
LIST = [Hypothesis(["a", "b"], -1.5), Hypothesis(["b", "é"], -2.0)]
ITEMS = [{"text": text, "score": score} for text, score in zip(TEXTS, SCORES, strict=True)]
SLF = """VERSION=1.0
UTTERANCE=/data/u.mfc
base=10 lmscale=2 wdpenalty=-1
NODES=5 LINKS=5
I=0 W=!NULL
I=1 W=\\'em
I=2 W=caf\\303\\251
I=3 W="b"
I=4 W=</s>
J=0 S=0 E=1 a=-4 l=-1
J=1 START=0 END=2 acoustic=-1 language=-3
J=2 S=1 E=3 a=-1
J=3 S=2 E=3 a=-1
J=4 S=3 E=4 l=-1
"""


@pytest.mark.parametrize(
    "data",
    [
        {"id": 1, "hypotheses": ITEMS},
        [{"ID": "1", "Hypotheses": ITEMS[::-1]}, None],
        [{"id": "1", "input": TEXTS, "am_score": SCORES}],
        {"1": ITEMS},
        {"1": list(zip(TEXTS, SCORES, strict=True))},
        {"1": {"hyp_2": ITEMS[1], "hyp_1": ITEMS[0]}},
        [ITEMS],
        {"text": TEXTS, "logit_score": SCORES, "lm_score": SCORES, "word_offsets": None},
        {"text": [TEXTS], "logit_score": [SCORES], "lm_score": [SCORES]},
        {"sequences": [f"<|en|> {x}<|endoftext|>" for x in TEXTS], "sequences_scores": SCORES},
    ],
)
@pytest.mark.parametrize("indent", [None, 1])
def test_the_shapes_of_json(data, indent, write):
    assert flmopt.read_nbest(write(json.dumps(data, indent=indent))) == flmopt.Nbest({"1": LIST})


def test_json_lines_bring_references_and_documents(cli, write, tmp_path):
    records = [
        {"id": "u", "document": "d", "reference": "b é", "hypotheses": ITEMS},
        {"id": "v", "reference": "", "hypotheses": []},
    ]
    path = write("\n".join(map(json.dumps, records)))
    lists = {"u": LIST, "v": [Hypothesis([])]}
    expected = flmopt.Nbest(lists, False, {"u": ["b", "é"], "v": []}, {"u": "d"})
    assert flmopt.read_nbest(path) == expected
    assert not flmopt.read_nbest(path, documents="none").documents
    flmopt.train(flmopt.ngram(2), flmopt.make_corpus(["b é"] * 9 + ["a"])).save(tmp_path / "m")
    tuning = "--tune", "--weights", tmp_path / "w", "--json"
    found = json.loads(cli("rescore", tmp_path / "m", path, *tuning))
    assert (found["before"], found["after"], found["oov_percent"]) == (100, 0, 0)


def test_hugging_faces_fused_score_gives_the_first_pass(write):
    path = write(json.dumps({"text": TEXTS, "logit_score": [-3, -1], "lm_score": [-5, -8]}))
    nbest = flmopt.read_nbest(path)
    assert nbest.has_first_pass
    assert [h[1:] for h in nbest.lists["1"]] == [(-3, -2), (-1, -7)]


def test_scores_that_look_like_costs_get_a_warning(write, caplog):
    flmopt.read_nbest(write(json.dumps([ITEMS, ITEMS[::-1]])))
    assert not caplog.text
    flmopt.read_nbest(write(json.dumps([ITEMS[::-1]])))
    assert "If these are costs" in caplog.text


def test_ids_can_mark_documents(write):
    path = write("talk_a-7-1 x\ntalk_a-8-1 x\ntalk_b-7-1 x\n")
    first, second, third = flmopt.read_nbest(path, documents="ids").documents.values()
    assert first == second != third


def test_espnet_folders_of_several_jobs(tmp_path):
    for job, name in ((10, "v"), (2, "u")):
        for rank, text, score in zip(
            (2, 10), TEXTS, ("tensor(-1.5, device='cuda:0')", -2), strict=True
        ):
            folder = tmp_path / f"logdir/output.{job}/{rank}best_recog"
            folder.mkdir(parents=True)
            (folder / "text").write_text(f"{name} {text}\n", "utf-8")
            (folder / "score").write_text(f"{name} {score}\n")
    (tmp_path / "text").write_text("u a b\n")
    assert list(flmopt.read_nbest(tmp_path).lists.items()) == [("u", LIST), ("v", LIST)]


def test_kaldi_lattices_of_both_kinds(write):
    compact = "7\n0 1 5 1,2,3_3\n0 1 6 0.5,9,\n1 2 0 0,1,\n2\n\nempty-1\n\n"
    full = "8\n0 1 77 5 1,2\n1 2 78 0\n2 3,4\n\n"
    lists = flmopt.read_nbest(write(compact + full), words=write("a 5\nb 6\n", "words")).lists
    assert lists == {
        "7": [Hypothesis(["a"], -3, -1), Hypothesis(["b"], -10, -0.5)],
        "empty-1": [Hypothesis([])],
        "8": [Hypothesis(["a"], -6, -4)],
    }


def test_an_htk_lattice(write):
    first, second = flmopt.read_nbest(write(SLF)).lists["u"]
    assert (first.tokens, second.tokens) == (["'em", "b"], ["café", "b"])
    assert [x / math.log(10) for x in (*first[1:], *second[1:])] == pytest.approx([-5, -2, -2, -4])
    assert flmopt.read_nbest(write(SLF), paths=1).lists["u"] == [first]


@pytest.mark.parametrize("seed", range(20))
def test_the_paths_of_a_lattice_are_those_of_a_full_enumeration(seed):
    rng = random.Random(seed)
    pairs = [(i, i + 1) for i in range(6)] + [sorted(rng.sample(range(8), 2)) for _ in range(12)]
    arcs = [Arc(*pair, rng.choice(["a", "b", None]), rng.random(), rng.random()) for pair in pairs]
    best, partial = {}, [(0, (), 0.0)]
    for node, words, score in partial:
        if node == 6:
            best[words] = max(best.get(words, -math.inf), score)
        for _, target, word, acoustic, language in (arc for arc in arcs if arc.source == node):
            said = (word,) if word else ()
            partial.append((target, words + said, score + acoustic + 3 * language - len(said)))
    paths = Lattice("", arcs, 0, {6}, 3, -1).paths()
    found = [(tuple(h.tokens), h.acoustic + 3 * h.first_pass - len(h.tokens)) for h in paths]
    assert [words for words, _ in found] == sorted(best, key=best.get, reverse=True)
    assert dict(found) == pytest.approx(best)


def test_a_long_lattice_of_ties_gives_its_paths_at_once():
    arcs = [Arc(i, i + 1, word, 0, 0) for i in range(300) for word in "aab"]
    assert len({tuple(h.tokens) for h in islice(Lattice("", arcs, 0, {300}, 1).paths(), 20)}) == 20


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"id": "u", "hypotheses": []}\n{"id": "u", "hypotheses": []}', ":2: the id 'u'"),
        ('{"id": "u", "hypotheses": []}\n{"id": ', ":2: not valid JSON"),
        ('{"id": "u", "hypotheses": []}\n{"hypotheses": []}', ":2: the id '' is missing"),
        ('{"id": "u", "text": "a b"}', "no list named 'hypotheses'"),
        ('{"input": ["a", "b"], "score": [1]}', "2 hypotheses and 1 in 'score'"),
        ('{"hypotheses": [{"text": "a", "score": NaN}]}', "not a finite number"),
        ('{"hypotheses": [{"text": "a", "score": 1}, "b"]}', "only some"),
        ('{"sequences": [[50258, 7, 9]]}', "expected text"),
        ('{"text": [["a"], ["b"]], "logit_score": [[1]]}', "differ in length"),
        ("[]", "holds no hypothesis"),
        (SLF.replace("J=4 S=3 E=4 l=-1\n", ""), "truncated"),
        (SLF + SLF, ":15: expected a node"),
        (SLF.replace("S=2 E=3", "S=3 E=1"), "cycle"),
        ("u\n0 1 5 1,2,\n1 2 6 1,2,\n", "no path"),
        ("u\n0 1 5 1,2,\n1 x 6 1,2,\n", ":3: expected 'state state"),
    ],
)
def test_bad_files(text, message, write):
    with pytest.raises(flmopt.FlmoptError, match=message):
        flmopt.read_nbest(write(text))
