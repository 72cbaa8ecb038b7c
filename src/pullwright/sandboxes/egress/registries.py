"""The package registries that the operator's own tools use. A company's mirrors have private addresses."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable, Mapping, Sequence
from urllib.parse import urlsplit

import httpx

from pullwright.core.access.sandbox import LOOPBACK_NAMES
from pullwright.network.transport import Transport
from pullwright.network.way_out import WayOut
from pullwright.sandboxes.egress.mirrors import Operator, urls_in
from pullwright.sandboxes.egress.survey import Machine
from pullwright.sandboxes.languages import Language

ASK_AGAIN_AFTER = 60  # seconds, where no registry told where its files are


class Registries:
    def __init__(
        self,
        languages: Sequence[Language],
        environ: Mapping[str, str],
        python: str,
        way: WayOut | None = None,
        *,
        shown: Callable[[str], str] = str,
        tools_environ: Mapping[str, str] | None = None,
    ) -> None:
        """`shown` is as in `Operator`. The tools are asked in `tools_environ`."""
        operator, environment = Operator(environ, shown), dict(tools_environ or environ)
        self._managers, self._way = [each.package_manager for each in languages], way
        for manager in self._managers:
            environment |= manager.only_answer
        self._machine = Machine(operator.home, environ.get("PATH"), environment, python, is_host=True)
        self.mirrors = [each.mirrors(operator) for each in languages]
        # Points the sandbox's tools at the same mirrors.
        self.environment = {name: value for each in self.mirrors for name, value in each.variables.items()}
        mirrors = " ".join([*self.environment.values(), *(url for each in self.mirrors for url in each.in_files)])
        self.urls, self.configured = urls_in(mirrors), _hosts(mirrors)
        self._asking: asyncio.Task[list[list[str]]] | None = None
        self._file_hosts: list[str] = []
        self._ask_again = 0.0

    async def defaults(self, wanted: str = "") -> list[str]:
        """The tools' built-in registries, which a company's DNS may send to a mirror. Asking takes a second.

        A registry is asked where its files are kept only if that may be the `wanted` host.
        """
        self._asking = self._asking or asyncio.create_task(self._ask_tools())
        answers = await asyncio.shield(self._asking)
        hosts = _hosts(" ".join(url for each in answers for url in each))
        is_known = any(each.rpartition(":")[0] == wanted for each in hosts)
        is_address = wanted in LOOPBACK_NAMES or re.fullmatch(r"[\d.]+|.*:.*", wanted)
        if not (self._file_hosts or is_known or is_address or time.monotonic() < self._ask_again):
            told = [await each.file_hosts(urls, self._get) for each, urls in zip(self._managers, answers, strict=True)]
            self._file_hosts = _hosts(" ".join(url for each in told for url in each))
            self._ask_again = time.monotonic() + ASK_AGAIN_AFTER
        return [*hosts, *self._file_hosts]

    async def _ask_tools(self) -> list[list[str]]:
        answers = await asyncio.gather(*(each.registries(self._machine) for each in self._managers))
        return [mirrors.in_use(each) for mirrors, each in zip(self.mirrors, answers, strict=True)]

    async def _get(self, url: str) -> bytes:
        try:
            async with httpx.AsyncClient(transport=Transport(self._way) if self._way else None, timeout=10) as http:
                return (await http.get(url)).content
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError):
            return b""


def _hosts(text: str) -> list[str]:
    """Each as host:port, since a mirror's other ports are not a registry."""
    hosts = []
    for url in urls_in(text):
        with contextlib.suppress(ValueError):
            parts = urlsplit(url)
            hosts.append(f"{parts.hostname}:{parts.port or (443 if parts.scheme == 'https' else 80)}")
    return hosts
