"""Web addresses: one spelling for each, the site that it belongs to, and lists of them."""

import asyncio
import re
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urljoin, urlsplit

import httpx

from flmopt.arguments import checked
from flmopt.crawl.settings import CrawlError
from flmopt.files import PathLike, read_lines

MAX_ADDRESS_LENGTH = 2000

_HOST = re.compile(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[\da-f:.]+")
# Parameters with which trackers, WordPress and Blogger give one page many addresses.
_NOISE = re.compile(r"(utm_\w+|fbclid|gclid|replytocom|share|showComment)=.*|m=[01]|")
_ESCAPE = re.compile(r"%[0-9a-f]{2}", re.IGNORECASE)


def normalise(link: str, base: str = "") -> str | None:
    """The absolute address without fragment, password or noise; None if it is no web address."""
    try:
        url = httpx.URL(urlsplit(urljoin(base, link.strip())).geturl())  # lower-case scheme
    except (httpx.InvalidURL, ValueError):
        return None
    path, _, query = _ESCAPE.sub(lambda x: x[0].upper(), url.raw_path.decode()).partition("?")
    query = "&".join(part for part in query.split("&") if not _NOISE.fullmatch(part))
    address = f"{url.scheme}://{url.netloc.decode()}{path}{'?' if query else ''}{query}"
    valid = (
        url.scheme in ("http", "https")
        and _HOST.fullmatch(url.raw_host.decode())
        and 0 <= (url.port or 0) < 2**16
        and len(address) <= MAX_ADDRESS_LENGTH
    )
    return address if valid else None


def site_of(address: str) -> str:
    """The host and port of a normalised address. `www.` and the scheme make no other site."""
    return urlsplit(address).netloc.removeprefix("www.")


async def leads_inward(source: str, target: str) -> bool:
    """Whether a redirect goes from the public web to a private network, or to a link-local address.

    A site could otherwise make the crawler send requests to services on the user's own network.
    """
    private = [ip for ip in await _resolve(target) if not ip.is_global]
    if not private:
        return False
    inside = any(not ip.is_global for ip in await _resolve(source))
    return not inside or any(ip.is_link_local for ip in private)


async def _resolve(address: str) -> list[IPv4Address | IPv6Address]:
    """Empty for a name that only a proxy can look up."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(urlsplit(address).hostname, None)
    except (OSError, UnicodeError):
        return []
    ips = (ip_address(socket_address[0]) for *_, socket_address in found)
    return [getattr(ip, "ipv4_mapped", None) or ip for ip in ips]


def start_address(text: str, where: str = "") -> str:
    """An address as a person types it: https if it has no scheme."""
    text = text.strip()
    address = normalise(text if "://" in text else f"https://{text}")
    if address is None or len(text.split()) > 1 or "@" in text.split("://")[-1].split("/")[0]:
        raise CrawlError(
            f"{where}'{text[:80]}' is not one web address. Write it as https://example.com/, "
            "with no spaces, user name or password."
        )
    return address


@checked
def read_sites(path: PathLike) -> list[str]:
    """One address a line. `#` starts a comment."""
    lines = ((number, line.partition("#")[0]) for number, line in read_lines(path, CrawlError))
    addresses = [start_address(text, f"{path}:{n}: ") for n, text in lines if text.strip()]
    if not addresses:
        raise CrawlError(f"{path}: has no addresses. Write one a line.")
    return addresses
