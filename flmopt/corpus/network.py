"""The proxy and certificate variables, which downloads and crawls obey."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from flmopt.errors import FlmoptError

_PROXIES = ("all_proxy", "http_proxy", "https_proxy")


def proxy_variables() -> str:
    """The names of those that are set. Their values may hold passwords."""
    names = (name for name, value in os.environ.items() if value and name.lower() in _PROXIES)
    return ", ".join(sorted(names))


@contextmanager
def network_settings(error: type[FlmoptError]) -> Iterator[None]:
    """Make an httpx client inside, and a variable that it cannot use is named."""
    source = proxy_variables() or "the system's settings"
    try:
        yield
    except ImportError:
        raise error(
            f"The SOCKS proxy in {source} needs one more package. Run "
            "`pip install 'httpx[socks]'`, or unset the variable."
        ) from None
    except (ValueError, httpx.InvalidURL) as cause:
        raise error(
            f"The proxy in {source} cannot be used ({cause}). Write it as "
            "http://HOST:PORT or socks5://HOST:PORT, or unset the variable."
        ) from None
    except OSError as cause:
        raise error(
            f"The certificates in SSL_CERT_FILE={os.environ.get('SSL_CERT_FILE', '')} cannot be "
            f"read ({cause.strerror}). Name a PEM file, or unset the variable."
        ) from None
