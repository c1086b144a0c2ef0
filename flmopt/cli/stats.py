"""`flmopt stats`."""

from collections.abc import Iterator
from typing import Any

import click

from flmopt.cli.options import echo_json, json_option, languages_option
from flmopt.cli.reading import (
    Texts,
    corpus_argument,
    reading_options,
)

_INDICES = {
    "mixed_share": ("Mixed sentences", ".2%"),
    "cmi": ("CMI", ".2f"),
    "cmi_mixed": ("CMI of mixed sentences", ".2f"),
    "m_index": ("M-index", ".4f"),
    "i_index": ("I-index", ".4f"),
    "burstiness": ("Burstiness", ".4f"),
}


@click.command()
@corpus_argument("corpus")
@click.option(
    "--neutral",
    metavar="LABELS",
    help="Labels of no language, with commas, in place of the usual ones: unk, other, _ and more.",
)
@click.option("--factor", help="The factor that holds the language, if not L, or `script`.")
@languages_option
@json_option
@reading_options("the corpus")
def stats(corpus: Texts, as_json: bool, **options: Any) -> None:
    """Give the size of CORPUS and measure its code-switching."""
    from flmopt.workflow.text import measure_file

    figures = measure_file(corpus, **options)
    if figures["languages_from"] == "script" and not options["factor"]:
        click.echo(
            f"{corpus}: no factor L, so scripts stand for languages. `flmopt tag` adds L.", err=True
        )
    if as_json:
        echo_json(figures)
    else:
        click.echo("\n".join(_lines(figures)))


def _lines(figures: dict[str, Any]) -> Iterator[str]:
    yield ", ".join(f"{figures[unit]:,} {unit}" for unit in ("sentences", "words", "types"))
    yield f"\n{'Factor':<24}{'Values':>10}{'unk':>10}"
    for name, factor in figures["factors"].items():
        yield f"{name:<24}{factor['values']:>10,}{factor['unk_rate']:>10.2%}"
    yield f"\n{'Language':<24}{'Tokens':>10}{'Types':>10}{'Spans':>10}{'Mean':>8}{'Longest':>9}"
    for name, size in figures["languages"].items():
        spans = "{count:>10,}{mean:>8.2f}{longest:>9,}".format(**figures["spans"][name])
        yield f"{name:<24}{size['tokens']:>10,}{size['types']:>10,}{spans}"
    for name, size in figures["neutral"].items():
        yield f"{name + ' (neutral)':<24}{size['tokens']:>10,}{size['types']:>10,}"
    yield ""
    for key, (title, style) in _INDICES.items():
        yield f"{title:<24}{'undefined' if figures[key] is None else f'{figures[key]:{style}}':>10}"
