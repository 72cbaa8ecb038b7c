"""How this process, and each program that it starts on the host, reaches other machines."""

import atexit
import functools
import hashlib
import os
import shutil
import ssl
import sys
import tempfile
from pathlib import Path

from pullwright.core.settings import Settings
from pullwright.network.authorities import Authorities, gather
from pullwright.network.gateway import Gateway
from pullwright.network.routes import Route, Routes
from pullwright.network.tunnels import Streams, through

# Between them, they reach httpx, requests, botocore, Rust's and Go's programs, curl, git, Git LFS and Node.
_FOR_CERTIFICATES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS")


class WayOut:
    def __init__(self, routes: Routes, named: tuple[tuple[str, str], ...], home: Path) -> None:
        self.routes, self._named, self._home = routes, named, home

    @functools.cached_property
    def authorities(self) -> Authorities:
        return gather(self._named)

    @functools.cached_property
    def tls(self) -> ssl.SSLContext:
        return ssl.create_default_context(cadata=self.authorities.bundle.decode())

    @functools.cached_property
    def gateway(self) -> str:
        """The address that stands for the company's proxy."""
        return Gateway(self.routes, lambda: self.tls).url

    async def tunnel(self, route: Route, host: str, port: int) -> Streams:
        return await through(route, host, port, lambda: self.tls)

    def variables(self) -> dict[str, str]:
        """For libraries and programs, in place of the operator's own proxies. No sandbox may get them."""
        # aiohttp looks for a WebSocket's proxy only under that scheme's name.
        schemes = [*(("https", "wss") if self.routes.https else ()), *(("http", "ws") if self.routes.http else ())]
        proxies = {f"{scheme}_proxy": self.gateway for scheme in schemes}
        if direct := [*self.routes.plainly_direct, *(("localhost", "127.0.0.1", "::1") if proxies else ())]:
            proxies["no_proxy"] = "*" if "*" in direct else ",".join(dict.fromkeys(direct))
        variables = proxies | {name.upper(): value for name, value in proxies.items()}
        # On macOS some libraries ask the keychain, unless they are given a file.
        if (self._named or sys.platform != "darwin") and (file := self._bundle_file()):
            variables |= dict.fromkeys(_FOR_CERTIFICATES, str(file))
        return variables

    @functools.cached_property
    def _spare(self) -> Path:
        atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(prefix="pullwright-"), ignore_errors=True)
        return Path(folder)

    def _bundle_file(self) -> Path | None:
        """Named by its content, since processes with other settings may share the home. It creates no home."""
        bundle = self.authorities.bundle
        try:
            folder = self._home / "certificates" if self._home.is_dir() else self._spare
            file = folder / f"{hashlib.sha256(bundle).hexdigest()[:16]}.pem"
            if not (file.is_file() and file.stat().st_size == len(bundle)):
                folder.mkdir(exist_ok=True)
                (draft := folder / f".{os.getpid()}").write_bytes(bundle)
                draft.replace(file)
        except OSError:  # Opening the home says what is wrong with it.
            return None
        return file


_shared = functools.lru_cache(maxsize=8)(WayOut)


def way_out(settings: Settings) -> WayOut:
    """The same one for the same settings, so that a process has one gateway."""
    return _shared(Routes.of(settings), tuple(settings.named_authorities), settings.home)
