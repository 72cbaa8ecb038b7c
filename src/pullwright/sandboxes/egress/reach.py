"""Decides which hosts a closed network reaches. `addresses.py` then decides on the address that a name has.

A host is reached whole, or only to read, or not at all. No name is looked up here, since a look-up carries data out.
"""

import contextlib
import ipaddress
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

import httpx

from pullwright.core.access.hosts import MOST_NAMED, Refusal, refusal_of, refused_sentence
from pullwright.core.access.sandbox import LOOPBACK_NAMES
from pullwright.core.errors import PullwrightError
from pullwright.core.threads.events import Emit, Notice, unheard
from pullwright.sandboxes.egress.addresses import HostRefused, Refused, is_public, matches, split
from pullwright.sandboxes.egress.go_modules import ServedModules
from pullwright.sandboxes.egress.places import DOCUMENTATION, PUBLIC_CODE, Origin, Places, led_to, origin
from pullwright.sandboxes.languages import Language

MOST_LINKS = 100_000  # the latest
_NO_EFFECT = "The hosts that people have allowed stay closed, since PULLWRIGHT_EGRESS_MODE is `listed`."


async def _none(*_: str) -> list[str]:
    return []


@dataclass(frozen=True)
class Policy:
    """What the languages need, and what the operator has chosen."""

    languages: Sequence[Language]
    mode: str = "public"
    listed: Sequence[str] = ()
    mirrors: Sequence[str] = ()  # the URLs in the settings of their package managers
    registries: Callable[[str], Awaitable[list[str]]] = _none  # their tools' own, each as host:port
    for_forks: bool = False

    @property
    def documentation(self) -> list[str]:
        return [*DOCUMENTATION, *(url for each in self.languages for url in each.documentation)]

    @cached_property
    def usual(self) -> Places:
        """What every closed network may read."""
        return Places((*self.documentation, *PUBLIC_CODE))


class Network:
    """What one run's sandboxes share, so that the agent, the base and the change meet the same rules."""

    def __init__(
        self, policy: Policy, allowed: Callable[[], Awaitable[list[str]]] = _none, emit: Emit = unheard
    ) -> None:
        self.policy, self._read_allowed, self._emit = policy, allowed, emit
        self._allowed: tuple[str, ...] | None = None
        self._warned = False
        self.registries = Places()  # those that the base and its tools name
        self.forge = Places()  # the repository, where it has a plain git URL
        self.refused: dict[str, Refusal] = {}
        self.modules = ServedModules()

    @property
    def is_closed(self) -> bool:
        return self.policy.mode == "closed"

    async def allowed(self) -> tuple[str, ...]:
        """By people. It stays the same until `refresh`."""
        if self._allowed is None:
            self._allowed = tuple(sorted(set(await self._read_allowed())))
            if self._allowed and self.policy.mode == "listed" and not self._warned:
                self._warned = True
                await self._emit(Notice(text=_NO_EFFECT))
        return self._allowed if self.is_closed else ()

    def under(self, policy: Policy) -> "Network":
        """Another network for the same run."""
        network = Network(policy, self._read_allowed, self._emit)
        network.forge = self.forge
        return network

    def refresh(self) -> None:
        self._allowed = None

    async def rules(self) -> tuple[object, ...]:
        """Differs whenever a check could reach something else."""
        return self.policy.mode, tuple(self.policy.listed), await self.allowed()

    def reach(self, *, public: bool = False) -> "Reach":
        """`public` is only for set-up that the base itself asks for, in a sandbox where nothing else runs."""
        return Reach(self, closed=self.is_closed and not public)

    async def note(self, refusal: Refusal) -> None:
        has_room = refusal.host in self.refused or len(self.refused) < MOST_NAMED
        if has_room and refusal != self.refused.get(refusal.host):
            self.refused[refusal.host] = refusal
            with contextlib.suppress(PullwrightError):  # The run will meet it too.
                await self._emit(Notice(text=refused_sentence([refusal]), refused=refusal))


class Reach:
    """One sandbox's, and that of the web tools of the agent in it."""

    def __init__(self, network: Network, *, closed: bool) -> None:
        self.network, self.closed, self._policy = network, closed, network.policy
        self._mirrors = Places("/".join(each.split("/")[:3]) for each in self._policy.mirrors)
        self._links: OrderedDict[tuple[Origin, bytes], None] = OrderedDict()
        self._linked: set[Origin] = set()
        self._untold: dict[str, Refusal] = {}

    async def is_whole(self, host: str, port: int) -> bool:
        """False if it may only be read, and so each request must pass `check`. Raises `HostRefused` if not even so."""
        if not self.closed or matches(self._policy.listed, host, port):
            return True
        if (host, port) in self._mirrors.origins:
            return False
        if await self._is_allowed(host, port):  # A company's DNS may give a registry a private address.
            return not await self._is_registry(host, port)
        known = (self._policy.usual.origins, self.network.registries.origins, self.network.forge.origins, self._linked)
        if any((host, port) in each for each in known) or await self._is_registry(host, port):
            return False
        raise _closed(host, port)

    async def check(self, method: str, url: httpx.URL) -> bool:
        """As `is_whole`, for one request."""
        host, port = origin(url)
        if await self.is_whole(host, port):
            return True
        if ((host, port), url.raw_path) not in self._links and not await self.is_known(url):
            raise _closed(host, port)
        if (asked := self.network.modules.unknown_host(url)) and not await self.may_be_asked(asked):
            raise _closed(asked, 443)
        is_git = host == "github.com" or self.network.forge.cover(url)
        fetches = is_git and method == "POST" and url.raw_path.endswith(b"/git-upload-pack")
        if method not in ("GET", "HEAD") and not fetches:
            raise Refused(f"{host} can only be read from here. Nothing can be published or sent to it.")
        return False

    async def may_be_asked(self, host: str) -> bool:
        """By a registry, on the sandbox's behalf."""
        return matches(self._policy.listed, host, 443) or await self._is_allowed(host, 443)

    def covers(self, url: httpx.URL) -> bool:
        known = (self._mirrors, self._policy.usual, self.network.registries, self.network.forge)
        return any(each.cover(url) for each in known)

    async def is_known(self, url: httpx.URL) -> bool:
        """False where only a link or a redirect leads, which any package's author may have written."""
        return self.covers(url) or await self._is_registry(*origin(url))

    def may_link_elsewhere(self, url: httpx.URL) -> bool:
        """Whether it is an index that may keep its files on a host which no tool has told us of."""
        return self._mirrors.cover(url) or self.network.registries.cover(url)

    def follow(self, links: Sequence[httpx.URL]) -> None:
        """Let exactly these be read, to which a registry's answer leads. Others may own the rest of their hosts."""
        for url in links:
            self._links[link := (origin(url), url.raw_path)] = None
            self._links.move_to_end(link)
            self._linked.add(link[0])
        while len(self._links) > MOST_LINKS:
            self._links.popitem(last=False)

    def learn_from(self, response: httpx.Response) -> None:
        asked = response.request.url
        if self.closed and response.has_redirect_location:
            self.follow(led_to(asked, [response.headers["location"]]))
        if self.closed and response.status_code == 200 and not self._policy.usual.cover(asked):
            self.network.modules.add(asked)

    def mirror_at(self, host: str, port: int) -> httpx.URL | None:
        """Unless the operator has also listed it, which opens it whole."""
        is_read_only = self.closed and not matches(self._policy.listed, host, port)
        urls = map(httpx.URL, self._policy.mirrors if is_read_only else ())
        return next((each for each in urls if origin(each) == (host, port)), None)

    async def hosts(self) -> list[str] | None:
        """For a provider's allow-list, which knows only names. None stands for all."""
        if not self.closed:
            return None
        docs = Places(self._policy.documentation)
        origins = [*docs.origins, *self._mirrors.origins, *self.network.registries.origins]
        entries = [*self._policy.listed, *await self.network.allowed(), *await self._policy.registries("")]
        names = {host for host, _ in (*origins, *map(split, entries))}
        if "*" in names:
            return None
        # Where nothing reads the requests, anyone's token could push there.
        names -= {host for host, _ in Places(PUBLIC_CODE).origins if not matches(entries, host, 443)}
        return sorted(each for each in names if "." in each and not _is_address(each))

    async def note(self, refused: Refused) -> None:
        if isinstance(refused, HostRefused):
            refusal = refusal_of(refused.host, refused.port, allowable=refused.allowable)
            if len(self._untold) < MOST_NAMED:
                self._untold[refusal.host] = refusal
            await self.network.note(refusal)

    def news(self) -> str:
        """For the end of a command's output, since many programs hide the proxy's answer. Each is told once."""
        refused, self._untold = list(self._untold.values()), {}
        if not refused:
            return ""
        who = "A person can allow" if any(each.allowable for each in refused) else "Only the operator can allow"
        return f"\n[{refused_sentence(refused)} {who} that.]"

    async def _is_allowed(self, host: str, port: int) -> bool:
        entries = map(split, await self.network.allowed())
        return any(fnmatchcase(host, name) and port in ((only,) if only else (80, 443)) for name, only in entries)

    async def _is_registry(self, host: str, port: int) -> bool:
        return f"{host}:{port}" in await self._policy.registries(host)


def _is_address(host: str) -> bool:
    try:
        return bool(ipaddress.ip_address(host))
    except ValueError:
        return False


def _closed(host: str, port: int) -> HostRefused:
    if host in LOOPBACK_NAMES or (_is_address(host) and not is_public(host)):
        why = "is a private address and not on the operator's list (PULLWRIGHT_EGRESS_ALLOW)"
        return HostRefused(host, port, f"{why}.")
    return HostRefused(host, port, "is outside the closed network. If the task needs it, ask a person.", allowable=True)
