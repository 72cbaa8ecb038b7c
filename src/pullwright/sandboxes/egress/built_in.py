"""The default registries of tools that have no command to print them. They are read from the tools' own files."""

import contextlib
import mmap
import re
import zipfile
from pathlib import Path

# By the jar's name, the entry that holds Maven Central's address. Maven 3 has it in the POM that all others inherit.
_ENTRIES = {
    "maven-model-builder*.jar": ("org/apache/maven/model/pom-4.0.0.xml", rb"<url>(https://[\w./-]+)"),
    "gradle-core-api-*.jar": ("org/gradle/api/artifacts/ArtifactRepositoryContainer.class", rb"(https://[\w./-]+)"),
}


def installation(program: str | None) -> Path | None:
    """The folder above the `bin` that a program really is in."""
    return Path(program).resolve().parent.parent if program else None


def jvm_repositories(home: Path) -> list[str]:
    """Of an installation of Maven or Gradle."""
    found: list[bytes] = []
    for name, (entry, pattern) in _ENTRIES.items():
        for jar in (*home.glob(f"lib/{name}"), *home.glob(f"libexec/lib/{name}")):
            with contextlib.suppress(OSError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(jar) as opened:
                found += re.findall(pattern, opened.read(entry))
    with contextlib.suppress(OSError):  # Maven 4
        settings = re.sub(rb"(?s)<!--.*?-->", b"", (home / "conf/settings.xml").read_bytes())
        found += re.findall(rb"<url>(https://[\w./-]+)", settings)
    return [each.decode() for each in found]


def cargo_index(program: str) -> str:
    try:
        with open(program, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            found = re.search(rb"sparse\+https://(?:[\w-]+\.)+\w+/", content)
            return found[0].decode() if found else ""
    except (OSError, ValueError):
        return ""
