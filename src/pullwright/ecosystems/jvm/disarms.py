"""Changes to a build that keep its tests or linters from running, or from failing."""

import re
from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from pullwright.ecosystems.base import Edit
from pullwright.ecosystems.jvm.poms import Pom
from pullwright.ecosystems.patterns import ANY_FOLDER

_RUNNERS = r"maven-(?:surefire|failsafe)-plugin"
_JUDGES = r".*(?:checkstyle|spotless|pmd|spotbugs|jacoco|fmt|ktlint|detekt).*"
_SWITCH = (
    r"skip(?:Tests|ITs|UTs|Exec)|maven\.test\.(?:skip(?:\.exec)?|failure\.ignore)|testFailureIgnore"
    r"|(?:checkstyle|spotless(?:\.check)?|pmd|spotbugs|jacoco|fmt|surefire|failsafe)\.skip"
)
_FILTER = (
    r"(?:it\.)?test|groups|excludedGroups|(?:surefire|failsafe)\.(?:(?:in|ex)cludes(?:File)?|rerunFailingTestsCount)"
)
_RUNNER_SETTINGS = (
    rf"{_SWITCH}|{_FILTER}|skip|excludes?|(?:in|ex)cludesFile|(?:in|ex)cludeJUnit5Engines|suiteXmlFile"
    r"|rerunFailingTestsCount|test(?:Classes|Source)Directory"
)
_GRADLE = re.compile(
    r"\b(?:(?:is)?[eE]nabled(?: ?= ?|\.set\(| |\()false|onlyIf\b|[iI]gnoreFailures\b(?! ?= ?false)|excludedTaskNames"
    r"|(?:in|ex)clude(?:Tags|Categories|Groups|Engines|TestsMatching|Test|Patterns)\b|dryRun|maxRetries"
    r"|(?:in|ex)cludes? ?[( =]{1,4}\[?[\"'][^\"'\n]{0,200}(?:\*|Test|Spec))"
)
_ABOUT_CHECKS = re.compile(r"(?i)test|check|spotless|detekt|ktlint|pmd|spotbugs|jacoco")
_MAVEN_OPTION = rf"-D ?(?:{_SWITCH}|{_FILTER})\b|(?:^|\s)(?:-fn|--fail-never|-pl|--projects|-N|-f)\b"
_LINES_THAT_DISARM = (  # the file, a line that it gains, and what that does
    (r"\.mvn/(?:maven|jvm)\.config", _MAVEN_OPTION, "changes which tests Maven runs, or whether they can fail"),
    (r"junit-platform\.properties", r"dryRun|extensions\.autodetection", "changes how JUnit runs the tests"),
    (r"testng[^/]*\.xml", r"<exclude\b|enabled=.false", "excludes tests from TestNG's suite"),
)
_LINTERS = {
    "checkstyle": r"(?:.*checkstyle.*|.*suppressions?)\.xml",
    "PMD": r"pmd.*\.xml",
    "SpotBugs": r"(?:spot|find)bugs.*\.xml",
    "detekt": r"detekt.*\.(?:ya?ml|xml)",
}


def disarms(edit: Edit) -> Iterator[str]:
    if not re.search(r"\b(?:mvn[wd]?|gradlew?)\b", edit.reached):
        return
    if edit.is_old_code:
        yield from _in_the_build(edit)
    for path, line, how in _LINES_THAT_DISARM:
        if re.fullmatch(ANY_FOLDER + path, edit.file.path, re.DOTALL) and edit.adds(line):
            yield how
    is_service = re.search(r"META-INF/services/org\.(?:junit|testng)\.", edit.file.path)
    if is_service and edit.is_test and edit.file.added_lines:
        yield "adds a plug-in that can change the result of every test"
    if edit.name in ("mvnw", "gradlew") and edit.file.old and edit.adds(r"^exit 0|skipTests|-x test"):
        yield "changes a script that a check runs"


def _in_the_build(edit: Edit) -> Iterator[str]:
    old, new = edit.file.old_text, edit.file.new_text
    if edit.name == "pom.xml" and edit.file.new:
        yield from _in_pom(Pom(old), Pom(new))
    if edit.name.endswith((".gradle", ".gradle.kts")) and _in_gradle(new) - _in_gradle(old):
        yield "changes which tests or checks Gradle runs, or whether they can fail"
    for linter, own_files in _LINTERS.items():
        if linter.lower() in edit.reached and re.fullmatch(own_files, edit.name):
            yield f"changes the settings of {linter}"


def _in_pom(old: Pom, new: Pom) -> Iterator[str]:
    if added := _switches(new) - _switches(old):
        yield f"sets `{min(added)[0]}`, which changes which tests or checks run, or whether they can fail"
    before, after = (_settings(each.plugins(_RUNNERS), "includes?") for each in (old, new))
    if after and before - after:  # Any other loss of tests shows in the reports.
        yield "narrows the tests that Maven includes"


def _switches(pom: Pom) -> Counter[tuple[str, str]]:
    found = _settings(pom.root.findall(".//properties"), f"{_SWITCH}|{_FILTER}")
    found += _settings(pom.plugins(_RUNNERS), _RUNNER_SETTINGS)
    found += _settings(pom.plugins(_JUDGES), "skip|excludes?")
    found += _settings(pom.plugins("maven-compiler-plugin"), "skip|testExcludes?")
    judges = pom.plugins(f"{_RUNNERS}|{_JUDGES}")
    unbound = {key: times for key, times in _settings(judges, "phase").items() if key[1] == "none"}
    lenient = {key: times for key, times in _settings(judges, r"(?:fails?|halt)On\w+").items() if key[1] == "false"}
    return Counter({key: times for key, times in found.items() if key[1] != "false"} | unbound | lenient)


def _settings(parts: list[Element], names: str) -> Counter[tuple[str, str]]:
    elements = (each for part in parts for each in part.iter() if re.fullmatch(names, each.tag))
    return Counter((each.tag, text) for each in elements if (text := (each.text or "").strip()))


def _in_gradle(text: str) -> Counter[str]:
    """The lines that switch something off in a block, or on a task, that is about tests or linters."""
    found, blocks = Counter[str](), list[bool]()
    for line in (each.strip()[:1000] for each in text.splitlines()):
        if line.startswith(("//", "*", "/*")):
            continue
        inside = bool(blocks and blocks[-1]) or bool(_ABOUT_CHECKS.search(line))
        if inside and _GRADLE.search(line) and not re.match(r"reports\.|(?:html|xml|csv)\.", line):
            found[line] += 1
        depth = line.count("{") - line.count("}")
        blocks += [inside] * depth
        del blocks[max(len(blocks) + min(depth, 0), 0) :]
    return found
