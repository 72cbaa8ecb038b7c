"""Where Maven and Gradle get packages. It also runs in sandboxes: see `survey.py`."""

from __future__ import annotations

import contextlib
import re
import zipfile
from pathlib import Path

from pullwright.sandboxes.egress.survey import Machine, PackageManager, in_thread

_LIBRARIES = ("lib", "lib/plugins", "libexec/lib", "libexec/lib/plugins")
# By the jar's name, the entry that holds a repository's address. Maven 3 has it in the POM that all others inherit.
_ENTRIES = {
    "maven-model-builder*.jar": ("org/apache/maven/model/pom-4.0.0.xml", rb"<url>(https://[\w./-]+)"),
    "gradle-core-api-*.jar": ("org/gradle/api/artifacts/ArtifactRepositoryContainer.class", rb"(https://[\w./-]+)"),
    "gradle-dependency-management-*.jar": (
        "org/gradle/api/internal/artifacts/BaseRepositoryFactory.class",
        rb"(https://[\w./-]+)",
    ),
}


class MavenAndGradle(PackageManager):
    used = r"pom\.xml$|\.gradle(?:\.kts)?$"
    indexes = {
        r"pom\.xml": r"<(?:repository|pluginRepository)>(?:(?!<url>|</repository>)[\s\S]){0,500}<url>\s*",
        r"[^/]*\.gradle(?:\.kts)?": (
            r"\bmaven\s*(?:\(\s*(?:url\s*=\s*)?|\{[^}]{0,200}?[uU]rl\s*[=(]?\s*(?:uri\()?)[\"']"
        ),
    }
    downloads = {r"(?:gradle|maven)-wrapper\.properties": r"(?:distribution|wrapper)Url\s*=\s*"}

    async def registries(self, machine: Machine) -> list[str]:
        return await in_thread(_all_repositories, machine)


def installation(program: str | None) -> Path | None:
    """The folder above the `bin` that a program really is in."""
    return Path(program).resolve().parent.parent if program else None


def _all_repositories(machine: Machine) -> list[str]:
    """Of the programs on PATH, and of those that wrappers have downloaded to the user's home."""
    patterns = [f"{tool}/wrapper/dists/{depth}/bin" for tool in (".m2", ".gradle") for depth in ("*/*", "*/*/*")]
    homes = [home for name in ("mvn", "gradle") if (home := installation(machine.which(name)))]
    homes += [each.parent for pattern in patterns for each in machine.home.glob(pattern)]
    return [url for home in homes for url in _repositories(home)]


def _repositories(home: Path) -> list[str]:
    found: list[bytes] = []
    for name, (entry, pattern) in _ENTRIES.items():
        for jar in (each for folder in _LIBRARIES for each in home.glob(f"{folder}/{name}")):
            with contextlib.suppress(OSError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(jar) as opened:
                found += re.findall(pattern, opened.read(entry))
    with contextlib.suppress(OSError):  # Maven 4
        settings = re.sub(rb"(?s)<!--.*?-->", b"", (home / "conf/settings.xml").read_bytes())
        found += re.findall(rb"<url>(https://[\w./-]+)", settings)
    return [each.decode() for each in found]
