import pytest
from blog_server import paragraphs, wordpress

from flmopt.crawl.addresses import normalise, site_of
from flmopt.crawl.pages import parse
from flmopt.crawl.web import Download

ROOT = "https://blog.invalid"
SENTENCE = "इसके बाद आपको अपने phone में यह app खोलना होगा और थोड़ा इंतज़ार करना होगा।"


def page(content, kind="text/html", tags=()):
    body = content.encode() if isinstance(content, str) else content
    return parse(Download(f"{ROOT}/post/", kind, body, tags), is_start=False)


@pytest.mark.parametrize(
    ("markup", "kept"),
    [
        ("<pre><code>int main() { return 0; }</code></pre>", []),
        ("<p><code>int x;<br>int y;</code></p>", []),
        ('<div class="syntaxhighlighter cpp"><p>int x = some_long_function_name();</p></div>', []),
        ("<p>यहाँ <code>printf</code> से <b>out</b>put छपता है।</p>", ["यहाँ printf से output छपता है।"]),
        (f"<p>{SENTENCE.replace(' ', chr(10), 3)}</p>", [SENTENCE]),
        (f"<ul><li>{SENTENCE}</li><li>दूसरा step</li></ul>", [SENTENCE, "दूसरा step"]),
        (f"<blockquote><p>{SENTENCE}</p></blockquote>", [SENTENCE]),
        (f"<table><tr><th>नाम</th></tr><tr><td>{SENTENCE}</td></tr></table>", ["नाम", SENTENCE]),
        ("<p>यह phone अच्छा है | इसे buy कीजिए |</p>", ["यह phone अच्छा है | इसे buy कीजिए |"]),
    ],
)
def test_prose_stays_and_code_blocks_go(markup, kept):
    last = "अंत में computer को एक बार restart कर लीजिए।"
    text = page(wordpress("a", extra=f"{markup}<p>{last}</p>")).text
    assert text.split("\n") == [*paragraphs("a"), *kept, last]


@pytest.mark.parametrize(
    ("encoding", "header", "head"),
    [
        ("utf-8", "", ""),
        ("utf-8-sig", "", ""),
        ("utf-16", "", ""),
        ("utf-16", "; charset=utf-8", '<meta charset="utf-16">'),
        ("utf-8-sig", "; charset=iso-8859-1", ""),
        ("cp1252", "; charset=iso-8859-1", '<meta charset="utf-8">'),
        ("cp1252", "", '<meta charset="windows-1252">'),
        ("cp1252", "", '<meta http-equiv="Content-Type" content="text/html; charset=latin1">'),
        ("utf-8", "; charset=hex", ""),
    ],
)
def test_a_page_is_decoded_as_the_html_standard_says(encoding, header, head):
    body = wordpress("niño’s café", head=head).encode(encoding, "xmlcharrefreplace")
    assert page(body, "text/html" + header).text.split("\n") == paragraphs("niño’s café")


@pytest.mark.parametrize(
    ("tag", "has_text", "has_links"),
    [
        ("noindex, nofollow", False, False),
        ("NONE", False, False),
        ("nofollow", True, False),
        ("max-image-preview: none", True, True),
        ("max-snippet:-1, max-image-preview:none, noindex", False, True),
        ("unavailable_after: 25 Jun 2110 15:00:00 PST, nofollow", True, False),
        ("otherbot: noindex, nofollow", True, True),
        ("otherbot: nofollow, FLMopt: noindex", False, True),
    ],
)
def test_robots_tags_in_the_header_or_the_page(tag, has_text, has_links):
    meta = f'<meta name="Robots" content="{tag}">'
    for found in (page(wordpress("a"), tags=("noarchive", tag)), page(wordpress("a", head=meta))):
        assert (bool(found.text), bool(found.links)) == (has_text, has_links)


@pytest.mark.parametrize("body", ["blog", "home blog", "blog paged", "blog hfeed", "archive tag"])
def test_wordpress_lists_of_posts(body):
    listing = page(wordpress("a", body=body))
    assert (listing.text, listing.skipped) == ("", "list of posts") and listing.links


def test_an_xhtml_page_with_its_encoding_in_the_declaration():
    html = '<?xml version="1.0" encoding="iso-8859-1"?>\n' + wordpress("café")
    body = html.encode("latin-1", "xmlcharrefreplace")
    assert page(body, "application/xhtml+xml").text.split("\n") == paragraphs("café")


def test_a_post_with_the_class_blog_is_kept():
    assert page(wordpress("a", body="blog single-post")).text
    assert page(wordpress("a", body="blog").replace("type-post", "")).text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "document",
    [
        "\r\nROOT/x/a\r\n\r\nROOT/x/y/é \r\n",
        """<s:urlset xmlns:s="urn:s"><s:url><s:loc>ROOT/x/a</s:loc></s:url>
        <s:url><s:loc><![CDATA[ROOT/x/y/é]]></s:loc></s:url></s:urlset>""",
        """<rss><channel><item><guid>ROOT/x/a</guid></item>
        <item><guid isPermaLink="false">ROOT/?p=1</guid></item><item><guid>17</guid></item>
        <item><link>ROOT/x/y/é</link><guid>ROOT/?p=2</guid></item></channel></rss>""",
        """<feed xmlns="http://www.w3.org/2005/Atom" xml:base="/x/"><entry><link href="a"/></entry>
        <entry xml:base="y/"><link href="é"/></entry></feed>""",
    ],
    ids=["text sitemap", "prefixed sitemap", "guid", "xml:base"],
)
def test_sitemaps_and_feeds(document, encoding):
    body = document.replace("ROOT", ROOT).encode(encoding)
    assert page(body, "text/plain").links == [f"{ROOT}/x/a", f"{ROOT}/x/y/%C3%A9"]


def test_a_pages_own_wishes():
    unlisted = page(wordpress("a", head='<meta name="ROBOTS" content="NOINDEX, follow">'))
    assert (unlisted.text, unlisted.skipped) == ("", "marked noindex") and unlisted.links
    assert page(wordpress("a", head='<meta name="robots" content="nofollow">')).links == []
    extra = '<a href="x" rel="ugc nofollow">x</a> <a href="y">y</a>'
    extra += '<a href="z" rel="NOFOLLOW">z</a> <a href="w" rel="noopener,nofollow">w</a>'
    found = page(wordpress("a", head='<base href="/base/">', extra=extra)).links
    assert found == [f"{ROOT}/", f"{ROOT}/about/", f"{ROOT}/base/y"]


def test_a_sitemap_cannot_read_files(write):
    secret = write(f"{ROOT}/secret")
    xml = f"""<!DOCTYPE urlset [<!ENTITY x SYSTEM "{secret.as_uri()}">]>
    <urlset><url><loc>&x;</loc></url><url><loc>{ROOT}/a</loc></url></urlset>"""
    assert page(xml).links == [f"{ROOT}/a"]


@pytest.mark.parametrize(
    ("link", "address"),
    [
        ("../a b?p=1&utm_medium=x#top", f"{ROOT}/a%20b?p=1"),
        ("//BLOG.invalid:443", f"{ROOT}/"),
        ("?m=201701", f"{ROOT}/post/?m=201701"),
        (f"{ROOT}@other.invalid/", "https://other.invalid/"),
        ("file:///a", None),
        ("http://[bad", None),
        ("x" * 2000, None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_addresses(link, address):
    assert normalise(link, f"{ROOT}/post/") == address


def test_sites():
    assert site_of("http://www.blog.invalid/a") == site_of(ROOT) != site_of(f"{ROOT}.other.invalid")
