"""Opening a local page in Chromium."""

import os
import shutil
import subprocess

import pytest

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")


def rendered(page):
    """The page's DOM once it has loaded."""
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    words = [f"--{flag}" for flag in (*flags.split(), f"user-data-dir={page.parent / 'profile'}")]
    run = subprocess.run(["chromium", *words, page.as_uri()], capture_output=True, timeout=120)
    return run.stdout.decode()
