"""Maven's commands: ours, and what one of CI's comes to."""

import re
import shlex

from pullwright.core.repository.files import Files
from pullwright.ecosystems.jobs import Step, StepKind
from pullwright.ecosystems.jvm.launchers import either, launcher
from pullwright.ecosystems.jvm.poms import Pom, pom_of
from pullwright.ecosystems.jvm.words import Command, plain

NO_RELEASE = "-Dmaven.javadoc.skip -Dgpg.skip -Dmaven.source.skip"
LENIENT = "-Denforcer.skip -Djacoco.skip -Dspotless.check.skip -Dcheckstyle.skip -Drat.skip"
_WITH_VALUES = (
    "-D --define -P --activate-profiles -pl --projects -f --file -s --settings -gs --global-settings -T --threads "
    "-t --toolchains -rf --resume-from -l --log-file -b --builder --color"
)
# How it logs, and ways to end with the wrong exit code.
_DROPPED = re.compile(
    r"(?s)-(?:B|V|e|X|q|U|ntp|fn|ff|fae|o|l .*)|--(?:batch-mode|show-version|errors|debug|quiet|update-snapshots"
    r"|offline|no-transfer-progress|fail-\w+(?:-end)?|log-file.*|color.*)|-D ?maven\.test\.failure\.ignore.*"
)
_SKIPS_TESTS = re.compile(r"-D ?(?:skipTests|maven\.test\.skip(?:\.exec)?)(?:=true)?")
_TESTS = re.compile(r"test|(?:prepare-)?package|(?:\w+-)?integration-test|verify|install|(?:surefire|failsafe):.*")
_PHASES = {"test": {"test", "surefire:test"}, "package": {"test", "package"}}
_BUILDS = re.compile(r"(?:test-)?compile|(?:generate|process)-[\w-]+")
_LINTS = re.compile(r"(?:checkstyle|spotless|fmt|ktlint|detekt):check|(?:formatter|spring-javaformat):validate")
_RELEASES = re.compile(r"(?:.*[:-])?deploy(?:-file)?|(?:release|jreleaser|nexus-staging|jib|docker|versions):.*")


def suite(files: Files) -> str:
    return _command(files, [], [_phase(files, "verify" if _integrates(files) else "test")])


def other_suites(files: Files) -> list[str]:
    """Integration tests may need a service; a module may need another's jar; a plug-in may refuse this JDK."""
    phases = ["test", "package"] if pom_of(files).values("modules/module") else ["test"]
    commands = [*(_command(files, [], [phase]) for phase in phases), _command(files, [LENIENT], ["test"])]
    return [each for each in commands if each != suite(files)]


def steps(command: Command, files: Files) -> list[Step]:
    options, goals = command.split(_WITH_VALUES.split())
    options = [each for each in options if not _DROPPED.fullmatch(plain(each))]
    asks = any(each in ("-v", "--version", "-version", "-h", "--help") for each in options)
    if not (goals or asks):  # A parent's default goal cannot be read, and nearly always tests.
        goals = " ".join(pom_of(files).values("build/defaultGoal")).split() or ["verify"]

    def step(kind: StepKind, options: list[str], goals: list[str]) -> Step:
        return Step(kind, " ".join([*command.variables, _command(files, options, goals)]), "jvm")

    if any(map(_RELEASES.fullmatch, goals)):
        return [step("skip", options, goals)]
    lints = list(filter(_LINTS.fullmatch, goals))
    tests = list(filter(_TESTS.fullmatch, goals))
    found = [step("lint", options, lints)] if lints else []
    if tests and not any(_SKIPS_TESTS.fullmatch(plain(each)) for each in options):
        found.append(step("test", _with_siblings(options), [_phase_for(tests, options, files)]))
    elif builds := tests or list(filter(_BUILDS.fullmatch, goals)):
        found.append(step("build", options, builds))
    return found or [step("skip", options, goals)]


def _with_siblings(options: list[str]) -> list[str]:
    """Without them, a module would be tested against whichever jars were installed last."""
    picks = any(re.match(r"-pl\b|--projects", each) for each in options)
    return [*options, "-am"] if picks and {"-am", "--also-make"}.isdisjoint(options) else options


def _phase_for(goals: list[str], options: list[str], files: Files) -> str:
    """The earliest that runs the same tests."""
    phase = next((name for name, within in _PHASES.items() if within >= set(goals)), "verify")
    if not any(re.match(r"-f\b|--file", each) for each in options):
        return _phase(files, phase)
    return "install" if "install" in goals else phase  # Another POM may be installed for the one that is built next.


def formatters(files: Files) -> list[str]:
    """Both plug-ins take the files as regular expressions."""
    pom = pom_of(files)
    if pom.plugins("spotless-maven-plugin"):
        patterns, goal = r"sed 's/.*/.*\\Q&\\E/' | paste -sd,", 'spotless:apply "-DspotlessFiles=$files"'
    elif pom.plugins("fmt-maven-plugin"):
        patterns, goal = r"sed 's|.*/||; s/.*/\\Q&\\E/' | paste -sd'|'", 'fmt:format "-DfilesNamePattern=$files"'
    else:
        return []
    sources = r"""printf '%s\n' "$@" | grep -E '\.(java|kts?|groovy|scala)$'"""
    return [f'files=$({sources} | {patterns}); [ -z "$files" ] || {either("mvn")} -B -q {goal}']


def _command(files: Files, options: list[str], goals: list[str]) -> str:
    packages = not {"package", "verify", "install"}.isdisjoint(goals)
    return " ".join([launcher("mvn", files), "-B", shlex.join(goals), *options, *([NO_RELEASE] if packages else [])])


def _phase(files: Files, wanted: str) -> str:
    """Past `test`, a single module without integration tests only makes jars and reports."""
    return wanted if pom_of(files).values(".//modules/module") or _integrates(files) else "test"


def _integrates(files: Files) -> bool:
    poms = (Pom(files.text(path)) for path in files.matching(r"(?:.*/)?pom\.xml"))
    named = files.matching(r".*/(?:IT[A-Z]\w*|\w+IT(?:Case)?)\.(?:java|kt|groovy|scala)")
    return bool(named) or any(pom.plugins("maven-failsafe-plugin", within="build/plugins/") for pom in poms)
