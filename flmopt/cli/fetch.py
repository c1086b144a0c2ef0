"""`flmopt fetch`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from flmopt.cli.options import echo_json, json_option


@click.command()
@click.argument("name", required=False)
@click.option(
    "--cache", type=Path, metavar="DIR", help="By default FLMOPT_DATA, or your cache folder."
)
@click.option("--mirror", metavar="URL", help="Download from this server, with the same paths.")
@json_option
def fetch(name: str | None, cache: Path | None, mirror: str | None, as_json: bool) -> None:
    """Get the public corpus NAME, or list the names."""
    from flmopt.corpus.fetch import fetch_corpus, public_corpora

    data: dict[str, Any]
    if name is None:
        known = public_corpora()
        data = {key: asdict(corpus) for key, corpus in known.items()}
        lines = [f"{x.name:18} {x.about} ({x.licence})" for x in known.values()]
    else:
        fetched = fetch_corpus(name, cache, mirror)
        corpus, files = fetched.corpus, list(map(str, fetched.files))
        data = {**asdict(corpus), "source": corpus.source, "files": files}
        lines = [f"{key.title()}: {data[key]}" for key in ("about", "licence", "credit", "source")]
        lines += files
    if as_json:
        echo_json(data)
    else:
        click.echo("\n".join(lines))
