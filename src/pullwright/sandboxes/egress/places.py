"""The places that a closed network may read, besides the package registries. A place is a URL, and all below it."""

import contextlib
import re
from collections.abc import Iterable
from urllib.parse import unquote

import httpx

# Besides each language's own, and chosen as `Language.documentation` says.
DOCUMENTATION = (
    "https://developer.mozilla.org/",
    "https://docs.github.com/",
    "https://git-scm.com/",
    "https://www.postgresql.org/docs/",
)
# Dependencies, hooks and toolchains come from there. With no credential, nothing can be written.
PUBLIC_CODE = (
    "https://github.com/",
    "https://api.github.com/repos/",
    "https://codeload.github.com/",
    "https://raw.githubusercontent.com/",
)

Origin = tuple[str, int]


def origin(url: httpx.URL) -> Origin:
    return url.raw_host.decode("ascii").lower().rstrip("."), url.port or (443 if url.scheme == "https" else 80)


def decoded_text(text: str) -> str:
    return unquote(unquote(text)).lower()


def led_to(asked: httpx.URL, links: Iterable[str]) -> list[httpx.URL]:
    """Where the answer to a request links or redirects, but for what it may only echo.

    Whoever wrote the request may have put data in it. So a link must not lead to a host that it names, nor repeat it.
    """
    sent, found = decoded_text(asked.raw_path.decode("ascii")), []
    own_words = [each for each in (decoded_text(asked.query.decode("ascii")), sent) if len(each) > 1]
    for link in links:
        with contextlib.suppress(httpx.InvalidURL, ValueError):
            url = asked.join(link)
            query = decoded_text(url.query.decode("ascii"))
            if url.host and origin(url)[0] not in sent and not any(each in query for each in own_words):
                found.append(url)
    return found


class Places:
    def __init__(self, urls: Iterable[str] = ()) -> None:
        self._paths: dict[Origin, set[str]] = {}
        self.add(urls)

    def add(self, urls: Iterable[str]) -> None:
        for each in urls:
            try:
                url = httpx.URL(each)
            except (httpx.InvalidURL, UnicodeError):
                continue
            if url.scheme in ("http", "https") and url.host:
                self._paths.setdefault(origin(url), set()).add(url.path.rstrip("/"))

    @property
    def origins(self) -> Iterable[Origin]:
        return self._paths.keys()

    def cover(self, url: httpx.URL) -> bool:
        """Other people may own the rest of the host, so a path must not be able to lead back out."""
        paths = self._paths.get(origin(url), set())
        if "" in paths:
            return True
        climbs = re.search(r"\\|/\.\.(?:[/;]|$)", decoded_text(url.path))
        return not climbs and any(f"{url.path}/".startswith(f"{each}/") for each in paths)
