"""Java, Kotlin, Groovy and Scala, with Maven or Gradle."""

from collections.abc import Mapping
from dataclasses import replace

from pullwright.core.repository.files import Files
from pullwright.ecosystems.base import Ecosystem, Selection
from pullwright.ecosystems.jobs import Job, Step
from pullwright.ecosystems.jvm import builds, cases, disarms, gradle, maven, results, versions, words
from pullwright.ecosystems.jvm.grammars import GRAMMARS
from pullwright.ecosystems.jvm.mirrors import MavenMirrors
from pullwright.ecosystems.jvm.registries import MavenAndGradle
from pullwright.ecosystems.jvm.toolchains import GradleTool, JavaTool, MavenTool
from pullwright.ecosystems.patterns import ANY_FOLDER, PROJECT_FOLDER
from pullwright.ecosystems.projects import resolve

_LANGUAGES = r"\.(?:java|kt|groovy|scala)"
_WRAPPER_SETTINGS = r"(?:\.mvn/wrapper/maven|gradle/wrapper/gradle)-wrapper\.properties"
_BUILD_FILES = rf"pom\.xml|{gradle.SCRIPTS}|gradle/libs\.versions\.toml|{_WRAPPER_SETTINGS}"
_TEST_SOURCE_SET = r"src/(?:it|test[A-Z0-9]\w*|[\w-]+(?:T|-t)ests?)"
_NOT_MAIN = r"(?!(?:.*/)?src/\w*[mM]ain/)"


class Jvm(Ecosystem):
    name = "jvm"
    sources = rf".*{_LANGUAGES}"
    grammars = GRAMMARS
    toolchains = (JavaTool(), MavenTool(), GradleTool())
    package_manager = MavenAndGradle()
    mirrors = MavenMirrors
    documentation = ("https://docs.gradle.org/", "https://docs.oracle.com/", "https://maven.apache.org/")
    manifests = rf"{PROJECT_FOLDER}(?:{_BUILD_FILES}|[\w.-]+\.gradle(?:\.kts)?|\.java-version|\.sdkmanrc)"
    dependency_files = rf"{ANY_FOLDER}(?:{_BUILD_FILES}|gradle\.lockfile)"
    test_files = rf"{_NOT_MAIN}{ANY_FOLDER}(?:{_TEST_SOURCE_SET}/.*|[^/]*(?:Tests?|[a-z0-9]IT){_LANGUAGES})"
    test_modules = rf"{ANY_FOLDER}(?!Abstract|Base)[^/]*(?<!Base)(?:Tests?|IT|Spec){_LANGUAGES}"
    spec_folders = False
    caches = ("~/.m2", "~/.gradle")  # Not `target`: Maven would compile it all again, and keep what is stale.

    runners = (
        r"surefire|failsafe|mvn[wd]? [^&|;]{0,200}(?:verify|install|package)|gradlew? [^&|;]{0,200}(?:check|build)"
    )
    linters = r"checkstyle|spotless|spotbugs|pmd|ktlint|detekt|ktfmt|scalafmt"
    launchers = r"mvnw?|gradlew?|sbt|ant"
    builders = r"javac"
    imports = r"(?:import|package) [\w`]"
    focus = r"@IgnoreRest\b|\"f:"
    patches = r"\b(?:System\.(?:set|clear)Propert|System\.set(?:Out|Err|In)\b|(?:Locale|TimeZone)\.setDefault)"
    missing_package = r"package ([\w]+)[\w.]* does not exist"

    ci_variables = r"\w+=.*maven\.repo\.local.*"
    setup_actions = {
        "actions/setup-java": ("java", "java-version"),
        "oracle-actions/setup-java": ("java", "release"),
        "graalvm/setup-graalvm": ("java", "java-version"),
        "s4u/setup-maven-action": ("java", "java-version"),
        "stcarolas/setup-maven": ("maven", "maven-version"),
        "gradle/actions/setup-gradle": ("gradle", "gradle-version"),
    }
    images = {
        **dict.fromkeys(("openjdk", "eclipse-temurin", "amazoncorretto", "sapmachine", "zulu-openjdk"), "java"),
        "maven": "maven",
        "gradle": "gradle",
    }

    projects = staticmethod(builds.projects)
    prepare = staticmethod(builds.prepare)
    versions = staticmethod(versions.versions)
    read_report = staticmethod(results.read)
    cases = staticmethod(cases.cases)
    disarms = staticmethod(disarms.disarms)

    def steps(self, command: str, files: Files) -> list[Step] | None:
        if not (parsed := words.parse(command)):
            return None
        return maven.steps(parsed, files) if parsed.tool == "mvn" else gradle.steps(parsed, files)

    def action(self, name: str, inputs: Mapping[str, str], files: Files) -> list[Step] | None:
        if "wrapper-validation" in name or name.endswith("dependency-submission"):
            return []
        if name not in ("gradle/gradle-build-action", "eskatos/gradle-command-action", "burrunan/gradle-cache-action"):
            return None
        folder = resolve("", inputs.get("build-root-directory", ""))
        found = self.steps(f"gradle {inputs.get('arguments', '')}", files.under(folder)) or []
        return [replace(step, cwd=folder) for step in found]

    def fallbacks(self, files: Files) -> list[Job]:
        return list(builds.fallbacks(files))

    def formatters(self, files: Files) -> list[str]:
        return maven.formatters(files) if files.has("pom.xml") else gradle.formatters(files)

    def builds_source(self, setup: str, files: Files) -> bool:
        return builds.compiles(setup)

    def selection(self, selection: Selection) -> bytes | None:
        return results.selected(selection, self.sources)
