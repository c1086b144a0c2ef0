import pytest
from blog_server import paragraphs, wordpress

from flmopt.crawl.addresses import normalise, site_of
from flmopt.crawl.pages import parse
from flmopt.crawl.web import Download

ROOT = "https://blog.invalid"
SENTENCE = "इसके बाद आपको अपने phone में यह app खोलना होगा और थोड़ा इंतज़ार करना होगा।"


def page(html, encoding="utf-8"):
    body = html.encode(encoding, "xmlcharrefreplace")
    return parse(Download(f"{ROOT}/post/", "text/html", encoding, body), is_start=False)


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


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding):
    assert page(wordpress("café"), encoding).text.split("\n") == paragraphs("café")


def test_a_pages_own_wishes():
    unlisted = page(wordpress("a", head='<meta name="ROBOTS" content="NOINDEX, follow">'))
    assert (unlisted.text, unlisted.skipped) == ("", "marked noindex") and unlisted.links
    assert page(wordpress("a", head='<meta name="robots" content="nofollow">')).links == []
    extra = '<a href="x" rel="ugc nofollow">x</a> <a href="y">y</a>'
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
