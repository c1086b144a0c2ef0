"""What a download gives: the text of its article, and further addresses."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

from lxml import etree

from flmopt.crawl.addresses import normalise
from flmopt.crawl.settings import PageError
from flmopt.crawl.web import Download

with warnings.catch_warnings(action="ignore"):  # its unused downloader asks for PySocks
    import trafilatura

MAX_ELEMENTS = 30_000
MAX_LINKS = 50_000  # what a sitemap may hold


def _has(attribute: str, *words: str) -> str:
    """An XPath test that a list such as `class` has one of the words."""
    spaced = f"concat(' ', normalize-space(@{attribute}), ' ')"
    return "(" + " or ".join(f"contains({spaced}, ' {word} ')" for word in words) + ")"


_XML_ROOT = re.compile(rb"<(urlset|sitemapindex|rss|feed|rdf:RDF)[\s>]")
_XML_LINKS = """
    /*/*[local-name() = 'url' or local-name() = 'sitemap']/*[local-name() = 'loc']/text()
    | //*[local-name() = 'item']/*[local-name() = 'link']/text()
    | //*[local-name() = 'entry']/*[local-name() = 'link'][not(@rel) or @rel = 'alternate']/@href
    | //*[local-name() = 'link'][@rel = 'next']/@href"""
_LINKS = f"//a[not({_has('rel', 'nofollow')})]/@href | //link[@rel = 'next']/@href"
_FEEDS = "//link[@type = 'application/rss+xml' or @type = 'application/atom+xml']/@href"
_ROBOTS = "//meta[translate(@name, 'ROBTS', 'robts') = 'robots' or @name = 'flmopt']/@content"
_MEDIA = re.compile(r"\.(jpe?g|png|gif|webp|svg|ico|mp[34]|pdf|zip|rar|apk|exe|css|js)$", re.I)
# How WordPress and Blogger mark the pages that only repeat posts.
_LISTING = f"""
    //body[{_has("class", "archive", "search-results")}
        or {_has("class", "blog")} and {_has("class", "home", "paged")}]
    | //script[contains(., "'pageType': 'index'") or contains(., "'pageType': 'archive'")]"""
# Code inside a sentence stays, as it fills a word's place.
_NOT_ARTICLE = f"""
    //nav | //footer | //pre | //code[br or not(../text()[normalize-space()])]
    | //div[@class][{_has("class", "syntaxhighlighter", "crayon-syntax", "gist")}]"""
_MARKUP = re.compile(r"^ *(- |\d+\. )|^\|(---\|)+$")


@dataclass(frozen=True)
class Page:
    links: list[str]
    text: str = ""
    skipped: str = ""  # why an HTML page gives no text


def parse(download: Download, is_start: bool) -> Page:
    """Only start pages give feeds: a post's own feed holds its comments."""
    try:
        if _XML_ROOT.search(download.body, 0, 2000):
            parser = etree.XMLParser(recover=True, resolve_entities=False, no_network=True)
            tree = etree.fromstring(download.body.strip(), parser)
            return Page(_resolve(tree.xpath(_XML_LINKS), download.url))
        return _parse_html(download, is_start)
    except PageError:
        raise
    except Exception as cause:  # whatever a stranger's markup does to a parser, the crawl goes on
        raise PageError("broken markup", repr(cause)) from None


def _parse_html(download: Download, is_start: bool) -> Page:
    if download.content_type and "html" not in download.content_type.lower():
        raise PageError("not a page", download.content_type)
    tree = trafilatura.load_html(download.body.decode(download.encoding, "replace"))
    if tree is None:
        raise PageError("broken markup")
    if tree.xpath("count(//*)") > MAX_ELEMENTS:
        raise PageError("too large", f"over {MAX_ELEMENTS:,} elements")
    wishes = set(re.split(r"[\s,]+", " ".join(tree.xpath(_ROBOTS)).lower()))
    found = tree.xpath(f"{_FEEDS} | {_LINKS}" if is_start else _LINKS)
    base = normalise(tree.xpath("string(//base/@href)"), download.url) or download.url
    links = [] if wishes & {"nofollow", "none"} else _resolve(found, base)
    if wishes & {"noindex", "none"}:
        return Page(links, skipped="marked noindex")
    if tree.xpath(_LISTING):
        return Page(links, skipped="list of posts")
    # Without favor_precision, a short post comes with the whole page's menus.
    text = trafilatura.extract(
        tree, include_comments=False, favor_precision=True, prune_xpath=_NOT_ARTICLE
    )
    text = _paragraphs(text or "")
    return Page(links, text, "" if text else "no article text")


def _resolve(links: Iterable[str], base: str) -> list[str]:
    addresses = (normalise(link, base) for link in list(dict.fromkeys(links))[:MAX_LINKS])
    return [url for url in addresses if url and not _MEDIA.search(urlsplit(url).path)]


def _paragraphs(text: str) -> str:
    """Without trafilatura's marks for lists and tables. Each cell is a paragraph."""
    lines = (_MARKUP.sub("", line) for line in text.splitlines())
    parts = (re.split(r"(?<!\\)\|", line) if line.startswith("|") else [line] for line in lines)
    cells = (" ".join(cell.replace("\\|", "|").split()) for part in parts for cell in part)
    return "\n".join(filter(None, cells))
