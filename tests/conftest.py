import itertools
import os
import signal
from pathlib import Path

import pytest
from click.testing import CliRunner
from generate import tagged_corpus

import flmopt
from flmopt.cli import main


@pytest.fixture(scope="session")
def data():
    if "FLMOPT_DATA" not in os.environ:
        pytest.skip("FLMOPT_DATA does not name the folder of real corpora")
    return Path(os.environ["FLMOPT_DATA"])


@pytest.fixture(scope="session")
def recorded(data):
    if not (data.parent / "srilm").is_dir():
        pytest.skip("SRILM's recorded answers are not beside FLMOPT_DATA")
    return data.parent / "srilm"


@pytest.fixture(scope="session")
def all_cs(data):
    folder = data / "all-cs-factored"
    return [flmopt.read_corpus(folder / f"{name}.txt.gz") for name in ("train", "dev", "test")]


@pytest.fixture(scope="session")
def splits():
    """Train, dev and test of a small generated language."""
    return [tagged_corpus(seed, size) for seed, size in enumerate((400, 80, 80))]


@pytest.fixture
def files(splits, tmp_path):
    """The options that name `splits` as files."""
    options = []
    for name, corpus in zip(("train", "dev", "test"), splits, strict=True):
        flmopt.write_corpus(corpus, tmp_path / f"{name}.txt")
        options += [f"--{name}", str(tmp_path / f"{name}.txt")]
    return options


@pytest.fixture
def write(tmp_path):
    def write(content, name="file.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def cli():
    def run(*arguments, fails=False):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert bool(result.exit_code) == fails, result.output
        return result.stderr if fails else result.stdout

    return run


@pytest.fixture
def ctrl_c(monkeypatch):
    """Sends SIGINT in a function's nth call, which like numba cannot pass on KeyboardInterrupt."""

    def press(owner, name, call):
        function, calls = getattr(owner, name), itertools.count(1)

        def pressed(*arguments):
            try:
                if next(calls) == call:
                    signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt as cause:
                raise SystemError("returned a result with an exception set") from cause
            return function(*arguments)

        monkeypatch.setattr(owner, name, pressed)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield press
    signal.signal(signal.SIGINT, before)
