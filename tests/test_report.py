import html
import re
from dataclasses import replace

import pytest
from browser import needs_chromium, rendered
from generate import tagged_corpus

import flmopt
from flmopt.lm.components.graph import Graph
from flmopt.model.encoder import held_out_events
from flmopt.model.mean_weights import with_mean_weights
from flmopt.model.specs import spec_from_json, spec_to_json
from flmopt.report.page import write_report

SCRIPT = "<script>document.title='broken'</script>"


def text_of(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", page)).split())


@pytest.fixture
def report(tmp_path):
    def report(result, **options):
        write_report(result, tmp_path / "report.html", **options)
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        assert not re.search(r"\b(nan|inf)\b", page)
        return text_of(page)

    return report


@pytest.fixture(scope="module")
def found(splits):
    return flmopt.search(*splits, generations=2)


@pytest.fixture(scope="module")
def mixed(found, splits):
    """A result whose two members' weights vary with the context, as those of its edges do."""
    w, p = flmopt.Parent("W", 1), flmopt.Parent("P", 1)
    graph = Graph("W", None, ((), (w,), (p,), (p, w)), ((), (0,), (0,), (1, 2)))
    spec = flmopt.Mixture.of([graph, flmopt.ngram(2)], [0.5, 0.5])
    tuned = (*spec.parameters[:-14], *[0, 2, 1, 0] * 2, 0, 3, -1, 0, 0, 0)
    model = flmopt.train(replace(spec, parameters=tuned), splits[0])
    return replace(found, model=with_mean_weights(model, found.task.dev))


def test_the_page_opens_with_the_figures_of_the_result(found, report):
    pages = [number // 8 for number in range(len(found.test))]
    text, summary = report(found, command="flmopt search -o 'a&b'", pages=pages), found.summary
    best, baseline = summary["best"], summary["baseline"]
    change = 1 - best["test_ppl"] / baseline["test_ppl"]
    assert f"Test perplexity {best['test_ppl']:.1f}, {change:.1%} below" in text[:200]
    assert f"{baseline['dev_ppl']:.1f} {best['cross_validated']['dev_ppl']:.1f}" in text
    for part in (
        "over the test documents",
        "-o 'a&b'",
        "E → H",
        "H → E",
        summary["digests"]["test"],
    ):
        assert part in text
    assert set(re.search(r"came with the corpus: (.*?)\.", text)[1].split(", ")) == {
        *best["supplied_factors"]
    }
    assert text.count("predicts the") >= len(found.model.spec.parts)


def repeated(text, splits, **inputs):
    names = {"flmopt": flmopt, **dict(zip(("train", "dev", "test"), splits, strict=True))}
    return eval(re.search(r"flmopt\.search\(.*?\)", text)[0], names | inputs)


def test_the_pages_call_repeats_a_run_that_the_clock_ended(splits, report):
    first = flmopt.search(*splits, space="srilm", order=3, population=8, seed=4, time=1e-6)
    assert repeated(report(first), splits).model.spec == first.model.spec


@pytest.mark.parametrize("space", [None, "full"])
def test_the_pages_call_repeats_all_of_a_run(splits, tmp_path, space):
    extra = [tagged_corpus(3, 200)] if space else []
    options = {"space": space, "order": 2, "population": 3, "generations": 1, "extra_words": 500}
    first = flmopt.search(*splits, output=tmp_path, extra_text=extra, **options)
    text = text_of((tmp_path / "report.html").read_text("utf-8"))
    again = repeated(text, splits, extra_text=extra)
    assert again.summary | {"seconds": 0} == first.summary | {"seconds": 0}
    assert ("The three answers" in text) == (space is None)


def test_the_three_answers_come_before_all_else(found, report):
    text = report(found)
    headings = "1. The best backoff", "2. The best model", "3. Size against", "For a methods"
    places = [text.index(heading) for heading in (*headings, "What each factor", "in detail")]
    assert places == sorted(places)


def test_a_member_has_one_weight_everywhere(mixed, splits, report, tmp_path):
    mixed.write(tmp_path)
    loaded, spec = flmopt.load(tmp_path / "model.npz"), flmopt.read_spec(tmp_path / "best.json")
    queries = loaded.queries(held_out_events(loaded.encoder, splits[1]))
    on_dev = [f"{weight:.2f}" for weight in loaded.spec.weights(queries)]
    assert len(set(on_dev)) == 2
    specs = mixed.model.spec, loaded.spec, spec
    drawings = [*map(flmopt.draw, specs), flmopt.draw(loaded, splits[1])]
    for text in (report(mixed), *map(flmopt.describe, specs), *(x.svg for x in drawings)):
        assert re.findall(r"Member \d+, weight ([\d.]+)", text) == on_dev
    assert all(drawing.sections == drawings[0].sections for drawing in drawings)


@pytest.mark.parametrize("means", [None, {"members": [1.0], "edges": []}])
def test_a_spec_whose_means_are_missing_or_do_not_fit_claims_no_weight(mixed, means):
    spec = spec_from_json(spec_to_json(mixed.model.spec) | {"mean_weights": means})
    assert spec == mixed.model.spec
    assert "`flmopt draw --text` measures them" in flmopt.describe(spec)
    for text in (flmopt.describe(spec), flmopt.draw(spec).svg, flmopt.draw(spec).dot):
        assert "Member 2" in text
        assert ", weight" not in text


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"space": "srilm", "child": "P", "population": 8}, "best predicts the part of speech"),
        ({"single_graph": True}, "consists of 1 backoff graph"),
        ({"order": 1, "factors": "W"}, "reads nothing of the history"),
    ],
)
def test_other_kinds_of_winner(splits, report, options, expected):
    assert expected in report(flmopt.search(*splits, generations=1, **options))


@pytest.mark.parametrize("space", ["full", "srilm"])
def test_two_untagged_sentences(report, space):
    train, dev = flmopt.make_corpus(["a b", "b a c"]), flmopt.make_corpus(["a c"])
    text = report(
        flmopt.search(train, dev, flmopt.make_corpus(["c b"]), space=space, generations=0)
    )
    assert "too short to tell" in text
    assert "no switch points" in text


def test_an_interrupted_run_without_test_text(splits, report):
    def interrupt(progress):
        raise KeyboardInterrupt

    text = report(flmopt.search(*splits[:2], progress=interrupt))
    assert "was interrupted" in text
    assert "There was no test text" in text


@needs_chromium
def test_a_browser_shows_the_users_words_as_text(tmp_path):
    def corpus(seed, size):
        text = tagged_corpus(seed, size).mapped("L", {"E": "<b>E", "H": "हिंदी"}.__getitem__)
        odd = {"w1a": SCRIPT, "w1b": "<script>", "w1c": "क्षत्रिय"} if seed == 2 else {}
        return replace(text.mapped("W", lambda word: odd.get(word, word)), name="<img src=x>.txt")

    page = tmp_path / "report.html"
    result = flmopt.search(corpus(0, 300), corpus(1, 60), corpus(2, 60), generations=0)
    write_report(result, page, command=SCRIPT)
    dom = rendered(page)
    assert "<title>flmopt: test perplexity" in dom
    assert not re.search(r"<(script|img|link|iframe)|<b>E|https?://", dom)
    for shown in ("<bdi>&lt;script&gt;</bdi>", "<bdi>क्षत्रिय</bdi>", "हिंदी → &lt;b&gt;E"):
        assert shown in dom
