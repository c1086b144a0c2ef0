"""`flmopt crawl`."""

import logging
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from flmopt.cli.options import INTERRUPTED, OUTPUT, echo_json, json_option
from flmopt.cli.reading import (
    TEXT,
    encoding_option,
)
from flmopt.crawl.settings import CrawlSettings
from flmopt.files import protect_inputs


@click.command()
@click.argument("urls", metavar="URL...", nargs=-1)
@click.option("-o", "--output", type=OUTPUT, required=True, help="One JSON line for each page.")
@click.option("--sites", type=TEXT, help="A file of start addresses, one a line.")
@click.option("--code-switched", is_flag=True, help="Keep sentences that mix two scripts.")
@click.option(
    "--max-pages", default=CrawlSettings.max_pages, help="Addresses to visit on each site."
)
@click.option(
    "--max-depth",
    default=CrawlSettings.max_depth,
    help="The most links to follow from a start address.",
)
@click.option(
    "--max-size", default=CrawlSettings.max_size, metavar="MB", help="The largest response to read."
)
@click.option(
    "--time", default=CrawlSettings.time, metavar="SECONDS", help="Stop this run after this long."
)
@click.option(
    "--timeout",
    default=CrawlSettings.timeout,
    metavar="SECONDS",
    help="The longest wait for one response.",
)
@click.option(
    "--delay",
    default=CrawlSettings.delay,
    metavar="SECONDS",
    help="The pause between two pages of a site.",
)
@click.option("--contact", default="", help="Your e-mail or web address, for the sites' owners.")
@encoding_option("--sites")
@json_option
def crawl(
    urls: tuple[str, ...],
    output: Path,
    sites: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Collect the articles of web sites.

    Each URL is a page, a sitemap or a feed. Run the same command again to continue a crawl.
    """
    from flmopt.crawl.addresses import read_sites
    from flmopt.crawl.sites import crawl_sites

    protect_inputs(output, [sites])
    if files := [url for url in urls if os.path.isfile(url)]:  # noqa: PTH113 (Path raises on long names)
        raise click.UsageError(f"{files[0]} is a file. Give a list of addresses with --sites.")
    logging.getLogger("trafilatura").setLevel(logging.CRITICAL)  # the summary has its complaints
    summary = crawl_sites([*urls, *(read_sites(sites) if sites else [])], output, **options)
    if as_json:
        echo_json(asdict(summary))
    else:
        click.echo(f"Kept {summary.pages:,} pages, {summary.words:,} words.")
        for reason, count in sorted(summary.skipped.items(), key=lambda item: -item[1]):
            click.echo(f"Skipped {count:,}: {reason}, such as {summary.examples[reason]}")
    if summary.pages:
        click.echo(f"Wrote {output}.", err=True)
    if summary.interrupted:
        click.echo("Run the same command again to continue.", err=True)
        sys.exit(INTERRUPTED)
    if not summary.pages:
        raise click.ClickException("No text, so nothing was written. The summary says why.")
