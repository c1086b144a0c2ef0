import asyncio
import gzip
import json
import shutil
import signal
import sqlite3
import ssl
import subprocess
import sys
import threading
from contextlib import closing
from ipaddress import ip_address
from pathlib import Path

import blog_server
import pytest
from blog_server import (
    BLOGGER,
    WORDPRESS,
    endless,
    links,
    paragraphs,
    redirect,
    reply,
    robots,
    wordpress,
)

from flmopt.crawl import addresses, web
from flmopt.crawl.addresses import read_sites
from flmopt.crawl.settings import CrawlError
from flmopt.crawl.sites import crawl_sites

serve = blog_server.serve
OK = b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n"


@pytest.fixture
def output(tmp_path):
    return tmp_path / "नया folder" / "pages.jsonl"


@pytest.fixture
def crawl(output):
    return lambda *urls, delay=0, **options: crawl_sites(urls, output, delay=delay, **options)


@pytest.fixture
def pauses(monkeypatch):
    """The pauses that the crawler asks for, on a clock that stands still."""
    asked = []

    async def sleep(seconds):
        asked.append(max(seconds, 0))

    monkeypatch.setattr(web, "sleep", sleep)
    monkeypatch.setattr(web, "monotonic", lambda: 0)
    monkeypatch.setattr(web, "time", lambda: 0)
    return asked


def texts(output):
    return [json.loads(line)["text"] for line in output.read_text("utf-8").splitlines()]


def articles(*topics):
    return ["\n".join(paragraphs(topic)) for topic in topics]


def site(**routes):
    """A start page that links to each route, and then to a good page."""
    routes = {f"/{name}": route for name, route in {**routes, "good": wordpress("good")}.items()}
    return {"/": f"<html><body><nav>{links(*routes)}</nav></body></html>", **routes}


def test_wordpress_through_links_sitemaps_and_feed(serve, crawl, output):
    server = serve(WORDPRESS)
    summary = crawl(server.url, contact="me@example.invalid")
    assert texts(output) == articles("hindi", "fed", "linked", "mapped")
    assert sorted(server.paths) == sorted([*WORDPRESS, "/about/"])
    assert summary.skipped == {
        "list of posts": 1,
        "HTTP 404": 1,
        "duplicate": 1,
        "forbidden by robots.txt": 2,
    }
    [agent] = server.agents
    assert agent.startswith("flmopt/") and "me@example.invalid" in agent


def test_blogger_from_the_command_line(serve, cli, write, output):
    server = serve(BLOGGER)
    arguments = "crawl", "--sites", write(server.url), "-o", output, "--delay=0"
    assert f"Skipped 1: forbidden by robots.txt, such as {server.url}/search" in cli(*arguments)
    assert texts(output) == articles("pointers", "arrays")
    assert json.loads(output.read_text("utf-8").split("\n")[0])["url"].endswith("/2017/01/a.html")
    assert json.loads(cli(*arguments, "--json"))["pages"] == 2
    assert sorted(server.paths) == sorted([*BLOGGER, "/about/"])  # the second run asked for none


@pytest.mark.parametrize(("start", "topic"), [("/feed/", "fed"), ("/posts.xml.gz", "mapped")])
def test_a_feed_or_sitemap_is_a_start(serve, crawl, output, start, topic):
    crawl(serve({**WORDPRESS, "/robots.txt": robots()}).url + start, max_depth=1)
    assert texts(output) == articles(topic)


def test_only_code_switched_sentences(serve, crawl, output):
    extra = "<p>पूरी जानकारी के लिए आप https://example.invalid/a पर जाकर देख सकते हैं।</p>"
    english = f"<html><body><article><p>{paragraphs('x')[2]}</p></article></body></html>"
    server = serve(site(good_too=wordpress("mixed", extra=extra), english=english))
    assert crawl(server.url, code_switched=True).skipped["no code-switched sentence"] == 1
    kept = texts(output)[1].split("\n")
    assert [line.split()[0] for line in kept] == ["आज", "सबसे"] and "आसान" not in kept[0]


FAULTS = {
    "missing": (reply(status=404), "HTTP 404"),
    "failing": (reply(status=500), "HTTP 500"),
    "hang-up": (lambda handler: None, "connection failed"),
    "cut short": (reply("<html>", **{"Content-Length": 99}), "connection failed"),
    "endless": (endless(OK + b"\r\n", b"<p>x</p>" * 9999), "too large"),
    "trickling body": (endless(OK + b"\r\n", b"x", 0.05), "timeout"),
    "trickling head": (endless(OK + b"X-Slow: ", b"x", 0.05), "timeout"),
    "bomb": (reply(gzip.compress(b" " * 5_000_000), Content_Encoding="gzip"), "too large"),
    "bad gzip": (reply(b"\x1f\x8b\x08 torn", Content_Encoding="gzip"), "broken response"),
    "brotli": (reply(b"abc", Content_Encoding="br"), "broken response"),
    "crowded": (f"<html><body>{'<p>x</p>' * 40_000}</body></html>", "too large"),
    "empty": ("", "broken markup"),
    "plain text": (reply("Some notes.", "text/plain"), "not a page"),
    "noindex": (reply(wordpress("a"), X_Robots_Tag="noindex"), "marked noindex"),
    "binary": (reply(b"%PDF", "application/pdf"), "not a page"),
    "loop": (redirect("/bad"), "too many redirects"),
    "bad target": (redirect("http://127.0.0.1:port"), "connection failed"),
    "forbidden target": (redirect("/private"), "forbidden by robots.txt"),
    "copy": (wordpress("good"), "duplicate"),
}


@pytest.mark.parametrize(("route", "reason"), FAULTS.values(), ids=FAULTS)
def test_one_bad_page_is_skipped_and_named(serve, crawl, output, route, reason):
    server = serve({**site(bad=route), "/robots.txt": robots("Disallow: /private")})
    summary = crawl(server.url, max_depth=1, max_size=1, timeout=0.5 if reason == "timeout" else 30)
    assert summary.examples[reason].startswith(
        server.url + ("/good" if reason == "duplicate" else "/bad")
    )
    assert texts(output) == articles("good") and "/private" not in server.paths


def test_nothing_off_the_given_sites_is_requested(serve, crawl, output):
    other = serve({"/post": wordpress("other")})
    server = serve(site(away=redirect(other.url + "/post"), linking=wordpress("a", other.url)))
    server.routes["/robots.txt"] = robots(f"Sitemap: {other.url}/sitemap.xml")
    summary = crawl(server.url)
    assert other.paths == [] and summary.skipped["link off the given sites"] == 2
    assert other.url in summary.examples["redirect off the given sites"]
    crawl(server.url, other.url)
    assert articles("other")[0] in texts(output)


def test_an_unreadable_robots_file_forbids_everything(serve, crawl, output):
    for route in (reply(status=503), redirect("/robots.txt")):
        server = serve({"/robots.txt": route, "/": wordpress("a")})
        assert "robots.txt cannot be read" in crawl(server.url).skipped
        assert set(server.paths) == {"/robots.txt"}
    assert not output.exists()


def test_robots_and_the_start_page_may_redirect_to_one_page(serve, crawl, output):
    moved = {"/robots.txt": redirect("/hi/"), "/": redirect("/hi/")}
    crawl(serve({**moved, "/hi/": wordpress("a", "/good"), "/good": wordpress("good")}).url)
    assert texts(output) == articles("good", "a")


def test_robots_on_another_host_rule_the_first_site(serve, crawl, output):
    other = serve({"/rules.txt": robots("Disallow: /private", "Sitemap: ROOT/sitemap.xml")})
    moved = {"/robots.txt": redirect(other.url + "/rules.txt")}
    server = serve({**site(private=wordpress("private")), **moved})
    assert crawl(server.url).skipped["forbidden by robots.txt"] == 1
    assert texts(output) == articles("good") and other.paths == ["/rules.txt"]


@pytest.mark.parametrize(
    ("source", "target", "followed"),
    [
        (["1.2.3.4"], ["1.2.3.5"], True),
        (["1.2.3.4"], ["1.2.3.5", "10.0.0.1"], False),
        ([], ["127.0.0.1"], False),
        (["10.0.0.1"], ["10.0.0.2"], True),
        (["10.0.0.1"], ["fe80::1"], False),
    ],
)
def test_robots_never_lead_into_a_private_network(
    serve, crawl, monkeypatch, source, target, followed
):
    """Both servers are on loopback. Only the check sees the made-up numbers."""
    other = serve()
    server = serve({"/robots.txt": redirect(other.url + "/robots.txt"), "/": wordpress("a")})

    async def resolve(address):
        return list(map(ip_address, target if address.startswith(other.url + "/") else source))

    monkeypatch.setattr(addresses, "_resolve", resolve)
    summary = crawl(server.url, max_depth=0)
    assert (summary.pages, len(other.paths)) == (followed, followed)
    assert followed or "private network" in summary.examples["robots.txt cannot be read"]


@pytest.mark.parametrize("packed", [False, True])
def test_a_sitemap_may_be_larger_than_a_page(serve, crawl, output, packed):
    server = serve({"/good": wordpress("good"), "/text": wordpress("text")})
    padding = f"<!--{' ' * 1_000_000}-->" * 11
    xml = f"<urlset>{padding}<url><loc>{server.url}/good</loc></url></urlset>".encode()
    server.routes["/map"] = reply(gzip.compress(xml, 1) if packed else xml, "application/xml")
    server.routes["/map.txt"] = reply("ROOT/text\n", "text/plain")
    server.routes["/large"] = f"<html>{padding}</html>"
    summary = crawl(*(server.url + path for path in ("/map", "/map.txt", "/large")), max_depth=1)
    assert texts(output) == articles("good", "text") and summary.skipped["too large"] == 1
    lowered = crawl_sites(server.url + "/map", output.with_name("other"), max_size=1, delay=0)
    assert lowered.skipped == {"too large": 1}


def test_robots_rules_for_flmopt_by_name(serve, cli, output):
    rules = "\ufeffUser-agent: FLMopt\r\nDisallow: /\r\n\r\nUser-agent: *\r\nAllow: /\r\n"
    server = serve({"/robots.txt": reply(rules, "text/plain"), "/": wordpress("a")})
    assert "nothing was written" in cli("crawl", server.url, "-o", output, fails=True)
    assert server.paths == ["/robots.txt"]


def test_rules_for_a_part_of_the_name_are_not_ours(serve, crawl):
    server = serve({"/robots.txt": robots("Disallow: /", "", "User-agent: opt", "Allow: /")})
    assert crawl(server.url).skipped == {"forbidden by robots.txt": 1}


@pytest.mark.parametrize(("rule", "pause"), [("", 2), ("Crawl-delay: 7", 7), ("Crawl-delay: 1", 2)])
def test_the_longer_delay_follows_every_request(serve, crawl, pauses, rule, pause):
    server = serve({**site(moved=redirect("/new")), "/robots.txt": robots(rule)})
    crawl(server.url, delay=2, max_depth=1)
    assert pauses == [0] + [pause] * 4 and len(server.paths) == 5


@pytest.mark.parametrize(
    ("header", "pause"), [("40", 40), ("Thu, 01 Jan 1970 00:01:30 GMT", 90), ("soon", 2)]
)
def test_retry_after(serve, crawl, output, pauses, header, pause):
    server = serve({"/": [reply(status=429, Retry_After=header), wordpress("a")]})
    crawl(server.url, delay=1, max_depth=0)
    assert pauses == [0, 1, pause] and texts(output) == articles("a")


def test_a_long_retry_after_leaves_the_site_to_a_later_run(serve, crawl, output):
    server = serve(site(busy=[reply(status=503, Retry_After=86400), wordpress("busy")]))
    assert crawl(server.url).skipped["site asks for a pause of over 600 s"] == 2
    assert server.paths[-1] == "/busy"
    crawl(server.url)
    assert texts(output) == articles("busy", "good")


def test_a_site_that_keeps_failing_is_left(serve, crawl):
    server = serve(site(**{f"p{n}": reply(status=502) for n in range(30)}))
    skipped = crawl(server.url).skipped
    assert (skipped["HTTP 502"], skipped["site keeps failing"]) == (20, 11)


def test_one_site_is_crawled_while_another_waits(serve, crawl, monkeypatch):
    quick, slow = serve(site()), serve({"/robots.txt": robots("Crawl-delay: 500")})

    async def sleep(seconds):
        while seconds > 400 and "/good" not in quick.paths:
            await asyncio.sleep(0.01)

    monkeypatch.setattr(web, "sleep", sleep)
    assert crawl(slow.url, quick.url, time=20).pages == 1
    assert slow.paths == ["/robots.txt", "/"]


@pytest.mark.parametrize(("limit", "days"), [("depth", 5), ("pages", 4)])
def test_a_calendar_trap_ends(serve, crawl, limit, days):
    class Calendar:
        def get(self, path, missing):
            return f"<html><body>{links(int(path[1:]) + 1)}" if path[1:].isdigit() else missing

    server = serve()
    server.routes = Calendar()
    assert (
        crawl(f"{server.url}/1", **{f"max_{limit}": 4}).skipped[f"past the limit on {limit}"] == 1
    )
    assert server.paths[1:] == [f"/{day + 1}" for day in range(days)]


def test_the_time_limit_ends_an_open_request(serve, crawl):
    server = serve({"/": endless(OK, b"", 0.05)})
    assert crawl(server.url, time=0.3).skipped == {"past the limit on time": 1}


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_crawl_continues(serve, crawl, output, stop):
    reached = threading.Event()

    def hang(handler):
        reached.set()
        handler.server.closing.wait()

    server = serve(site(first=wordpress("first"), hung=[hang, wordpress("hung")]))
    program = (  # a shell may start the tests with Ctrl-C ignored
        "import signal, flmopt.cli; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "flmopt.cli.main()"
    )
    command = [sys.executable, "-c", program, "crawl", server.url, "-o", output, "--delay=0"]
    with subprocess.Popen(command) as process:
        try:
            assert reached.wait(60)
            with pytest.raises(CrawlError, match="a crawl is using it"):
                crawl(server.url)
        finally:
            process.send_signal(stop)
    if stop == signal.SIGINT:
        assert process.returncode == 130 and texts(output) == articles("first")
    crawl(server.url)
    assert texts(output) == articles("first", "good", "hung") and server.paths.count("/first") == 1


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_certificates_are_verified(serve, crawl, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = (
        "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test "
        "-addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    server = serve({"/": wordpress("a")}, tls)
    assert "CERTIFICATE_VERIFY_FAILED" in crawl(server.url).examples["robots.txt cannot be read"]
    assert server.paths == []
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert crawl(server.url).pages == 1


def test_a_call_from_a_notebooks_event_loop(serve, crawl):
    async def cell():
        return crawl(serve(site()).url)

    assert asyncio.run(cell()).pages == 1


def test_other_files_are_never_replaced(serve, write):
    server, path = serve(), write("mine", "pages.jsonl")
    with pytest.raises(CrawlError, match="exists, and there is no"):
        crawl_sites(server.url, path)
    state = write("no database" * 20, "pages.jsonl.state")
    with pytest.raises(CrawlError, match="not a database"):
        crawl_sites(server.url, path)
    state.unlink()
    with closing(sqlite3.connect(state)) as db:
        db.executescript("CREATE TABLE later (x); PRAGMA user_version = 2")
    with pytest.raises(CrawlError, match="format version 1"):
        crawl_sites(server.url, path)
    assert path.read_text() == "mine" and server.paths == []


@pytest.mark.parametrize("option", ["--delay=-1", "--time=nan", "--max-size=101", "--contact=है"])
def test_bad_settings_are_refused(serve, cli, output, option):
    assert "must be" in cli("crawl", serve().url, "-o", output, option, fails=True)


def test_lists_of_sites(write):
    saved = write("\ufeff# blogs\r\n\r\n\tA.invalid \r\nHTTP://b.invalid:80/feed\u00a0# mine")
    assert read_sites(saved) == ["https://a.invalid/", "http://b.invalid/feed"]
    for line in ("ftp://a.invalid", "a.invalid b.invalid", "me:secret@a.invalid", "a,b", "a:99999"):
        with pytest.raises(CrawlError, match=r"file.txt:2: .* is not one web address"):
            read_sites(write(f"a.invalid\n{line}\n"))
    assert len(read_sites(Path(__file__).parents[1] / "corpora" / "example-sites.txt")) == 4
