"""What a download gives: the text of its article, and further addresses."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from string import ascii_lowercase, ascii_uppercase
from typing import Any
from urllib.parse import urlsplit

from lxml import etree
from w3lib.encoding import html_to_unicode

from flmopt.crawl.addresses import normalise
from flmopt.crawl.settings import PageError
from flmopt.crawl.web import AGENT, HEAD, Download

with warnings.catch_warnings(action="ignore"):  # its unused downloader asks for PySocks
    import trafilatura

MAX_ELEMENTS = 30_000
MAX_LINKS = 50_000  # what a sitemap may hold


def _has(value: str, *words: str) -> str:
    """An XPath test that a list such as `@class` has one of the words."""
    spaced = f"concat(' ', normalize-space({value}), ' ')"
    return "(" + " or ".join(f"contains({spaced}, ' {word} ')" for word in words) + ")"


def _keywords(attribute: str) -> str:
    """An XPath value for an attribute in which letter case and commas do not matter."""
    return f"translate(@{attribute}, '{ascii_uppercase},', '{ascii_lowercase} ')"


_TEXT_SITEMAP = re.compile(r"\s*https?://")
_XML_ROOT = re.compile(r"<((\w+:)?(urlset|sitemapindex)|rss|feed|rdf:RDF)[\s>]")
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_XML_LINKS = """
    /*/*[local-name() = 'url' or local-name() = 'sitemap']/*[local-name() = 'loc']/text()
    | //*[local-name() = 'item']/*[local-name() = 'link']/text()
    | //*[local-name() = 'item'][not(*[local-name() = 'link'][normalize-space()])]
        /guid[not(@isPermaLink = 'false')][contains(., '://')]/text()
    | //*[local-name() = 'entry']/*[local-name() = 'link'][not(@rel) or @rel = 'alternate']/@href
    | //*[local-name() = 'link'][@rel = 'next']/@href"""
_LINKS = f"""
    //a[not(@rel and {_has(_keywords("rel"), "nofollow")})]/@href
    | //link[{_has(_keywords("rel"), "next")}]/@href"""
_FEEDS = f"//link[{_has(_keywords('type'), 'application/rss+xml', 'application/atom+xml')}]/@href"
_ROBOTS = f"//meta[{_has(_keywords('name'), 'robots', AGENT)}]/@content"
_WITH_VALUE = re.compile(r"(max-(snippet|(image|video)-preview)|unavailable_after)\s*:\s*[^\s,]*")
_FOR_AGENT = re.compile(r"(?<![\w-])([a-z][\w-]*)\s*:")
_MEDIA = re.compile(r"\.(jpe?g|png|gif|webp|svg|ico|mp[34]|pdf|zip|rar|apk|exe|css|js)$", re.I)
# How WordPress and Blogger mark the pages that only repeat posts.
_WORDPRESS = f"""
    //link[contains(@href, '/wp-content/') or contains(@href, '/wp-includes/')]
    or //meta[starts-with(@content, 'WordPress')] or //*[@class][{_has("@class", "type-post")}]"""
# Other systems give the class `blog` to single posts too.
_LISTING = f"""
    //body[{_has("@class", "archive", "search-results")}]
    | //body[{_has("@class", "blog")}][{_has("@class", "home", "paged")}
        or not({_has("@class", "single", "single-post")})
        and ({_WORDPRESS} or count(//article) > 1 and not(//article//h1))]
    | //script[contains(., "'pageType': 'index'") or contains(., "'pageType': 'archive'")]"""
# Code inside a sentence stays, as it fills a word's place.
_NOT_ARTICLE = f"""
    //nav | //footer | //pre | //code[br or not(../text()[normalize-space()])]
    | //div[@class][{_has("@class", "syntaxhighlighter", "crayon-syntax", "gist")}]"""
_MARKUP = re.compile(r"^ *(- |\d+\. )|^\|(---\|)+$")


@dataclass(frozen=True)
class Page:
    links: list[str]
    text: str = ""
    skipped: str = ""  # why an HTML page gives no text


def parse(download: Download, is_start: bool) -> Page:
    """Only start pages give feeds: a post's own feed holds its comments."""
    try:
        _, text = html_to_unicode(download.content_type, download.body)
        wishes = _wishes(download.robots_tags)
        if _XML_ROOT.search(text, 0, HEAD):
            links = _xml_links(text, download.url)
        elif _TEXT_SITEMAP.match(text):
            links = _resolve((line for line in text.splitlines() if "://" in line), download.url)
        else:
            return _parse_html(text, download, wishes, is_start)
        return Page([] if "nofollow" in wishes else links)
    except PageError:
        raise
    except Exception as cause:  # whatever a stranger's markup does to a parser, the crawl goes on
        raise PageError("broken markup", repr(cause)) from None


def _wishes(tags: Iterable[str]) -> set[str]:
    """The rules of robots tags that hold for this crawler, and not for `otherbot: noindex`."""
    wishes: set[str] = set()
    for tag in tags:
        general, *parts = _FOR_AGENT.split(_WITH_VALUE.sub("", tag.lower()))
        own = [rules for name, rules in zip(parts[::2], parts[1::2], strict=True) if name == AGENT]
        wishes.update(re.split(r"[\s,;]+", " ".join([general, *own])))
    return wishes | {"noindex", "nofollow"} if "none" in wishes else wishes


def _xml_links(text: str, url: str) -> list[str]:
    parser = etree.XMLParser(
        encoding="utf-8", recover=True, resolve_entities=False, no_network=True
    )
    found = etree.fromstring(text.strip().encode(), parser).xpath(_XML_LINKS)
    links = (normalise(x, _xml_base(x.getparent(), url)) for x in islice(found, MAX_LINKS))
    return _pages(links)


def _xml_base(element: Any, url: str) -> str:
    """Each `xml:base` from the root down to the element is relative to the one before."""
    for each in reversed([element, *element.iterancestors()]):
        if base := each.get(_XML_BASE):
            url = normalise(base, url) or url
    return url


def _parse_html(html: str, download: Download, wishes: set[str], is_start: bool) -> Page:
    if download.content_type and "html" not in download.content_type.lower():
        raise PageError("not a page", download.content_type)
    tree = trafilatura.load_html(html)
    if tree is None:
        raise PageError("broken markup")
    if tree.xpath("count(//*)") > MAX_ELEMENTS:
        raise PageError("too large", f"over {MAX_ELEMENTS:,} elements")
    wishes = wishes | _wishes(tree.xpath(_ROBOTS))
    found = tree.xpath(f"{_FEEDS} | {_LINKS}" if is_start else _LINKS)
    base = normalise(tree.xpath("string(//base/@href)"), download.url) or download.url
    links = [] if "nofollow" in wishes else _resolve(found, base)
    if "noindex" in wishes:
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
    return _pages(normalise(link, base) for link in islice(dict.fromkeys(links), MAX_LINKS))


def _pages(addresses: Iterable[str | None]) -> list[str]:
    return [url for url in addresses if url and not _MEDIA.search(urlsplit(url).path)]


def _paragraphs(text: str) -> str:
    """Without trafilatura's marks for lists and tables. Each cell is a paragraph."""
    lines = (_MARKUP.sub("", line) for line in text.splitlines())
    parts = (re.split(r"(?<!\\)\|", line) if line.startswith("|") else [line] for line in lines)
    cells = (" ".join(cell.replace("\\|", "|").split()) for part in parts for cell in part)
    return "\n".join(filter(None, cells))
