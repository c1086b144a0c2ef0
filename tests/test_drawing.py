import re
import shutil
import subprocess
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
import typst
from generate import TRIGRAM, random_spec

import flmopt
from flmopt.lm.components.graph import Graph
from flmopt.lm.mixer import Mixer
from flmopt.report.drawing import draw
from flmopt.report.layout import COLUMN, lay_out
from flmopt.report.sheet import PAGE

PARALLEL = """1
W : 2 W(-1) P(-1) c l 4
W1,P1 W1,P1 kndiscount gtmin 2 interpolate combine wmean W1 1 P1 3
W1 W1 wbdiscount
P1 P1 cdiscount 0.5
0 0 kndiscount
"""


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def diamond(edges):
    """W(-1) P(-1) backs off to W(-1) and to P(-1), with these parameters."""
    w, p = flmopt.Parent("W", 1), flmopt.Parent("P", 1)
    graph = Graph("W", None, ((), (w,), (p,), (p, w)), ((), (0,), (0,), (1, 2)))
    parameters = (*graph.prior.mean[:-8].tolist(), *edges, 0, 0, 0)
    return flmopt.Mixture(((graph,),), Mixer(), (), parameters)


def test_a_spec_shows_its_smoothing_weights_and_heaviest_path(write):
    drawing = draw(flmopt.read_spec(write(PARALLEL)), detail=True)
    shown = set(texts(drawing._repr_svg_()))
    assert shown >= {"W", "P", "1", "cdiscount 0.5", "interpolate, gtmin 2", "0.25", "0.75"}
    assert drawing.sections[0].panels[0].sentence == (
        "Predicts the word from the previous word and the previous part of speech. Where that "
        "context is rare or new, its heaviest path gives up the previous token (by way of its "
        "part of speech)."
    )


def test_a_drawing_is_bare_and_its_caption_explains_it(write):
    drawing = draw(flmopt.read_spec(write(PARALLEL)))
    assert sorted(texts(drawing.svg)) == sorted(["W", "1", "P", "1"] * 2 + ["∅"])
    assert "W is the word and P is the part of speech" in drawing.caption
    assert "heaviest path" in drawing.caption
    assert "heaviest" not in draw(flmopt.ngram(3)).caption


def lattice(parents):
    """The graph of all subsets of these parents."""
    subsets = [c for n in range(len(parents) + 1) for c in combinations(parents, n)]
    below = [combinations(own, len(own) - 1) if own else [] for own in subsets]
    return Graph("W", None, tuple(subsets), tuple(tuple(map(subsets.index, x)) for x in below))


def test_a_graph_of_32_nodes_fits_a_column():
    parents = list(map(flmopt.Parent, "WPLWW", (1, 1, 1, 2, 3)))
    picture = draw(flmopt.Mixture.of([lattice(parents)], [1])).picture
    assert len(picture.shapes) == 32
    assert max(picture.width, picture.height) <= COLUMN


@pytest.mark.parametrize(("members", "columns"), [(6, 1), (12, 2)])
def test_a_mixture_fits_a_column_or_else_a_page(members, columns):
    graph = lattice([flmopt.Parent(f"class.{size}", 1) for size in (24, 250, 500)])
    picture = draw(flmopt.Mixture.of([graph] * members, [1 / members] * members)).picture
    assert round(picture.width / COLUMN + 0.3) == columns
    assert picture.height <= PAGE
    for a, b in combinations(picture.shapes, 2):
        apart = a.y + a.height <= b.y or b.y + b.height <= a.y
        assert apart or abs(a.x - b.x) > (a.width + b.width) / 2


def named(factor):
    return draw(flmopt.Mixture.of([lattice([flmopt.Parent(factor, 1)])], [1]))


def poppler(program, pdf, *arguments):
    if not shutil.which(program):
        pytest.skip("Poppler is not installed")
    run = subprocess.run([program, *arguments], input=pdf, capture_output=True, check=True)
    return run.stdout.decode()


@pytest.mark.parametrize("factor", ["a_b", "%&<#$", "язык"])
def test_the_pdf_is_vector_with_embedded_fonts_and_names_stay_text(factor):
    drawing = named(factor)
    assert drawing.pdf == drawing.pdf
    assert b"/FontFile" in drawing.pdf
    assert not re.search(rb"/Subtype\s*/Image", drawing.pdf)
    assert factor in poppler("pdftotext", drawing.pdf, "-", "-")
    width = re.search(r"Page size: +([\d.]+)", poppler("pdfinfo", drawing.pdf, "-"))[1]
    assert float(width) == pytest.approx(drawing.picture.width, abs=0.1)


def test_the_pdf_takes_another_script_from_the_systems_fonts():
    if "Noto Sans Devanagari" not in typst.Fonts().families():
        pytest.skip("Noto Sans Devanagari is not installed")
    assert "भ" in poppler("pdftotext", named("भाषा").pdf, "-", "-")


def test_a_letter_that_no_font_has_is_refused(tmp_path):
    with pytest.raises(flmopt.ModelError, match="Install a font"):
        named("\U0003fff0").save(tmp_path / "a.pdf")
    assert not list(tmp_path.iterdir())


def test_tuned_weights_are_the_mean_softmax_over_a_text():
    """Of the three events, one follows the unseen word z. A seen W(-1) has thrice the weight."""
    train = flmopt.make_corpus(["W-a:P-N W-b:P-V"])
    model = flmopt.train(diamond([0, np.log(3), 0, 0, 0, 0, 0, 0]), train)
    text = flmopt.make_corpus(["W-a:P-N W-z:P-N W-b:P-V"])
    mean = (3 / 4 + 1 / 2 + 3 / 4) / 3
    for drawing, weight in ((draw(model, text), mean), (draw(model), 3 / 4)):
        assert drawing.sections[0].panels[0].boxes[-1].weights == pytest.approx(
            (round(weight, 4), round(1 - weight, 4))
        )


@pytest.mark.parametrize("seed", range(40))
def test_every_node_and_edge_is_drawn_and_no_boxes_overlap(seed):
    spec = random_spec(seed)
    drawing = draw(spec)
    picture, edges = (
        lay_out(drawing.sections[0].panels[0]),
        sum(len(n.children) for n in spec.graph),
    )
    assert (len(picture.shapes), len(picture.curves)) == (len(spec.graph), edges)
    assert drawing.dot.count(" -> ") == edges
    assert "∅" in texts(drawing.svg)
    for a, b in combinations(picture.shapes, 2):
        assert a.y != b.y or abs(a.x - b.x) > (a.width + b.width) / 2
    assert all(s.width / 2 <= s.x <= picture.width - s.width / 2 for s in picture.shapes)
    assert all(curve.points[0][1] < curve.points[-1][1] for curve in picture.curves)


def test_the_command_draws_specs_and_models(cli, write, files, tmp_path):
    spec, model = write(TRIGRAM, "trigram.flm"), tmp_path / "model.npz"
    cli("train", spec, files[1], "-o", model)
    cli("draw", spec, "-o", tmp_path / "a.svg")
    cli("draw", model, "-o", tmp_path / "b.svg")
    assert (tmp_path / "a.svg").read_text() == (tmp_path / "b.svg").read_text()
    assert "<title>W(-1) W(-2);" in (tmp_path / "a.svg").read_text()
    assert "Each box is a context" in cli("draw", spec, "-o", tmp_path / "d.pdf", "--detail")
    assert (tmp_path / "d.pdf").read_bytes().startswith(b"%PDF-1.4")
    assert ".svg or .dot" in cli("draw", spec, "-o", tmp_path / "a.png", fails=True)
    cli("export", model, "--arpa", tmp_path / "m.arpa")
    assert "no backoff graph" in cli(
        "draw", tmp_path / "m.arpa", "-o", tmp_path / "c.svg", fails=True
    )
    assert not list(tmp_path.glob("[ac].png")) + list(tmp_path.glob("c.*"))


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_graphviz_reads_the_dot():
    dot = draw(diamond([0] * 8)).dot
    plain = subprocess.run(
        ["dot", "-Tplain"], input=dot, text=True, capture_output=True, check=True
    )
    assert (plain.stdout.count("\nnode "), plain.stdout.count("\nedge ")) == (4, 4)
