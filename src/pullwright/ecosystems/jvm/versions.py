"""The versions of Java, Maven and Gradle that a build asks for."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from pullwright.core.repository.files import Files
from pullwright.ecosystems.jobs import Wanted
from pullwright.ecosystems.jvm import gradle
from pullwright.ecosystems.jvm.builds import CURRENT_MAVEN, Build, builds
from pullwright.ecosystems.jvm.poms import Pom, pom_of

_WRAPPERS = {"maven": ".mvn/wrapper/maven-wrapper.properties", "gradle": "gradle/wrapper/gradle-wrapper.properties"}
_LEVELS = r"maven\.compiler\.(?:release|source|target|testRelease|testSource)|java\.version|kotlin\.compiler\.jvmTarget"
_TOOLCHAIN = re.compile(r"(?:JavaLanguageVersion\.of|jvmToolchain) ?\( ?[\"']?(\d{1,2})\b")
_COMPATIBILITY = re.compile(
    r"(?:(?:source|target)Compatibility|options\.release)(?:\.set)?[ =(]{1,4}"
    r"(?:JavaVersion\.VERSION_)?[\"']?([\d._]{1,4})"
)
_DROPPED_BY = {5: 9, 6: 12, 7: 20}  # the first javac that cannot compile for a release
# The first Gradle that runs on each Java, from Java 9 on.
_FIRST_GRADLES = "4.3 4.7 5.0 5.4 6.0 6.3 6.7 7.0 7.3 7.5 7.6 8.3 8.5 8.8 8.10 8.14 9.1"
_GRADLE_FOR_JAVA = {java: tuple(map(int, each.split("."))) for java, each in enumerate(_FIRST_GRADLES.split(), 9)}


def versions(files: Files) -> list[Wanted]:
    found = builds(files)
    pins = list(_pins("", files)) if found else []
    return [*pins, *(wanted for build in found for wanted in _of_build(build))]


def _pins(folder: str, files: Files) -> Iterator[Wanted]:
    if major := _major(re.sub(r"^\D*+(?:64-)?", "", files.text(".java-version").strip())):
        yield Wanted("java", str(major), posixpath.join(folder, ".java-version"), pinned=True)
    for tool, version in re.findall(r"(?m)^(java|maven|gradle) ?= ?(\d[\d.]*)", files.text(".sdkmanrc")):
        wanted = str(_major(version)) if tool == "java" else version.rstrip(".")
        yield Wanted(tool, wanted, posixpath.join(folder, ".sdkmanrc"), pinned=True)


def _of_build(build: Build) -> Iterator[Wanted]:
    files, tool = build.files, "maven" if build.tools[0] == "mvn" else "gradle"
    yield from _pins(build.folder, files) if build.folder else ()
    wrapped = re.search(rf"(?m)^distributionUrl.*{tool}-(\d+(?:\.\d+)+)[^/\n]{{0,40}}$", files.text(_WRAPPERS[tool]))
    if wrapped:
        yield Wanted(tool, wrapped[1], posixpath.join(build.folder, _WRAPPERS[tool]), pinned=True)
    if tool == "maven":
        yield from _of_pom(pom_of(files), posixpath.join(build.folder, "pom.xml"))
    else:
        source = posixpath.join(build.folder, files.matching(gradle.SCRIPTS)[0])
        version = tuple(int(part[:4]) for part in wrapped[1].split(".")) if wrapped else None
        yield Wanted("gradle", "*", source)
        yield _of_gradle(gradle.scripts(files), version, source)


def _of_pom(pom: Pom, source: str) -> Iterator[Wanted]:
    named = {each.tag for each in pom.root.iterfind("properties/*") if re.fullmatch(_LEVELS, each.tag)}
    compiler = "build//plugin[artifactId='maven-compiler-plugin']//configuration"
    paths = [*(f"properties/{name}" for name in named), *(f"{compiler}/{name}" for name in ("release", "source"))]
    bounds = _compiles(value for path in paths for value in pom.values(path))
    enforced = {
        tool: [_range(each, java=tool == "Java") for each in pom.values(f"build//require{tool}Version/version")]
        for tool in ("Java", "Maven")
    }
    java = [",".join(filter(None, [each, *bounds])) for each in (enforced["Java"][0] if enforced["Java"] else [""])]
    yield Wanted("java", " || ".join(filter(None, java)) or "*", source)
    if pom.values("parent/version"):  # One that is published elsewhere cannot be read, nor can its plug-ins' needs.
        yield Wanted("maven", CURRENT_MAVEN, source)
    yield Wanted("maven", " || ".join(filter(None, next(iter(enforced["Maven"]), []))) or "*", source)


def _of_gradle(scripts: str, version: tuple[int, ...] | None, source: str) -> Wanted:
    oldest = 17 if version and version >= (9,) else 8
    newer = [java for java, first in _GRADLE_FOR_JAVA.items() if version and version < first]
    toolchain = max(map(int, _TOOLCHAIN.findall(scripts)), default=0)
    if oldest <= toolchain < min(newer, default=100):
        return Wanted("java", str(toolchain), source, pinned=True)
    bounds = _compiles([*_COMPATIBILITY.findall(scripts), *([str(oldest)] if oldest > 8 else [])])
    return Wanted("java", ",".join([*bounds, *(f"<{java}" for java in newer[:1])]) or "*", source)


def _compiles(levels: Iterable[str]) -> list[str]:
    """The bounds of the JDKs that compile for all these releases."""
    releases = sorted(filter(None, map(_major, levels)))
    if not releases:
        return []
    dropped = _DROPPED_BY.get(releases[0], 0)
    return [f">={max(releases[-1], 8)}", *([f"<{dropped}"] if dropped > releases[-1] else [])]


def _range(text: str, *, java: bool) -> list[str]:
    """The alternatives of a range in Maven's notation, in which a bare version is the least."""

    def bound(sign: str, version: str) -> str:
        number = re.match(r"\d+(?:\.\d+)*", version.strip())
        if not (number and java):
            return f"{sign}{number[0]}" if number else ""
        major = _major(number[0])  # Only a JDK's major version is chosen.
        within = number[0].removeprefix("1.").removesuffix(".0") != str(major)
        return f">={major}" if ">" in sign else f"<{major + (within or sign == '<=')}"

    ranges = re.findall(r"([\[(])([^,\[\]()]*+)(,?)([^,\[\]()]*+)([\])])", text[:200])
    found = []
    for start, low, comma, high, end in ranges:
        bounds = [bound(">=" if start == "[" else ">", low), bound("<=" if end == "]" else "<", high if comma else low)]
        found.append(",".join(filter(None, bounds)))
    return found or [bound(">=", text[:200])]


def _major(version: str) -> int:
    """8 for 1.8, 1_8 and 8.0.392, and 0 for what is no version."""
    found = re.match(r"(?:1[._])?(\d{1,2})(?!\d)", version)
    return int(found[1]) if found else 0
