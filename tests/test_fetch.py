import hashlib
import json
import os
import sys
import zipfile
from dataclasses import replace
from io import BytesIO

import blog_server
import pytest
from blog_server import endless, reply

from flmopt.corpus import fetch
from flmopt.corpus.fetch import FetchError, fetch_corpus, public_corpora

serve = blog_server.serve
TEXT = "मेरा laptop\r\n".encode()
PATH = "/owner/repo/abc/My%20Data/a/train.txt"


@pytest.fixture(autouse=True)
def server(serve, monkeypatch, tmp_path):
    """Stands in for the real server in every test."""
    server = serve({PATH: reply(TEXT, "text/plain")})
    monkeypatch.setattr(fetch, "SERVER", server.url)
    monkeypatch.setenv("FLMOPT_DATA", str(tmp_path / "डेटा cache"))
    return server


@pytest.fixture
def cached(monkeypatch, tmp_path):
    """Makes `tiny` the only corpus, and gives the place of its file."""
    sha256 = {"a/train.txt": hashlib.sha256(TEXT).hexdigest()}
    where = {"repository": "owner/repo", "commit": "abc", "folder": "My Data"}
    tiny = replace(public_corpora()["atis"], name="tiny", sha256=sha256, **where)
    monkeypatch.setattr(fetch, "public_corpora", lambda: {"tiny": tiny})
    return tmp_path / "डेटा cache" / "tiny" / "train.txt"


def test_one_download_then_the_cache(cli, server, cached):
    printed = cli("fetch", "Tiny")
    assert all(part in printed for part in ("CC BY-SA 4.0", "Kuzgun", str(cached)))
    assert json.loads(cli("fetch", "tiny", "--json"))["files"] == [str(cached)]
    assert cached.read_bytes() == TEXT and server.paths == [PATH]


def test_a_mirror_and_another_cache(cli, serve, server, cached, tmp_path):
    mirror = serve(server.routes)
    cli("fetch", "tiny", "--mirror", mirror.url + "/", "--cache", tmp_path)
    assert (tmp_path / "tiny" / "train.txt").read_bytes() == TEXT and server.paths == []


@pytest.mark.parametrize(
    ("route", "message"),
    [
        (reply("Please log in"), "wrong SHA-256"),
        (reply(status=404), "404 Not Found"),
        (reply(TEXT[:3], **{"Content-Length": 99}), "cannot be downloaded"),
        (endless(b"HTTP/1.0 200 OK\r\n\r\n", b"x" * 65536), "past the limit"),
    ],
)
def test_a_bad_download_leaves_nothing(server, cached, route, message):
    server.routes[PATH] = route
    with pytest.raises(FetchError, match=message):
        fetch_corpus("tiny")
    assert list(cached.parent.iterdir()) == []


def two_files(monkeypatch, **more):
    """Makes `tiny` a corpus of two files with one name, and gives their contents."""
    texts = {"a/text": b"first", "b/text": b"second"}
    sha256 = {name: hashlib.sha256(text).hexdigest() for name, text in texts.items()}
    tiny = replace(fetch.public_corpora()["tiny"], sha256=sha256, keeps_folders=True, **more)
    monkeypatch.setattr(fetch, "public_corpora", lambda: {"tiny": tiny})
    return texts


def zipped(texts):
    with BytesIO() as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in texts.items():
                archive.writestr(name, text)
        return file.getvalue()


def test_an_archive_is_downloaded_once_and_gives_only_the_listed_files(server, cached, monkeypatch):
    texts = two_files(monkeypatch, archive="all.zip")
    address = PATH.replace("a/train.txt", "all.zip")
    server.routes[address] = reply(zipped({**texts, "other": b"unlisted"}))
    files = fetch_corpus("tiny").files
    assert files == [cached.parent / name for name in texts] == sorted(cached.parent.glob("*/*"))
    assert [file.read_bytes() for file in files] == list(texts.values())
    assert server.paths == [address] and not (cached.parent / "other").exists()


@pytest.mark.parametrize(
    "body",
    [b"Please log in", zipped({}), zipped({"a/text": b"changed"})],
    ids=["no zip", "empty", "changed"],
)
def test_a_wrong_archive_leaves_nothing(server, cached, monkeypatch, body):
    two_files(monkeypatch, archive="all.zip")
    server.routes[PATH.replace("a/train.txt", "all.zip")] = reply(body)
    with pytest.raises(FetchError, match="wrong SHA-256"):
        fetch_corpus("tiny")
    assert not any(path.is_file() for path in cached.parent.rglob("*"))


@pytest.mark.parametrize("corpus", public_corpora().values(), ids=public_corpora())
def test_no_two_files_share_a_place_in_the_cache(corpus):
    names = {file.rpartition("/")[2] for file in corpus.sha256}
    assert corpus.keeps_folders == (len(names) < len(corpus.sha256))


def test_an_edited_file_is_named_and_kept(cached):
    fetch_corpus("tiny").files[0].write_text("mine")
    with pytest.raises(FetchError, match=r"train\.txt: differs"):
        fetch_corpus("tiny")
    assert cached.read_text() == "mine"


def test_a_cache_that_cannot_be_written(cached, write):
    with pytest.raises(FetchError, match="Name a writable folder"):
        fetch_corpus("tiny", write("a file"))


@pytest.mark.parametrize(("umask", "mode"), [(0o022, 0o644), (0o007, 0o660)])
def test_a_download_has_the_umasks_mode(cached, umask, mode):
    before = os.umask(umask)
    try:
        fetch_corpus("tiny")
    finally:
        os.umask(before)
    assert cached.stat().st_mode & 0o777 == mode


@pytest.mark.parametrize("command", ["fetch", "crawl"])
@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("ALL_PROXY", "socks5://me:secret@HOST", "SOCKS proxy in ALL_PROXY needs one more package"),
        ("ALL_PROXY", "socks://me:secret@HOST", "proxy in ALL_PROXY cannot be used (Unknown sch"),
        ("SSL_CERT_FILE", "none.pem", "SSL_CERT_FILE=none.pem cannot be read (No such file"),
        ("SSL_CERT_FILE", __file__, "Name a PEM file"),
    ],
)
def test_a_bad_variable_is_named(cli, server, cached, monkeypatch, command, name, value, message):
    for other in [key for key in os.environ if key.lower().endswith("_proxy")]:
        monkeypatch.delenv(other)
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setenv(name, value.replace("HOST", server.url.removeprefix("http://")))
    arguments = ["tiny"] if command == "fetch" else [server.url, "-o", cached]
    printed = cli(command, *arguments, fails=True)
    assert message in printed and "secret" not in printed
    assert server.paths == [] and not cached.exists()


@pytest.mark.parametrize(
    ("name", "licence"),
    [
        ("sagt", "CC BY-NC-SA 4.0 by its README, CC BY-SA 4.0 by its LICENSE.txt"),
        ("ud-turkish-imst", "CC BY-NC-SA 4.0 by its README, CC BY-NC-SA 3.0 by its LICENSE.txt"),
        ("ptb", "licensed by the LDC"),
    ],
)
def test_every_claim_on_a_corpus_is_printed(cli, name, licence):
    assert licence in next(line for line in cli("fetch").splitlines() if line.startswith(name))


def test_names(cli):
    assert "Use one of all-cs, sagt" in cli("fetch", "nothing", fails=True)
    assert [line.split()[0] for line in cli("fetch").splitlines()] == list(public_corpora())


@pytest.mark.parametrize("name", public_corpora())
def test_the_real_files_are_accepted_offline(data, server, name):
    if not (data / name).is_dir():
        pytest.skip(f"FLMOPT_DATA has no {name}")
    before = (data / name).stat().st_mtime_ns
    assert all(path.is_relative_to(data / name) for path in fetch_corpus(name, data).files)
    assert server.paths == [] and (data / name).stat().st_mtime_ns == before
