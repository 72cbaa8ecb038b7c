"""Decides what a sandbox may ask of GitHub. A personal token cannot be narrowed, so these rules narrow it."""

import base64
import json
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal
from urllib.parse import unquote, urlsplit

from pullwright.core.access.sandbox import is_among
from pullwright.core.errors import UsageError
from pullwright.core.threads.thread import ForgeId
from pullwright.sandboxes.egress.addresses import Refused

if TYPE_CHECKING:
    from pullwright.forges.github.proxy.access import GitHubAccess

# Not hooks, keys, variables or secret-scanning alerts, which an administrator's token could read too.
_READABLE = re.compile(
    r"(?:actions/(?:runs|jobs|workflows)|assignees|branches|check-runs|check-suites|comments|commits|compare|contents|"
    r"contributors|git|issues|labels|languages|license|milestones|pulls|readme|releases|statuses|tags|tarball|topics|"
    r"zipball)(?:/.*)?|"
)
_CODE = re.compile(r"(?:branches|commits|contents|git|releases|tags|tarball|zipball)(?:/.*)?|")
_GIT = re.compile(
    r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs\?service=git-upload-pack|git-upload-pack|info/lfs/objects/(?:batch|\w{64}))"
)
_CLONE_TOKEN = re.compile(rb'("temp_clone_token"\s*:\s*)"[^"]*"')
_READ_ONLY = "GitHub is read-only from the sandbox. Your change is published for you."
_NOT_NAMED = "Only the thread's repository, and the code of those in the operator's read_repos, can be read."


@dataclass(frozen=True)
class Route:
    url: str
    kind: Literal["git", "lfs", "rest", "graphql", "anonymous"]
    repository: str = ""  # whose token it gets

    def authorization(self, token: str) -> str:
        return f"Basic {basic_credential(token)}" if self.kind in ("git", "lfs") else f"Bearer {token}"


class GitHubRules:
    def __init__(self, access: "GitHubAccess") -> None:
        self.access, self.repository = access, access.repository
        self._aliases: list[str] = []  # the other names that mean the thread's repository
        self._id: ForgeId | None = None
        server = urlsplit(access.server_url)
        self._renamed = server.scheme == "http"
        self.host = sandbox_host(access.server_url)
        self._own_origin = (server.hostname, server.port or (80 if self._renamed else 443))

    def covers(self, host: str, port: int) -> bool:
        host = host.lower().rstrip(".")
        public_names = self.host == "github.com" and host in ("github.com", "api.github.com")
        return (public_names and port == 443) or (host, port) == self._own_origin

    async def follow(self) -> None:
        """Ask before each request: the repository may have moved, and its old name may be another's by now."""
        if not self.access.now:
            return
        try:
            now = await self.access.now()
        except UsageError as error:
            raise Refused(str(error)) from None
        # A name that the operator lists for reading is left to whichever repository has it.
        earlier = [each for each in now.earlier_names if each not in self.access.read_repos]
        self.repository, self._aliases = now.address, [*earlier, self.access.repository]
        self._id = now.id

    def route(self, method: str, host: str, target: str) -> Route:
        path, _, query = target.partition("?")
        plain = unquote(unquote(path))
        if not path.startswith("/") or re.search(r"[\\#;\x00-\x1f]|//|/\.\.?(?:/|$)", plain) or "#" in query:
            raise Refused("The path is not in its plain form.")
        if host.lower().rstrip(".") == "api.github.com":
            return self._api(method, target)
        if path == "/api/graphql" or path.startswith("/api/v3/"):
            return self._api(method, re.sub(r"^/api(/v3)?", "", target))
        fetch = _GIT.fullmatch(target := self._by_its_name("", target))
        asks = fetch and method == "POST" and path.endswith(("/git-upload-pack", "/batch"))
        if "git-receive-pack" in unquote(target) or not (method in ("GET", "HEAD") or asks):
            raise Refused(_READ_ONLY)
        if fetch and (self._is_ours(fetch[1]) or is_among(fetch[1], self.access.read_repos)):
            return Route(self.access.server_url + target, "lfs" if path.endswith("/batch") else "git", fetch[1])
        return self.anonymous(self.access.server_url + target)

    def _api(self, method: str, target: str) -> Route:
        if (method, target) == ("POST", "/graphql") and self.repository:
            return Route(self.access.graphql_url, "graphql", self.repository)
        if method not in ("GET", "HEAD"):
            raise Refused(_READ_ONLY)
        if self._id:  # GitHub's redirects and its links to further pages go by the id.
            target = re.sub(rf"^/repositories/{self._id}(?=[/?]|$)", f"/repos/{self.repository}", target)
        path = (target := self._by_its_name("/repos", target)).partition("?")[0]
        found = re.fullmatch(r"/repos/([^/]+/[^/]+)/?(.*)", path)
        # A comparison may name another fork as `owner:branch`.
        if found and ":" not in unquote(found[2]):
            ours = self._is_ours(found[1]) and _READABLE.fullmatch(found[2])
            if ours or (is_among(found[1], self.access.read_repos) and _CODE.fullmatch(found[2])):
                return Route(self.access.api_url + target, "rest", found[1])
        return self.anonymous(self.access.api_url + target)

    def anonymous(self, url: str, refusal: str = _NOT_NAMED) -> Route:
        """Public dependencies live on github.com. What a company's server shows a stranger may not be public."""
        if self.host != "github.com" or self._renamed:
            raise Refused(refusal)
        return Route(url, "anonymous")

    def _by_its_name(self, start: str, target: str) -> str:
        names = "|".join(map(re.escape, self._aliases)) or "(?!)"
        return re.sub(rf"(?i)^{start}/(?:{names})(?=(?:\.git)?(?:[/?]|$))", f"{start}/{self.repository}", target)

    def _is_ours(self, repository: str) -> bool:
        return repository.casefold() == self.repository.casefold()

    def environment(self) -> dict[str, str]:
        variables = {
            "GH_TOKEN": "dummy",
            "GH_ENTERPRISE_TOKEN": "dummy",
            "GH_HOST": self.host,
            "GH_NO_UPDATE_NOTIFIER": "1",
            "GH_PROMPT_DISABLED": "1",
        }
        if self.access.repository:
            variables["GH_REPO"] = f"{self.host}/{self.access.repository}"
        if self.access.read_repos:  # A sandbox has no SSH key, and no way out but the proxy.
            name = self.host.partition(":")[0]
            forms = [f"git@{name}:", f"ssh://git@{name}/", f"ssh://git@{name}:22/", f"ssh://{name}/", f"git://{name}/"]
            variables["GIT_CONFIG_COUNT"] = str(len(forms))
            for index, form in enumerate(forms):
                variables[f"GIT_CONFIG_KEY_{index}"] = f"url.https://{self.host}/.insteadOf"
                variables[f"GIT_CONFIG_VALUE_{index}"] = form
        return variables


def check_batch(body: bytes) -> bytes:
    """Git LFS asks to download and to upload at one address. It is written anew, so GitHub reads what we read."""
    asked = json.loads(body)
    if not isinstance(asked, dict) or asked.get("operation") != "download":
        raise Refused(_READ_ONLY)
    return json.dumps({key: asked[key] for key in ("operation", "objects", "ref") if key in asked}).encode()


def without_credentials(body: bytes, token: str) -> bytes:
    """GitHub puts a short-lived clone token in its description of a private repository."""
    return (
        _CLONE_TOKEN.sub(rb'\1""', body)
        .replace(token.encode(), b"dummy")
        .replace(basic_credential(token).encode(), b"")
    )


def sandbox_host(server_url: str) -> str:
    """`gh` speaks only HTTPS and sends no loopback request to a proxy, so such a server goes by GitHub's name."""
    server = urlsplit(server_url)
    return "github.com" if server.scheme == "http" else server.netloc.lower()


def basic_credential(token: str) -> str:
    """A GitHub token as git sends it, after `Basic`."""
    return base64.b64encode(f"x-access-token:{token}".encode()).decode()
