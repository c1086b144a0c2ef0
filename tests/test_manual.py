"""The manual's commands run as they are written, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import flmopt
from flmopt.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("[cw]*/README.md")]


def blocks(page):
    return re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "corpora").symlink_to(ROOT / "corpora")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

    def run(script):
        command = ["bash", "-euo", "pipefail", "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, env=environment).decode()

    return run


def test_the_readme_starts_with_commands_that_ci_runs():
    commands = [line.partition("#")[0].strip() for line in blocks("README.md")[0].splitlines()]
    assert commands == ["make demo", "make test"]
    assert set(commands) < set((ROOT / ".ci/run").read_text().splitlines())


def test_the_readme_on_the_sample(shell):
    assert "ppl=" in shell(blocks("README.md")[1])


def test_the_readme_on_all_cs(shell, data, tmp_path):
    (tmp_path / "data").symlink_to(data.resolve())
    (block,) = blocks("README.md")[2:]
    promised = re.search(r"this gives (\d+)", (ROOT / "README.md").read_text("utf-8"))[1]
    found = re.search(r"Best model +\S+ +(\S+)", shell(block))[1]
    assert float(found) == pytest.approx(int(promised), rel=0.02)  # processors round differently


def test_the_walkthrough_ends_with_a_rescored_list(shell, tmp_path):
    assert "5 utterances" in shell("".join(blocks("docs/walkthrough.md")))
    best = flmopt.read_transcripts(tmp_path / "runs/walk/test.best", "kaldi")
    lists = flmopt.read_nbest(ROOT / "corpora/nbest-sample/test.text").lists
    assert any(best[name] != guesses[0].tokens for name, guesses in lists.items())


def test_the_picture_is_that_of_its_spec(shell, tmp_path):
    shell(*blocks("docs/concepts.md"))
    name = "parallel-backoff.svg"
    assert (tmp_path / name).read_bytes() == (ROOT / "docs" / name).read_bytes()


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text("utf-8")):
            name, _, anchor = link.partition("#")
            text = (page.parent / (name or page.name)).read_text("utf-8")
            headings = re.findall(r"^#+ (.*)", text.lower(), re.M)
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert anchor in ("", *anchors), (page.name, link)


def test_every_page_command_and_python_name_is_listed():
    readme, commands, api = (
        (ROOT / name).read_text("utf-8")
        for name in ("README.md", "docs/commands.md", "docs/api.md")
    )
    assert [page for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []
    assert [name for name in main.commands if not re.search(rf"`{name}[` ]", commands)] == []
    assert [name for name in flmopt.__all__ if not re.search(rf"`{name}\b", api)] == []
