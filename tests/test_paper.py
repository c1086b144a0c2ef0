"""What goes into a paper compiles, and the pages fit a phone and a desktop."""

import html
import json
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from browser import needs_chromium, rendered

import flmopt
from flmopt.report.render import latex_engine

NAMES = {"W": "W", "P": "a_b_with_a_long_name", "L": "q%&"}
PAPER = r"""
\documentclass[twocolumn]{article}
\usepackage{booktabs,graphicx}
\setlength{\textwidth}{16cm}\setlength{\columnsep}{0.6cm}\sloppy
\begin{document}
\input{answers}\input{ablation}
\end{document}
"""
MEASURE = """<script>onload = () => {
  document.body.textContent = JSON.stringify([...frames_].map(frame => {
    const page = frame.contentDocument, over = box => box.scrollWidth - box.clientWidth;
    page.querySelectorAll("details").forEach(fold => fold.open = true);
    const wide = [...page.querySelectorAll(".scroll")].filter(over);
    return {page: over(page.documentElement), headings: page.querySelectorAll("h2").length,
      tables: wide.filter(box => box.querySelector("table")).length,
      answers: wide.filter(box => box.querySelector(".compact")).length};
  }));
}; const frames_ = document.getElementsByTagName("iframe");</script>"""


@pytest.fixture(scope="module")
def folder(splits, tmp_path_factory):
    """A study and a search of a corpus whose factors have awkward names."""
    folder, name = tmp_path_factory.mktemp("paper"), "a_long_name_" * 9
    texts = [
        replace(text, columns={new: text.columns[old] for old, new in NAMES.items()}, name=name)
        for text in splits
    ]
    options = {
        "factors": [*NAMES.values()][1:],
        "evaluations": 4,
        "seeds": 1,
        "default_search": False,
    }
    flmopt.write_tables(flmopt.ablate(*texts, **options), folder, command=name)
    result = flmopt.search(*texts, generations=0, population=4, order=3)
    flmopt.write_report(result, folder / "report.html", command=name)
    flmopt.draw(result.graph).save(folder / "graph.pdf")
    return folder


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
def test_the_latex_compiles_and_fits_its_columns(folder):
    page = (folder / "report.html").read_text("utf-8")
    answers = html.unescape(re.search(r'(?s)<pre id="latex">(.*?)</pre>', page)[1])
    (folder / "answers.tex").write_text(answers)
    (folder / "paper.tex").write_text(PAPER)
    command = [
        "pdflatex",
        "-interaction=nonstopmode",
        "-halt-on-error",
        "-no-shell-escape",
        "paper",
    ]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert run.returncode == 0, run.stdout
    assert "graph.pdf" in run.stdout.replace("\n", "")
    assert not re.search("Overfull|[Ww]arning", run.stdout), run.stdout
    if shutil.which("pdftotext"):
        words = subprocess.check_output(["pdftotext", folder / "paper.pdf", "-"], text=True)
        for shown in ("Words + q%&", "Best backoff graph", "factored language model", "--seeds 3"):
            assert shown in " ".join(words.split())


def test_latex_names_the_engine_for_another_script():
    assert not latex_engine("a_b % é − ∅")
    assert "XeLaTeX" in latex_engine("Words + भाषा")[0]


@needs_chromium
def test_nothing_overflows_on_a_phone_or_a_desktop(folder):
    pages = [(folder / name).read_text("utf-8") for name in ("report.html", "ablation.html")]
    frames = (
        f'<iframe width="{width}" srcdoc="{html.escape(page)}"></iframe>'
        for width in (375, 1280)
        for page in pages
    )
    (folder / "frames.html").write_text(
        f'<meta charset="utf-8">{MEASURE}{"".join(frames)}', "utf-8"
    )
    measured = json.loads(re.search(r"<body>(.*)</body>", rendered(folder / "frames.html"))[1])
    assert [(own["page"], own["answers"]) for own in measured] == [(0, 0)] * 4
    assert all(own["headings"] > 3 for own in measured)
    assert [own["tables"] for own in measured[2:]] == [0, 0]  # on a phone they scroll in their box
