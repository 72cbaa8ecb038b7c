"""Decides what a sandbox may ask of GitHub. A personal token cannot be narrowed, so these rules narrow it."""

import base64
import re
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote, urlsplit

from pullwright.core.access import GitHubAccess
from pullwright.sandboxes.egress.addresses import Refused

# Not hooks, keys, variables or secret-scanning alerts, which an administrator's token could read too.
_READABLE = re.compile(
    r"(?:actions/(?:runs|jobs|workflows)|assignees|branches|check-runs|check-suites|comments|commits|compare|contents|"
    r"contributors|git|issues|labels|languages|license|milestones|pulls|readme|releases|statuses|tags|tarball|topics|"
    r"zipball)(?:/.*)?|"
)
_CLONE_TOKEN = re.compile(rb'("temp_clone_token"\s*:\s*)"[^"]*"')
_READ_ONLY = "GitHub is read-only from the sandbox. Your change is published for you."


@dataclass(frozen=True)
class Route:
    url: str
    kind: Literal["git", "rest", "graphql", "anonymous"]

    def authorization(self, token: str) -> str:
        if self.kind == "git":
            return "Basic " + base64.b64encode(f"x-access-token:{token}".encode()).decode()
        return f"Bearer {token}"


class GitHubRules:
    def __init__(self, access: GitHubAccess) -> None:
        self.access = access
        server = urlsplit(access.server_url)
        # `gh` speaks only HTTPS and sends no loopback request to a proxy, so such a server goes by GitHub's name.
        self._renamed = server.scheme == "http"
        self.host = "github.com" if self._renamed else server.netloc.lower()
        self._own_origin = (server.hostname, server.port or (80 if self._renamed else 443))

    def covers(self, host: str, port: int) -> bool:
        host = host.lower().rstrip(".")
        public_names = self.host == "github.com" and host in ("github.com", "api.github.com")
        return (public_names and port == 443) or (host, port) == self._own_origin

    def route(self, method: str, host: str, target: str) -> Route:
        path, _, query = target.partition("?")
        plain = unquote(unquote(path))
        if not path.startswith("/") or re.search(r"[\\#;\x00-\x1f]|//|/\.\.?(?:/|$)", plain) or "#" in query:
            raise Refused("The path is not in its plain form.")
        if host.lower().rstrip(".") == "api.github.com":
            return self._api(method, target)
        if path == "/api/graphql" or path.startswith("/api/v3/"):
            return self._api(method, re.sub(r"^/api(/v3)?", "", target))
        fetch = re.fullmatch(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs\?service=git-upload-pack|git-upload-pack)", target)
        if "git-receive-pack" in unquote(target) or not (method in ("GET", "HEAD") or (fetch and method == "POST")):
            raise Refused(_READ_ONLY)
        if fetch and self._is_ours(fetch[1]):
            return Route(self.access.server_url + target, "git")
        return self._anonymous(self.access.server_url + target)

    def _api(self, method: str, target: str) -> Route:
        if (method, target) == ("POST", "/graphql"):
            return Route(self.access.graphql_url, "graphql")
        if method not in ("GET", "HEAD"):
            raise Refused(_READ_ONLY)
        path = target.partition("?")[0]
        found = re.fullmatch(r"/repos/([^/]+/[^/]+)/?(.*)", path)
        # A comparison may name another fork as `owner:branch`.
        if found and self._is_ours(found[1]) and _READABLE.fullmatch(found[2]) and ":" not in unquote(found[2]):
            return Route(self.access.api_url + target, "rest")
        return self._anonymous(self.access.api_url + target)

    def _anonymous(self, url: str) -> Route:
        """Public dependencies live on github.com. What a company's server shows a stranger may not be public."""
        if self.host != "github.com" or self._renamed:
            raise Refused(f"Only the code, issues and pull requests of {self.access.repository} can be read.")
        return Route(url, "anonymous")

    def _is_ours(self, repository: str) -> bool:
        return repository.casefold() == self.access.repository.casefold()

    def environment(self) -> dict[str, str]:
        return {
            "GH_TOKEN": "dummy",
            "GH_ENTERPRISE_TOKEN": "dummy",
            "GH_HOST": self.host,
            "GH_REPO": f"{self.host}/{self.access.repository}",
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_PROMPT_DISABLED": "1",
        }


def without_credentials(body: bytes, token: str) -> bytes:
    """GitHub puts a short-lived clone token in its description of a private repository."""
    return _CLONE_TOKEN.sub(rb'\1""', body).replace(token.encode(), b"dummy")
