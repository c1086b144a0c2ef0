"""HTTP servers on loopback that imitate WordPress and Blogger sites. The text is model-written."""

import gzip
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

HTML, XML = "text/html; charset=UTF-8", "application/xml"
MENU = '<ul><li><a href="/">MENU घर</a></li><li><a href="/about/">MENU about</a></li></ul>'
COMMENT = "<p>COMMENT बहुत अच्छी post है भाई, ऐसी ही जानकारी आगे भी share करते रहिए।</p>" * 3


class Server(ThreadingHTTPServer):
    """`routes` maps a path to HTML, a function of the handler, or a list of these to go through."""

    def __init__(self, routes, tls):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.routes, self.paths, self.agents = dict(routes), [], set()
        self.closing = threading.Event()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        self.server.agents.add(self.headers["User-Agent"])
        route = self.server.routes.get(self.path, reply(status=404))
        if isinstance(route, list):
            route = route.pop(0) if len(route) > 1 else route[0]
        with suppress(OSError):  # the client may hang up
            (reply(route) if isinstance(route, str) else route)(self)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    """Starts servers. No proxy stands between them and the code under test."""
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "*")
    with ExitStack() as stack:

        def start(routes=(), tls=None):
            server = stack.enter_context(Server(routes, tls))
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            stack.callback(server.closing.set)
            return server

        yield start


def reply(body=b"", kind=HTML, status=200, **headers):
    """In a text, ROOT stands for the server's own address."""

    def send(handler):
        data = body.replace("ROOT", handler.server.url).encode() if isinstance(body, str) else body
        handler.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(data), **headers}.items():
            handler.send_header(name.replace("_", "-"), str(value))
        handler.end_headers()
        handler.wfile.write(data)

    return send


def redirect(to):
    return reply(status=301, Location=to)


def robots(*lines):
    return reply("\n".join(["User-agent: *", *lines]), "text/plain")


def endless(head, chunk, pause=0):
    def send(handler):
        handler.wfile.write(head)
        while not handler.server.closing.wait(pause):
            handler.wfile.write(chunk)

    return send


def paragraphs(topic):
    return [
        f"आज हम सीखेंगे कि {topic} को अपने laptop पर कैसे install करते हैं। यह काम बहुत आसान है।",
        f"सबसे पहले {topic} की settings खोलिए और अपना password बदल दीजिए, ताकि खाता सुरक्षित रहे।",
        f"This paragraph about {topic} is in English only, as some paragraphs of such blogs are.",
    ]


def links(*targets):
    return "".join(f'<a href="{target}">LINK</a> ' for target in targets)


def wordpress(topic, *targets, extra="", body="single single-post", head=""):
    article = "".join(f"<p>{text}</p>\n" for text in paragraphs(topic))
    return f"""<!DOCTYPE html><html lang="hi"><head><title>Blog</title>{head}</head>
<body class="{body}"><header id="masthead"><nav class="main-navigation">{MENU}</nav></header>
<main id="main"><article class="post type-post hentry"><div class="entry-content">{article}{extra}
<div class="sharedaddy"><h3>SHARE this:</h3></div></div></article>
<div id="comments" class="comments-area"><ol class="comment-list"><li>{COMMENT}</li></ol></div>
</main><aside id="secondary" class="widget-area">{links(*targets)}</aside>
<footer id="colophon"><p>FOOTER Proudly powered by WordPress</p></footer></body></html>"""


def blogger(topic, *targets, kind="item"):
    """Blogger's editor writes line breaks, not paragraphs."""
    article = "<br />\n<br />\n".join(paragraphs(topic))
    return f"""<!DOCTYPE html><html class='v2'><head><title>Notes</title>
<link rel='alternate' type='application/atom+xml' href='/feeds/posts/default'/></head><body>
<div class='widget PageList'>{MENU}</div><div class='widget Blog'><div class='post hentry'>
<div class='post-body entry-content'><div dir="ltr" trbidi="on">{article}</div></div>
<div class='post-footer'>FOOTER Posted by admin</div></div>
<div class='comments' id='comments'><dl><dd class='comment-body'>{COMMENT}</dd></dl></div>
<div class='blog-pager'>{links(*targets)}</div></div><script>
_WidgetManager._SetDataContext([{{'name': 'blog', 'data': {{'pageType': '{kind}'}}}}]);
</script></body></html>"""


def sitemap(root, entry, *paths):
    entries = "".join(f"<{entry}><loc> ROOT{path} </loc></{entry}>" for path in paths)
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    return f'\n<?xml version="1.0"?><{root} xmlns="{namespace}">{entries}</{root}>'


def _zipped_sitemap(handler):
    text = sitemap("urlset", "url", "/mapped/").replace("ROOT", handler.server.url)
    data = gzip.compress(gzip.compress(text.encode()))
    reply(data, "application/x-gzip", Content_Encoding="gzip")(handler)


WORDPRESS = {
    "/robots.txt": robots("Disallow: /wp-admin/", "Disallow: /*?s=", "Sitemap: ROOT/index.xml"),
    "/": wordpress(
        "home",
        *("/linked/", "/linked/#comments", "/linked/?replytocom=5", "/linked", "/हिंदी/"),
        *("/wp-admin/", "/?s=word", "/logo.PNG", "mailto:a@example.invalid", "javascript:void(0)"),
        body="home blog",
        head='<link rel="alternate" type="application/rss+xml" href="/feed/">',
    ),
    "/index.xml": reply(sitemap("sitemapindex", "sitemap", "/posts.xml.gz"), XML),
    "/posts.xml.gz": _zipped_sitemap,
    "/feed/": reply(
        "<rss><channel><item><link>ROOT/fed/?utm_source=rss</link></item></channel></rss>",
        "application/rss+xml",
    ),
    "/linked": redirect("/linked/"),
    "/linked/": wordpress("linked", "/%e0%a4%b9%e0%a4%bf%e0%a4%82%e0%a4%a6%e0%a5%80/"),
    "/%E0%A4%B9%E0%A4%BF%E0%A4%82%E0%A4%A6%E0%A5%80/": wordpress("hindi"),
    "/mapped/": wordpress("mapped"),
    "/fed/": wordpress("fed"),
}

BLOGGER = {
    "/robots.txt": robots("Disallow: /search", "Allow: /"),
    "/": blogger("home", "/2017/01/a.html?m=1", "/search/label/C", kind="index"),
    "/feeds/posts/default": reply(
        """<feed xmlns='http://www.w3.org/2005/Atom'><entry>
        <link rel='replies' href='ROOT/feeds/1/comments/default'/>
        <link rel='alternate' href='ROOT/2017/02/b.html'/></entry></feed>""",
        "application/atom+xml",
    ),
    "/2017/01/a.html": blogger("pointers", "/2017/01/a.html?showComment=1#c1"),
    "/2017/02/b.html": blogger("arrays"),
}
