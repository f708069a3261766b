"""Downloading a pinned file: from a Debian mirror, or else from the archive that keeps them all."""

from __future__ import annotations

import os
import platform
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from http import HTTPStatus
from pathlib import Path
from urllib.parse import SplitResult, quote, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass, url2pathname

import urllib3
from urllib3.exceptions import HTTPError

from selective.catalog.recipe import DebianFile, SourcePins
from selective.core.errors import ToolError
from selective.system.cache import cache_folder, file_digest, scratch_folder
from selective.system.process import attempt, first_error

# It fetches a file as apt would, with the machine's proxy and credentials, and needs no root.
_APT_HELPER = Path("/usr/lib/apt/apt-helper")
_TIMEOUT = urllib3.Timeout(connect=15, read=60)
_RETRY = urllib3.Retry(
    total=10,
    connect=2,
    read=3,
    status=4,
    other=0,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    backoff_factor=3,
    retry_after_max=120,
    raise_on_status=False,
)

_Fetcher = Callable[[Path], str | None]
"""Writes the file, or says what went wrong."""


def download(pin: DebianFile, pins: SourcePins) -> Path:
    """The file in the cache, checksum checked."""
    path = cache_folder("downloads") / Path(pin.file).name
    if _has_checksum(path, pin):
        return path
    problems = []
    for place, fetch in _places(pin, pins):
        with scratch_folder() as scratch:
            problem = fetch(scratch / path.name)
            if _has_checksum(scratch / path.name, pin):
                # From a file: mirror, apt makes a link and not a copy.
                shutil.copyfile(scratch / path.name, scratch / "copy")
                return (scratch / "copy").replace(path)
        problems.append(f"{place}: {problem or 'it served a file with another checksum'}")
    raise ToolError(
        "could not be downloaded:\n" + "\n".join(problems),
        where=path.name,
        hint=f"Check the network, set SELECTIVE_MIRROR to a Debian mirror, or put the file in"
        f" {path.parent}. Or give a checkout of your own with --source.",
    )


def _has_checksum(path: Path, pin: DebianFile) -> bool:
    return path.is_file() and file_digest(path) == pin.sha256


def _places(pin: DebianFile, pins: SourcePins) -> Iterator[tuple[str, _Fetcher]]:
    if mirror := os.environ.get("SELECTIVE_MIRROR", "").rstrip("/"):
        yield "SELECTIVE_MIRROR", partial(_from_url, f"{mirror}/{quote(pin.file)}")
    else:
        for uri in _apt_mirrors():
            yield "apt's mirror", partial(_with_apt, f"{uri}/{pin.file}")
        yield "the main mirror", partial(_from_url, f"{pins.mirror}/{quote(pin.file)}")
    if archive := os.environ.get("SELECTIVE_ARCHIVE", pins.archive).rstrip("/"):
        yield "the archive", partial(_from_url, f"{archive}/{pin.sha1}")


def _apt_mirrors() -> list[str]:
    """Debian's own, the likeliest to hold its main archive first. None on any other system."""
    try:
        if not _APT_HELPER.exists() or platform.freedesktop_os_release().get("ID") != "debian":
            return []
    except OSError:
        return []
    listed = attempt(["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"])
    mirrors = dict.fromkeys(uri.rstrip("/") for uri in listed.stdout.split())
    return sorted(mirrors, key=lambda uri: not uri.endswith("/debian"))


def _with_apt(url: str, path: Path) -> str | None:
    result = attempt([_APT_HELPER, "download-file", url, path])
    return first_error(result.stderr) if result.returncode else None


def _from_url(url: str, path: Path) -> str | None:
    try:
        parts = urlsplit(url)
        if parts.scheme == "file":
            shutil.copyfile(url2pathname(parts.path), path)
            return None
        if not parts.hostname:
            return "this is not a URL"
        with _connections(parts) as connections:
            # Read within the request, so that a body that breaks off is asked for again too.
            response = connections.request(
                "GET", url, retries=_RETRY, timeout=_TIMEOUT, decode_content=False
            )
    except (OSError, ValueError, HTTPError) as error:
        return str(getattr(error, "reason", error))
    if response.status != HTTPStatus.OK:
        return f"HTTP {response.status} {response.reason}"
    path.write_bytes(response.data)
    return None


def _connections(url: SplitResult) -> urllib3.PoolManager:
    """urllib3 leaves the machine's proxy settings to its caller."""
    proxy = getproxies().get(url.scheme)
    if not proxy or proxy_bypass(url.netloc):
        return urllib3.PoolManager()
    address = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
    login = urllib3.make_headers(proxy_basic_auth=address.auth and unquote(address.auth))
    return urllib3.ProxyManager(address._replace(auth=None).url, proxy_headers=login)
