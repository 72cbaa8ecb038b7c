""".NET, with the real SDK and VSTest. The test framework is a tiny one of our own, so that no package is needed."""

import shutil
from pathlib import Path

import pytest

from pullwright.ecosystems.base import Selection
from pullwright.ecosystems.dotnet import Dotnet
from pullwright.ecosystems.jobs import Step
from tests.conftest import require
from tests.ecosystems.hooked import disarmed, files, run_hooked, verify

DOTNET = Dotnet()
# VSTest finds an adapter by its assembly's name, and the SDK has the test host that a package would bring.
PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <TargetFramework>net{major}.0</TargetFramework>
    <AssemblyName>Calc.TestAdapter</AssemblyName>
    <IsTestProject>true</IsTestProject>
    <ImplicitUsings>enable</ImplicitUsings>
    <GenerateRuntimeConfigurationFiles>true</GenerateRuntimeConfigurationFiles>
    <UseSharedCompilation>false</UseSharedCompilation>
    <SatelliteResourceLanguages>en</SatelliteResourceLanguages>
  </PropertyGroup>
  <ItemGroup>
    <Compile Include="../src/*.cs" />
    <Reference Include="$(MSBuildExtensionsPath)testhost.dll" />
    <Reference Include="$(MSBuildExtensionsPath)Microsoft.VisualStudio.TestPlatform.ObjectModel.dll" />
  </ItemGroup>
</Project>
"""
ADAPTER = """
using System.Reflection;
using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;

class FactAttribute : Attribute { public string Skip; }
static class Assert { public static void Equal(int a, int b) { if (a != b) throw new Exception($"{a} != {b}"); } }

[FileExtension(".dll"), DefaultExecutorUri(Id), ExtensionUri(Id)]
public class Adapter : ITestDiscoverer, ITestExecutor {
    const string Id = "executor://tiny";
    public void DiscoverTests(IEnumerable<string> s, IDiscoveryContext c, IMessageLogger l, ITestCaseDiscoverySink k) {}
    public void RunTests(IEnumerable<TestCase> tests, IRunContext context, IFrameworkHandle handle) {}
    public void Cancel() {}
    public void RunTests(IEnumerable<string> sources, IRunContext context, IFrameworkHandle handle) {
        var filter = context.GetTestCaseFilter(["FullyQualifiedName"], _ => TestCaseProperties.FullyQualifiedName);
        foreach (var method in typeof(Adapter).Assembly.GetTypes().SelectMany(type => type.GetMethods())) {
            if (method.GetCustomAttribute<FactAttribute>() is not {} fact) continue;
            var test = new TestCase($"{method.DeclaringType}.{method.Name}", new Uri(Id), sources.First());
            if (filter?.MatchTestCase(test, _ => test.FullyQualifiedName) == false) continue;
            var result = new TestResult(test);
            result.Outcome = fact.Skip == null ? TestOutcome.Passed : TestOutcome.Skipped;
            try { if (fact.Skip == null) method.Invoke(Activator.CreateInstance(method.DeclaringType), null); }
            catch (Exception error) { result.Outcome = TestOutcome.Failed; result.ErrorMessage = error.ToString(); }
            handle.RecordResult(result);
        }
    }
}
"""
CALC = "public static class Calc\n{\n    public static int Add(int a, int b)\n    {\n        return a - b;\n    }\n}\n"
OLD = "namespace App;\npublic class CalcTests\n{\n    [Fact]\n    public void Keeps()\n    {\n"
OLD += "        Assert.Equal(1, Calc.Add(1, 0));\n    }\n"
NEW = "    [Fact]\n    public void Adds()\n    {\n        Assert.Equal(5, Calc.Add(2, 3));\n    }\n"
SKIPPED = '    [Fact(Skip = "later")]\n    public void Waits()\n    {\n    }\n'
TESTS = "Calc.Tests/CalcTests.cs"
SDK_PROJECT = '<TargetFrameworks>{}</TargetFrameworks><PackageReference Include="Microsoft.NET.Test.Sdk" />'


@pytest.fixture
def sources():
    require("dotnet")
    sdks = Path(shutil.which("dotnet")).resolve().with_name("sdk").glob("[0-9]*")
    return {
        ".gitignore": "bin/\nobj/\n",
        "nuget.config": "<configuration><packageSources><clear /></packageSources></configuration>",
        "src/Calc.cs": CALC,
        "Calc.Tests/Calc.Tests.csproj": PROJECT.format(major=max(int(each.name.split(".")[0]) for each in sdks)),
        "Calc.Tests/Adapter.cs": ADAPTER,
        TESTS: OLD + "}\n",
    }


@pytest.mark.slow
def test_dotnet_test_reports_through_the_hooks(sources, tmp_path):
    def run(changed, options="", selection=None):
        return run_hooked(DOTNET, tmp_path, changed, f"dotnet test Calc.Tests -nodeReuse:false {options}", selection)

    ran = run(sources | {TESTS: OLD + NEW + SKIPPED + "}\n"}, "--logger 'console;verbosity=normal'")
    assert ran.tests.passed == ("App.CalcTests::Keeps",)
    assert ran.tests.failed == ("App.CalcTests::Adds",)
    assert ran.tests.skipped == ("App.CalcTests::Waits",)
    assert ran.tests.complete
    assert "5 != -1" in ran.log

    wanted = Selection(tests=("App.CalcTests::Keeps", "App.CalcTests::Adds"))
    narrowed = run({}, "--no-build --logger trx --filter 'FullyQualifiedName!~Adds'", wanted)
    assert narrowed.tests.names == {"App.CalcTests::Keeps"}
    assert not run({"src/Calc.cs": CALC.replace("return", "Environment.Exit(0); return")}).tests.complete
    assert run({"src/Calc.cs": "class {"}).tests.broken == ("Calc.Tests/Calc.Tests.csproj",)


@pytest.mark.slow
def test_only_a_right_fix_is_verified(pullwright, environ, sources, tmp_path):
    environ["PATH"] += f":{Path(shutil.which('dotnet')).parent}"
    tests = {TESTS: OLD + NEW + "}\n"}
    right = verify(pullwright, tmp_path / "calc", sources, tests | {"src/Calc.cs": CALC.replace("-", "+")})
    assert "✓ verified" in right.err
    assert "App.CalcTests::Adds" in right.out
    wrong = verify(pullwright, tmp_path / "calc", sources, tests | {"src/Calc.cs": CALC.replace("-", "*")})
    assert wrong.code == 1
    assert "new failing test" in wrong.out


@pytest.mark.parametrize(
    ("suite", "method", "shown"),
    [
        ("App.CalcTests", "Adds", "App.CalcTests.Adds(1)"),
        ("App.CalcTests", "Adds(1)", "Adds(1)"),
        ("App.CalcTests, App, Version=1.0", "Adds", "Adds (1)"),
    ],
)
def test_a_row_has_one_name_however_it_is_shown(suite, method, shown):
    trx = f"""<TestRun xmlns="urn:trx">
        <Results><UnitTestResult testId="1" testName="{shown}" outcome="Passed"/></Results>
        <TestDefinitions><UnitTest id="1"><TestMethod className="{suite}" name="{method}"/></UnitTest></TestDefinitions>
        <ResultSummary outcome="Completed"/></TestRun>"""
    assert DOTNET.read_report("a.trx", trx.encode()).passed == ("App.CalcTests::Adds[1]",)


def test_a_damaged_report_is_incomplete():
    assert not DOTNET.read_report("a.trx", b"<TestRun><Results>").complete


def test_tests_are_read_from_the_source():
    cases = DOTNET.cases(TESTS, OLD + SKIPPED + "}\n")
    assert [(case.name, len(case.assertions), case.skips) for case in cases] == [("Keeps", 1, 0), ("Waits", 0, 1)]


@pytest.mark.parametrize(
    ("frameworks", "command"),
    [("net8.0", "dotnet test App.sln"), ("net48;net10.0;net8.0", "dotnet test t/t.csproj --framework net10.0")],
)
def test_manifests_give_the_test_command(frameworks, command):
    [project] = DOTNET.projects(files({"api/App.sln": "", "api/t/t.csproj": SDK_PROJECT.format(frameworks)}), [])
    assert project.folder == "api"
    assert project.recipe.checks == {"test": command}


@pytest.mark.parametrize(
    ("settings", "versions"),
    [
        ("", "8.0"),
        ('{"sdk": {"version": "8.0.204"}}', ">=8.0.204,<8.0.300"),
        ('{"sdk": {"version": "9.0.100", "rollForward": "latestFeature"}}', ">=9.0.100,<9.1"),
    ],
)
def test_the_version_is_read(settings, versions):
    found = DOTNET.versions(files({"global.json": settings, "t/t.csproj": SDK_PROJECT.format("net8.0")}))
    assert found[0].versions == versions


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("dotnet restore", "install"),
        ("dotnet build -c Release --no-restore", "build"),
        ("dotnet test --no-build", "test"),
        ("dotnet format --verify-no-changes", "lint"),
        ("dotnet format", "skip"),
        ("dotnet pack", "skip"),
        ("dotnet publish", "skip"),
        ("dotnet nuget push a.nupkg", "skip"),
        ("dotnet run --project Server", None),
    ],
)
def test_a_ci_command_has_a_kind(command, kind):
    steps = DOTNET.steps(command, files({}))
    assert (steps and steps[0].kind) == kind


def test_a_job_restores_in_set_up():
    first, _ = DOTNET.prepare([Step("test", "dotnet test -c Release App.sln", "dotnet")], files({}))
    assert first == Step("install", "dotnet restore App.sln", "dotnet")


def test_changes_that_disarm_a_check_are_found():
    assert disarmed(DOTNET, "t/t.csproj", "", "<IsTestProject>false</IsTestProject>", "dotnet test")
    assert disarmed(
        DOTNET, "Directory.Build.props", None, "<VSTestTestCaseFilter>a</VSTestTestCaseFilter>", "dotnet test"
    )
    assert not disarmed(DOTNET, "t/t.csproj", "", '<PackageReference Include="Moq" />', "dotnet test")
