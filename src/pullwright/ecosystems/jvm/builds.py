"""The Maven and Gradle builds in a repository, and how each is tested."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pullwright.core.repository.files import Files
from pullwright.ecosystems.jobs import Job, Step, Wanted
from pullwright.ecosystems.jvm import gradle, launchers, maven
from pullwright.ecosystems.patterns import PROJECT_FOLDER
from pullwright.ecosystems.projects import MOST_ENVIRONMENTS, Project, Recipe, stands_alone

CURRENT_MAVEN = ">=3.9"  # as on hosted CI runners. Some plug-ins refuse an older one.
_MANIFEST = re.compile(rf"({PROJECT_FOLDER})(?:pom\.xml|{gradle.SCRIPTS})")
_COMPILES = re.compile(r"(?i)compile|package|verify|install|assemble|build|classes|jar|generate|publish|\btest\b")
_ELSEWHERE = re.compile(r"\s(?:-f|--file|-p|--project-dir)[ =]")
_TEST_SOURCE = r"(?!src/main/|.*/src/(?:main|androidTest)/)(?:.*/)?\w*[tT]est\w*/.*\.(?:java|kt|groovy|scala)"


@dataclass(frozen=True)
class Build:
    """With all its modules, which its tool orders and builds itself."""

    folder: str
    files: Files  # as seen from the folder

    @property
    def tools(self) -> list[str]:
        """Maven comes first where there are both, since it needs nothing but its one registry."""
        has = {"mvn": self.files.has("pom.xml"), "gradle": bool(self.files.matching(gradle.SCRIPTS))}
        return [tool for tool in has if has[tool]]

    def suite(self, tool: str) -> str:
        return maven.suite(self.files) if tool == "mvn" else gradle.suite(self.files)

    def setup(self, tool: str) -> str:
        return launchers.setup(launchers.launcher(tool, self.files))


def builds(files: Files) -> list[Build]:
    folders = sorted({found[1].rstrip("/") for found in map(_MANIFEST.fullmatch, files.paths) if found})
    if "" in folders:
        return [Build("", files)]
    tops: dict[str, list[str]] = {}
    for folder in folders:
        # The `android` folder of an app in another language has a build, and no tests of the JVM's.
        if len(tops) < MOST_ENVIRONMENTS and stands_alone(folder, tops) and files.under(folder).matching(_TEST_SOURCE):
            tops[folder] = []
    return [Build(folder, files.under(folder)) for folder in tops]


def projects(files: Files, found: Sequence[Project] = ()) -> list[Project]:
    return [
        Project(build.folder, "jvm", Recipe(build.setup(build.tools[0]), {"test": build.suite(build.tools[0])}))
        for build in builds(files)
    ]


def fallbacks(files: Files) -> Iterator[Job]:
    found = builds(files)
    for build in found if len(found) == 1 else []:
        others = [("mvn", each) for each in maven.other_suites(build.files)] if "mvn" in build.tools else []
        others += [(tool, build.suite(tool)) for tool in build.tools[1:]]
        for tool, command in others:
            steps = prepare([Step("test", command, "jvm", build.folder)], files)
            name, source = ("maven", "pom.xml") if tool == "mvn" else ("gradle", "its Gradle build")
            versions = CURRENT_MAVEN if maven.LENIENT in command else "*"
            yield Job(source, tuple(steps), tools=(Wanted(name, versions, source),))


def prepare(steps: Sequence[Step], files: Files) -> list[Step]:
    """Sets up the wrappers, and drops a build that the tests after it would do again."""
    kept = [step for at, step in enumerate(steps) if not _is_repeated(step, steps[at + 1 :])]
    installs = [
        Step("install", launchers.setup(wrapper), "jvm", step.cwd)
        for step in kept
        for wrapper in launchers.WRAPPERS.values()
        if step.ecosystem == "jvm" and step.kind != "skip" and wrapper in step.command.split()
    ]
    return [*(each for each in dict.fromkeys(installs) if each not in kept), *kept]


def compiles(setup: str) -> bool:
    """Whether a script starts a build for more than its version or its dependencies."""
    commands = re.findall(r"(?:^|[\s/;&|(])(?:mvn[wd]?|gradlew?) ([^;&|\n]*+)", setup)
    return any(_COMPILES.search(arguments) for arguments in commands)


def _is_repeated(step: Step, later: Sequence[Step]) -> bool:
    if (step.kind, step.ecosystem) != ("build", "jvm"):
        return False
    if "generate" in step.command:  # Nothing may depend on such a task.
        return False
    tests = [each for each in later if each.kind == "test"]  # With none, it only makes a jar for upload.
    same_build = all((each.ecosystem, each.cwd) == ("jvm", step.cwd) for each in tests)
    return same_build and not (tests and any(_ELSEWHERE.search(each.command) for each in (step, *tests)))
