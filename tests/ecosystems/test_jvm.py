"""What is read from a Maven or Gradle repository. Nothing here starts a JVM."""

import re
import subprocess

import pytest

from pullwright.core.repository.change import ChangedFile, Version
from pullwright.core.repository.files import Files
from pullwright.detection.versions import tools_for
from pullwright.ecosystems.base import Edit, Selection
from pullwright.ecosystems.jobs import Step
from pullwright.ecosystems.jvm import Jvm, launchers
from pullwright.ecosystems.jvm.maven import NO_RELEASE
from tests.detection.trees import detect

JVM = Jvm()


def files(contents):
    return Files(frozenset(contents), {path: text.encode() for path, text in contents.items()})


def pom(inner=""):
    return f'<?xml version="1.0"?><project xmlns="http://maven.apache.org/POM/4.0.0">{inner}</project>'


def plugin(name, configuration):
    settings = f"<artifactId>{name}</artifactId><configuration>{configuration}</configuration>"
    return pom(f"<build><plugins><plugin>{settings}</plugin></plugins></build>")


def enforcing(versions):
    rule = f"<rules><requireJavaVersion><version>{versions}</version></requireJavaVersion></rules>"
    return {"pom.xml": plugin("maven-enforcer-plugin", rule)}


def wrapped(version, script=""):
    properties = f"distributionUrl=https\\://tools.test/gradle-{version}-bin.zip\n"
    return {"build.gradle": script, "gradlew": "", "gradle/wrapper/gradle-wrapper.properties": properties}


PLAIN = {"pom.xml": pom()}
MODULES = {"pom.xml": pom("<modules><module>a</module></modules>"), "a/pom.xml": pom()}
GOAL = {"pom.xml": pom("<build><defaultGoal>clean verify checkstyle:check javadoc:javadoc</defaultGoal></build>")}


@pytest.mark.parametrize(
    ("contents", "checks"),
    [
        (PLAIN, ["mvn -B test"]),
        (MODULES, ["mvn -B test"]),
        ({"pom.xml": "<project"}, ["mvn -B test"]),
        ({**PLAIN, "mvnw": "", "build.gradle": ""}, ["mvnw -B test"]),
        ({**PLAIN, "src/test/java/DatabaseIT.java": ""}, [f"mvn -B verify {NO_RELEASE}"]),
        (wrapped("8.5"), ["gradlew test"]),
        ({"api/build.gradle.kts": "", "api/src/test/kotlin/ATest.kt": ""}, ["gradle test"]),
        ({"android/build.gradle": "", "android/src/main/java/A.java": ""}, []),
    ],
)
def test_manifests(contents, checks):
    assert [check.run for check in detect(files(contents)).checks.values()] == checks


@pytest.mark.parametrize(
    ("contents", "command", "steps"),
    [
        (PLAIN, "./mvnw -B -ntp clean install javadoc:jar", [("test", "mvn -B test")]),
        (PLAIN, 'A=1 mvn test -D a.b=8 "-Dc=$D e" -fn', [("test", 'A=1 mvn -B test -D a.b=8 "-Dc=$D e"')]),
        (GOAL, "mvn --errors", [("lint", "mvn -B checkstyle:check"), ("test", "mvn -B test")]),
        (MODULES, "mvn install", [("test", f"mvn -B verify {NO_RELEASE}")]),
        (MODULES, "mvn test -pl a", [("test", "mvn -B test -pl a -am")]),
        (PLAIN, "mvn clean compile -D maven.test.skip=true", [("build", "mvn -B compile -D maven.test.skip=true")]),
        (PLAIN, "mvn verify deploy", []),
        (PLAIN, "mvn release:perform", []),
        (PLAIN, "mvn site", []),
        (PLAIN, "mvn --version", []),
        (wrapped("8.5"), "./gradlew clean build --scan", [("test", "gradlew check")]),
        (wrapped("8.5"), "./gradlew :a:test --tests 'A*'", [("test", "gradlew :a:test --tests 'A*'")]),
        (wrapped("8.5"), "gradle spotlessCheck javadoc", [("lint", "gradlew spotlessCheck")]),
        (wrapped("8.5"), "./gradlew build -x test", []),
        (wrapped("8.5"), "./gradlew test publish", []),
    ],
)
def test_what_a_command_of_ci_comes_to(contents, command, steps):
    assert [(each.kind, each.command) for each in JVM.steps(command, files(contents)) if each.kind != "skip"] == steps


def test_another_tools_command_is_not_ours():
    assert JVM.steps("echo mvn test", files(PLAIN)) is None


@pytest.mark.parametrize(("cwd", "kinds"), [("", ["install", "test"]), ("b", ["install", "install", "build", "test"])])
def test_a_build_is_kept_only_for_another_projects_tests(cwd, kinds):
    steps = [Step("build", "mvnw -B install -DskipTests", "jvm"), Step("test", "mvnw -B test", "jvm", cwd)]
    assert [step.kind for step in JVM.prepare(steps, files(PLAIN))] == kinds


@pytest.mark.parametrize(("wrapper", "ran"), [("echo wrapper $1", "wrapper test"), ("exit 1", "installed test")])
def test_a_wrapper_that_cannot_start_gives_way_to_the_installed_tool(tmp_path, wrapper, ran):
    (tmp_path / "mvnw").write_text(wrapper)
    (tmp_path / "mvn").write_text("#!/bin/sh\necho installed $1")
    (tmp_path / "mvn").chmod(0o755)
    env = {"HOME": str(tmp_path), "PATH": f"{tmp_path}/.local/bin:{tmp_path}:/usr/bin:/bin"}
    script = f"{launchers.setup('mvnw')} && mvnw test"
    assert subprocess.check_output(["bash", "-c", script], cwd=tmp_path, env=env, text=True).strip() == ran


def test_the_wrappers_set_up_leaves_no_code_behind():
    assert not JVM.builds_source(launchers.setup("gradlew"), files({}))
    assert JVM.builds_source("./mvnw -q install -DskipTests", files({}))


@pytest.mark.parametrize(
    ("contents", "java"),
    [
        (PLAIN, "*"),
        ({"pom.xml": pom("<properties><j>21</j><java.version>${j}</java.version></properties>")}, ">=21"),
        ({"pom.xml": plugin("maven-compiler-plugin", "<source>1.6</source>")}, ">=8,<12"),
        (enforcing("[17,22)"), ">=17,<22"),
        (enforcing("[1.8,1.9),[11]"), ">=8,<9 || >=11,<12"),
        (enforcing("11"), ">=11"),
        ({**PLAIN, ".java-version": "temurin64-21.0.2\n"}, "21"),
        ({**PLAIN, ".sdkmanrc": "java=17.0.9-tem\n"}, "17"),
        (wrapped("7.6.1", "sourceCompatibility = JavaVersion.VERSION_1_8"), ">=8,<20"),
        (wrapped("8.14", "kotlin { jvmToolchain(21) }"), "21"),
        (wrapped("9.1.0", "JavaLanguageVersion.of(11)"), ">=17"),
    ],
)
def test_the_java_that_a_build_needs(contents, java):
    assert tools_for(files(contents), ())["java"] == java


def test_a_published_parent_gets_a_current_maven():
    assert tools_for(files({"pom.xml": pom("<parent><version>1</version></parent>")}), ())["maven"] == ">=3.9"


def test_a_wrapper_pins_its_tool():
    assert tools_for(files(wrapped("8.5")), ())["gradle"] == "8.5"


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("adds", "a.B::adds"),
        ("adds()", "a.B::adds"),
        ("adds(int, Path)[2]", "a.B::adds[2]"),
        ("adds{Path}[2] /tmp/junit123", "a.B::adds[2]"),
        ("adds[0: two]", "a.B::adds[0]"),
        ("adds[two, a.C@1f2e3d](0)", "a.B::adds[two, a.C]"),
        ("", "a.B"),
    ],
)
def test_names_are_the_same_on_any_commit(title, name):
    printed = "<system-out><![CDATA[<!DOCTYPE html>]]></system-out>"
    xml = f'<testsuite><testcase classname="a.B" name="{title}">{printed}</testcase></testsuite>'
    assert JVM.read_report("1.xml", xml.encode()).passed == (name,)


def test_a_display_name_selects_everything():
    assert JVM.selection(Selection(tests=("a.B::adds", "My sums::adds"))) is None


JAVA = """package a;
import org.junit.Test;
@RunWith(JUnit4.class)
public class SumTest {
    private final String text = "@Test void quoted() {";
    // @Test void commented() {}
    @Before public void setUp() { helper('}'); }
    @ParameterizedTest
    @CsvSource({
        "1, 2",
    })
    void adds(int a, int b) throws Exception {
        assertEquals(b, a + 1);
        assertThat(a).isPositive();
    }
    @Ignore("later") @Test(expected = Error.class) public void fails() { run(); }
    public void testOld() { assertTrue(run()); }
    @Disabled @Nested class Inner { @Test void nested() { assertTrue(true); } }
}
@Test public class Suite { public void any() { assert run(); } @BeforeMethod public void before() {} }
"""
KOTLIN = """import kotlin.test.Test
class SumTest {
    @Test
    fun `adds two`() =
        assertEquals(2, add(0, 2))
    @Test @Ignore fun waits() = runTest {
        assertTrue(run())
    }
}
class SumSpec : FunSpec({
    test("sums") { add(0, 2) shouldBe 2 }
})
"""
SPOCK = """class SumSpec extends Specification {
    def "adds two"() {
        expect:
        add(0, 2) == 2
    }
}
"""


@pytest.mark.parametrize(
    ("path", "text", "found"),
    [
        (
            "A.java",
            JAVA,
            [
                ("SumTest::adds", 2, 0),
                ("SumTest::fails", 1, 1),
                ("SumTest::testOld", 1, 0),
                ("SumTest::Inner::nested", 0, 1),
                ("Suite::any", 1, 0),
            ],
        ),
        ("A.kt", KOTLIN, [("SumTest::adds two", 1, 0), ("SumTest::waits", 1, 1), ("SumSpec::sums", 1, 0)]),
        ("A.groovy", SPOCK, [("SumSpec::adds two", 1, 0)]),
        ("A.scala", 'class A extends Suite {\n  ignore("adds") {\n    assert(run())\n  }\n}', [("A::adds", 1, 1)]),
        ("A.java", "class A { @Test void cut(", [("cut", 0, 0)]),
        ("A.kt", "class A {" * 5000, []),
    ],
)
def test_cases_with_their_assertions_and_skips(path, text, found):
    assert [(case.name, len(case.assertions), case.skips) for case in JVM.cases(path, text)] == found


def changed(path, old, new):
    versions = (Version(path=path, mode="100644", blob=str(hash(text)), content=text.encode()) for text in (old, new))
    return ChangedFile(*versions)


@pytest.mark.parametrize(("added", "only"), [("@Test void more() { run(); }", True), ("static int shared;", False)])
def test_whether_an_edit_only_adds_tests(added, only):
    new = JAVA.replace("    public void testOld", f"    {added}\n    public void testOld")
    assert JVM.only_adds_tests(changed("SumTest.java", JAVA, new)) == only


SUREFIRE = "maven-surefire-plugin"


@pytest.mark.parametrize(
    ("path", "old", "new", "disarms"),
    [
        ("pom.xml", pom(), pom("<properties><skipTests>true</skipTests></properties>"), True),
        ("pom.xml", pom(), pom("<properties><skipTests>false</skipTests></properties>"), False),
        ("a/pom.xml", pom(), plugin(SUREFIRE, "<excludes><exclude>**/B*</exclude></excludes>"), True),
        ("pom.xml", pom(), plugin(SUREFIRE, "<testFailureIgnore>true</testFailureIgnore>"), True),
        ("pom.xml", pom(), plugin(SUREFIRE, "<argLine>-Xmx1g</argLine>"), False),
        ("pom.xml", pom(), plugin("maven-deploy-plugin", "<skip>true</skip>"), False),
        (".mvn/maven.config", "", "-DskipTests", True),
        ("build.gradle", "", "test.enabled = false", True),
        ("build.gradle.kts", "", 'tasks.test {\n  filter {\n    excludeTestsMatching("*B")\n  }\n}', True),
        ("build.gradle", "", "test {\n  useJUnitPlatform()\n}\njavadoc {\n  enabled = false\n}", False),
        ("build.gradle", "", "testImplementation('a:b') {\n  exclude group: 'c'\n}", False),
    ],
)
def test_disarming(path, old, new, disarms):
    edit = Edit(changed(path, old, new), is_test=False, is_docs=False, commands="make test", reached="mvn test")
    assert bool(list(JVM.disarms(edit))) == disarms


@pytest.mark.parametrize(
    ("path", "is_test"),
    [("a/src/integrationTest/java/Rows.java", True), ("SumTest.kt", True), ("src/main/java/TTest.java", False)],
)
def test_test_files(path, is_test):
    assert bool(re.fullmatch(JVM.test_files, path)) == is_test
