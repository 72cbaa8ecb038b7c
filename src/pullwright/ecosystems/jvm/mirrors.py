"""Leads Maven and Gradle to the proxy and to the operator's mirrors.

The settings go into files that only those tools read, so a JVM that runs tests is as it would be in CI.
"""

import base64
import binascii
import contextlib
import hashlib
import logging
import re
import shlex
import shutil
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from xml.etree import ElementTree

from pullwright.ecosystems.jvm.registries import installation
from pullwright.sandboxes.egress.mirrors import Mirrors, Operator, read, urls_in

_TRUST_STORE = "certificates.jks"
_SECRET_NAME = re.compile(r"(?i)token|secret|pass|key|auth|cred|entitlement|(?<![a-z])(?:pat|pwd)(?![a-z])")
_WITHHELD = "\0"  # stands for a secret until we know in which part of the address it is
# `mvn` and `mvnw` source this. Ours are the global settings, which leaves ~/.m2/settings.xml to the repository.
_MAVENRC = """\
MAVEN_OPTS={options}" -Duser.home=$HOME ${{MAVEN_OPTS-}}"
case " $* " in
    *" -gs "* | *" --global-settings"*) ;;
    *) set -- --global-settings "$HOME/.m2/sandbox.xml" "$@" ;;
esac"""
_GRADLE_MIRROR = """\
def central = ArtifactRepositoryContainer.MAVEN_CENTRAL_URL - ~'/$'
def redirect = {{ repositories ->
    repositories.withType(MavenArtifactRepository).all {{ repository ->
        if (repository.url.toString() - ~'/$' == central) {{
            repository.url = new URI('{url}')
            if (repository.hasProperty('allowInsecureProtocol')) repository.allowInsecureProtocol = true
        }}
    }}
}}
allprojects {{ redirect(buildscript.repositories); redirect(repositories) }}
settingsEvaluated {{ settings ->
    if (settings.hasProperty('dependencyResolutionManagement')) {{
        redirect(settings.dependencyResolutionManagement.repositories)
    }}
}}
if (gradle.respondsTo('beforeSettings')) beforeSettings {{ redirect(it.pluginManagement.repositories) }}"""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MavenMirror:
    url: str
    of: str  # the repositories that it stands for, as `mirrorOf` names them

    @property
    def covers_central(self) -> bool:
        names = {each.strip() for each in self.of.split(",")}
        return "!central" not in names and not names.isdisjoint(("*", "external:*", "central"))


class MavenMirrors(Mirrors):
    def __init__(self, operator: Operator) -> None:
        super().__init__(operator)
        files = [operator.home / ".m2/settings.xml"]
        if home := installation(shutil.which("mvn", path=operator.environ.get("PATH"))):
            files.append(home / "conf/settings.xml")
        self._written = [mirror for file in files for mirror in _mirrors_in(file, operator.environ)]
        self._shown = [replace(each, url=url) for each in self._written if (url := operator.shown(each.url))]
        self.in_files = [each.url for each in self._shown]

    def in_use(self, registries: Sequence[str]) -> list[str]:
        """An installation's own settings may name a mirror, which is no default."""
        return [each for each in registries if each not in {mirror.url for mirror in self._written}]

    def trust_stores(self, pem: bytes) -> dict[str, bytes]:
        return {_TRUST_STORE: _trust_store(pem)}

    def commands(self, port: int, direct: Sequence[str], stores: str) -> list[tuple[str, ...]]:
        not_proxied = "|".join(direct)
        properties = {
            **{f"{scheme}.proxyHost": "127.0.0.1" for scheme in ("http", "https")},
            **{f"{scheme}.proxyPort": str(port) for scheme in ("http", "https")},
            "javax.net.ssl.trustStore": f"{stores}/{_TRUST_STORE}",
            "javax.net.ssl.trustStoreType": "JKS",
        }
        options = " ".join(f"-D{name}={value}" for name, value in properties.items())
        properties["http.nonProxyHosts"] = not_proxied  # Maven 4 would take its bars for pipes.
        central = next((each.url for each in self._shown if each.covers_central), None)
        init = ".gradle/init.d/mirror.gradle"
        return [
            ("mkdir", "-p", ".m2", ".gradle/init.d"),
            ("add", ".mavenrc", _MAVENRC.format(options=shlex.quote(options))),
            ("own", ".m2/sandbox.xml", _maven_settings(port, not_proxied, self._shown)),
            ("add", ".gradle/gradle.properties", "\n".join(f"systemProp.{k}={v}" for k, v in properties.items())),
            ("own", init, _GRADLE_MIRROR.format(url=central)) if central else ("rm", "-f", init),
        ]


def _mirrors_in(settings: Path, environ: Mapping[str, str]) -> list[MavenMirror]:
    try:
        root = ElementTree.fromstring(read(settings))
    except ElementTree.ParseError:
        return []

    def value(variable: re.Match[str]) -> str:
        return _WITHHELD if _SECRET_NAME.search(variable[1]) else environ.get(variable[1], "")

    mirrors = []
    for mirror in root.iterfind("{*}mirrors/{*}mirror"):
        url = "".join(urls_in(re.sub(r"\$\{env\.(\w+)\}", value, mirror.findtext("{*}url", "")))[:1])
        if _WITHHELD in url:
            log.warning("Sandboxes do not get a mirror in %s, since its address holds a secret.", settings)
        elif url and mirror.findtext("{*}blocked", "").strip() != "true":
            mirrors.append(MavenMirror(url, mirror.findtext("{*}mirrorOf", "").strip()))
    return mirrors


def _maven_settings(port: int, not_proxied: str, mirrors: Sequence[MavenMirror]) -> str:
    proxies = "".join(
        f"<proxy><id>sandbox-{scheme}</id><protocol>{scheme}</protocol><host>127.0.0.1</host><port>{port}</port>"
        f"<nonProxyHosts>{escape(not_proxied)}</nonProxyHosts></proxy>"
        for scheme in ("http", "https")
    )
    listed = "".join(
        f"<mirror><id>mirror-{number}</id><url>{escape(each.url)}</url><mirrorOf>{escape(each.of)}</mirrorOf></mirror>"
        for number, each in enumerate(mirrors)
    )
    return f"<settings><proxies>{proxies}</proxies><mirrors>{listed}</mirrors></settings>"


def _trust_store(pem: bytes) -> bytes:
    """The certificates in the JKS format, which every JDK reads without a password."""

    def text(value: bytes) -> bytes:
        return struct.pack(">H", len(value)) + value

    entries = []
    for number, body in enumerate(re.findall(rb"-----BEGIN CERTIFICATE-----([^-]+)", pem)):
        with contextlib.suppress(binascii.Error):
            der = base64.b64decode(body)
            header = struct.pack(">I", 2) + text(b"%d" % number) + bytes(8)  # a trusted certificate, its alias and date
            entries.append(header + text(b"X.509") + struct.pack(">I", len(der)) + der)
    store = struct.pack(">III", 0xFEEDFEED, 2, len(entries)) + b"".join(entries)
    checksum = hashlib.sha1("changeit".encode("utf-16-be") + b"Mighty Aphrodite" + store, usedforsecurity=False)
    return store + checksum.digest()
