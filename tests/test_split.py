import json
import random
from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import flmopt
from flmopt.corpus import boundaries
from flmopt.corpus.copies import near_copies
from flmopt.corpus.documents import read_documents
from flmopt.corpus.split import split_corpus, write_split
from flmopt.errors import CorpusError


def are_near(one, other):
    """The definition, pair by pair."""
    runs = [{tuple(x[i : i + 8]) for i in range(len(x) - 7)} for x in (one, other)]
    common = (Counter(one) & Counter(other)).total()
    spare = [min(len(x) // 5, 2) if len(x) <= 24 else 0 for x in (one, other)]
    return bool(runs[0] & runs[1]) or common >= max(len(one) - spare[0], len(other) - spare[1])


def novel(rng, count):
    return [" ".join(f"w{rng.randrange(5000)}" for _ in range(6)) for _ in range(count)]


def edited(rng, count, lengths):
    """Sentences that are mostly small edits of earlier ones, so that near-copies chain."""
    sentences = []
    for _ in range(count):
        words = [f"w{rng.randrange(60)}" for _ in range(rng.choice(lengths))]
        if sentences and rng.random() < 0.6:
            words = rng.choice(sentences).copy()
            for _ in range(rng.randint(1, 3)):
                place = rng.randrange(len(words))
                words[place : place + rng.randint(0, 1)] = [f"w{rng.randrange(60)}"]
        sentences.append(words)
    return sentences


@pytest.fixture
def crawl(write):
    def crawl(pages):
        records = ({"url": f"p{i}", "text": "\n".join(page)} for i, page in enumerate(pages))
        return read_documents(write("\n".join(map(json.dumps, records)), "pages.jsonl"))

    return crawl


def sizes(split):
    return [len(part.corpus) for part in split.parts.values()]


@pytest.mark.parametrize("seed", range(3))
def test_hashing_finds_the_near_copies_and_no_others(seed):
    sentences = edited(random.Random(seed), 120, [2, 4, 5, 8, 10, 23, 30])
    groups, members = near_copies(flmopt.make_corpus(sentences), np.ones(120, bool))
    found = {
        pair
        for group in set(groups.tolist())
        for pair in combinations(sorted(set(members[groups == group].tolist())), 2)
    }
    pairs = combinations(range(120), 2)
    assert found == {(i, j) for i, j in pairs if are_near(sentences[i], sentences[j])} != set()


@pytest.mark.parametrize("page_size", [1, 5, 300])
def test_nothing_leaks_and_every_sentence_is_accounted_for(crawl, page_size):
    lines = list(map(" ".join, edited(random.Random(page_size), 300, [5, 7, 11])))
    split = split_corpus(crawl([lines[i : i + page_size] for i in range(0, 300, page_size)]))
    parts = [list(part.corpus.sentences()) for part in split.parts.values()]
    for first, second in combinations(parts, 2):
        assert not any(are_near(one, other) for one in first for other in second)
    assert split.duplicates == 300 - len(set(lines))
    assert sum(sizes(split)) + split.duplicates + split.near_copies == 300
    assert sizes(split) == pytest.approx(np.array([12, 2, 1]) * sum(sizes(split)) / 15, rel=0.5)


def test_pages_stay_whole_in_the_ratio_and_the_seed_decides(crawl):
    rng = random.Random(0)
    documents = crawl([novel(rng, rng.randint(1, 20)) for _ in range(150)])
    split, again, other = (split_corpus(documents, seed) for seed in (0, 0, 1))
    assert sum(len(set(part.pages)) for part in split.parts.values()) == 150
    assert sizes(split) == pytest.approx(np.array([12, 2, 1]) * len(documents.corpus) / 15, abs=5)
    assert split.dev.corpus.digest == again.dev.corpus.digest != other.dev.corpus.digest
    assert split.dev.corpus.digest == flmopt.make_corpus(split.dev.corpus.sentences()).digest


@pytest.mark.parametrize(
    ("pages", "cut"),
    [([300], True), ([150, 150], True), ([290, 5, 5], True), ([240] + [5] * 12, False)],
)
def test_a_page_is_cut_only_if_it_must_be(crawl, pages, cut):
    rng = random.Random(0)
    split = split_corpus(crawl([novel(rng, size) for size in pages]))
    assert (sizes(split), bool(split.cut_pages)) == ([240, 40, 20], cut)


def test_case_punctuation_and_numbers_hide_no_copy(write):
    lines = [f"W-{word}:P-X" for word in range(200)] + [
        "W-Go:P-X " * 6 + "W-!:P-Y",
        "W-go:P-Z " * 6,
    ]
    lines += [f"W-w{word}:P-X" for word in range(300)]
    split = split_corpus(read_documents(write("\n".join(lines))))
    assert split.duplicates == 1
    numbered = [
        any(x[0].isdigit() for x in part.corpus.sentences()) for part in split.parts.values()
    ]
    assert numbered == [True, False, False]


@pytest.mark.parametrize("lines", [["a b", "c d"], [f"set an alarm for x{n}" for n in range(99)]])
def test_too_little_variety_is_refused(crawl, lines):
    with pytest.raises(CorpusError, match="too few or too alike"):
        split_corpus(crawl([[line] for line in lines]))


def test_a_failed_write_leaves_no_part_of_a_split(crawl, tmp_path, monkeypatch):
    def write_one(path, lines, write=boundaries.write_text):
        if path.name != "train.txt":
            raise OSError("full")
        write(path, lines)

    monkeypatch.setattr(boundaries, "write_text", write_one)
    with pytest.raises(OSError, match="full"):
        write_split(split_corpus(crawl([["a"], ["b"], ["c"]])), tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


def test_split_command(cli, write, tmp_path):
    text, folder = write("\n".join(novel(random.Random(0), 150)).upper()), tmp_path / "out"
    summary = json.loads(cli("split", text, "-o", folder, "--json"))
    assert summary["dev"] == {"sentences": 10, "words": 60, "pages": 10}
    before = (folder / "test.txt").read_text()
    assert (before.count("\n"), before.islower()) == (20, True)
    assert "exists already" in cli("split", text, "-o", folder, "--seed", 1, fails=True)
    assert (folder / "test.txt").read_text() == before
    for ratio in ("8:2", "1:0:1", "1:nan:1"):
        assert "12:2:1" in cli("split", text, "-o", tmp_path / "b", "--ratio", ratio, fails=True)


def conversation(rng):
    turns = ["yeah"] * 30 + ["i know"] * 8 + ["oh no"] * 3
    turns += [f"i know oh {line} no yeah" for line in novel(rng, 3)] + novel(rng, 60)
    return rng.sample(turns, len(turns))


def kept(split):
    return [" ".join(words) for part in split.parts.values() for words in part.corpus.sentences()]


def test_conversations_keep_their_turns_in_order_and_a_copy_of_one_goes(crawl):
    rng = random.Random(0)
    talks = [conversation(rng) for _ in range(15)]
    split = split_corpus(crawl([*talks, talks[3]]))
    assert split.duplicates == pytest.approx(len(talks[3]), abs=5)
    assert not any(15 in part.pages for part in split.parts.values())
    for part in split.parts.values():
        turns = list(map(" ".join, part.corpus.sentences()))
        assert turns == [turn for page in dict.fromkeys(part.pages) for turn in talks[page]]


@pytest.mark.parametrize("url", ["https://blog.example/{}", "post {}"])
def test_blogs_lose_their_boilerplate_however_short(write, url):
    rng = random.Random(0)
    posts = [["Share", *novel(rng, 8), "Read more", *novel(rng, 2)] for _ in range(30)]
    posts[20][3] = posts[2][3]
    records = ({"url": url.format(i), "text": "\n".join(post)} for i, post in enumerate(posts))
    split = split_corpus(read_documents(write("\n".join(map(json.dumps, records)), "a.jsonl")))
    assert len(kept(split)) == len(set(kept(split))) == 30 * 10 - 1 + 2


def test_a_menu_goes_from_text_without_documents(write):
    lines = [x for line in novel(random.Random(0), 60) for x in ("Home", "About us", line)]
    split = split_corpus(read_documents(write("\n".join(lines))))
    assert len(kept(split)) == len(set(kept(split))) == 62


@pytest.mark.parametrize("form", ["tagged", "documents", "lines"])
def test_bangor_keeps_its_turns(data, tmp_path, form):
    paths = [data / f"bangor/{name}.conll.gz" for name in ("train", "dev", "test")]
    documents = read_documents(paths)
    if form != "tagged":
        replace(documents, tagged=False).write(tmp_path / "words.txt", fold=False)
        rule = "none" if form == "lines" else "auto"
        documents = read_documents(tmp_path / "words.txt", documents=rule)
    assert sum(sizes(split_corpus(documents))) >= 0.99 * len(documents.corpus)


@pytest.mark.parametrize("place", [0, 30, 60])
def test_an_empty_sentence_in_a_tagged_corpus_is_no_obstacle(place):
    lines = novel(random.Random(0), 60)
    sentences = [[{"W": word, "P": "X"} for word in line.split()] for line in lines]
    sentences.insert(place, [])
    split = split_corpus(flmopt.make_corpus(sentences))
    kept = [" ".join(x) for part in split.parts.values() for x in part.corpus.sentences() if x]
    assert sorted(kept) == sorted(lines)
