"""PHP, with the real Composer and PHPUnit. `install-tools` installs them."""

import json

import pytest

from pullwright.ecosystems.base import Selection
from pullwright.ecosystems.jobs import Step
from pullwright.ecosystems.php import Php
from pullwright.ecosystems.php.toolchains import _extensions
from pullwright.ecosystems.reports.report import leaf_of
from tests.conftest import require
from tests.ecosystems.hooked import disarmed, files, run_hooked, verify

PHP = Php()
SETTINGS = '<phpunit><testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites></phpunit>'
MIXED = """<?php
namespace App;
class CalcTest extends \\PHPUnit\\Framework\\TestCase {
    public function testFails() { $this->fail(); }
    public function testPasses() { $this->assertFalse(getenv('PHP_INI_SCAN_DIR')); }
    public function testRisky() { }
    public function testWaits() { $this->markTestSkipped(); }
    /** @runInSeparateProcess */
    public function testAlone() { $this->assertSame(1, 1); }
    /**
     * @test
     * @dataProvider rows
     */
    public function counts($n) { $this->assertSame(1, $n); }
    public static function rows() { return [[1], 'two' => [2]]; }
}
"""
SUITE = {"phpunit.xml": SETTINGS, "tests/CalcTest.php": MIXED}
SCRIPTS = {
    "test": "phpunit",
    "cs": "phpcs",
    "all": ["@cs", "@test"],
    "fix": "php-cs-fixer fix",
    "ship": ["@test", "@deploy"],
}
MANIFEST = {"composer.json": json.dumps({"scripts": SCRIPTS})}


@pytest.fixture
def run(tmp_path):
    require("phpunit")
    return lambda *arguments: run_hooked(PHP, tmp_path, *arguments)


@pytest.mark.parametrize(
    "command", ["composer -n test", "phpunit --order-by random --log-junit own.xml && test -s own.xml"]
)
def test_phpunit_names_each_outcome_and_keeps_its_log(run, command):
    ran = run(SUITE | MANIFEST, command)
    assert {each.removeprefix("App\\CalcTest::") for each in ran.tests.passed} == {
        "testPasses",
        "testRisky",
        "testAlone",
        "counts[#0]",
    }
    assert sorted(ran.tests.failed) == ["App\\CalcTest::counts[two]", "App\\CalcTest::testFails"]
    assert ran.tests.skipped == ("App\\CalcTest::testWaits",)
    assert ran.tests.complete
    assert ran.code == 0
    assert "Tests: 7" in ran.log
    assert {case.leaf for case in PHP.cases("CalcTest.php", MIXED)} == set(map(leaf_of, ran.tests.names))


def test_a_run_that_stops_at_a_failure_is_incomplete(run):
    assert not run(SUITE, "phpunit --stop-on-failure").tests.complete
    assert not run(
        {"phpunit.xml": SETTINGS.replace("<phpunit", '<phpunit stopOnFailure="true"')}, "phpunit"
    ).tests.complete


def test_a_test_that_exits_leaves_the_run_incomplete(run):
    tests = run(SUITE | {"tests/CalcTest.php": MIXED.replace("$this->fail()", "exit(0)")}, "phpunit").tests
    assert not tests.complete
    assert tests.broken == ()


@pytest.mark.parametrize("source", ["<?php class {", "<?php class BadTest extends Missing {}"])
def test_a_file_that_does_not_load_is_broken(run, source):
    assert run(SUITE | {"tests/BadTest.php": source}, "phpunit").tests.broken == ("tests/BadTest.php",)


def test_a_selection_runs_its_tests_or_its_files(run):
    assert len(run(SUITE, "phpunit", Selection(tests=("App\\CalcTest::counts[two]",))).tests.names) == 2
    assert len(run({}, "phpunit", Selection(files=("tests/CalcTest.php",), whole_files=True)).tests.names) == 7


def test_a_selection_does_not_widen_the_command(run):
    wanted = Selection(tests=("App\\CalcTest::testFails",))
    assert run(SUITE, "phpunit --filter testPasses", wanted).tests.names == {"App\\CalcTest::testPasses"}


def test_a_command_that_runs_no_tests_leaves_no_report(run):
    assert run(SUITE, "phpunit --version && php -l tests/CalcTest.php").tests is None


def test_pest_is_named_alike_in_its_report_and_its_source():
    case = '<testcase class="Tests\\CalcTest" name="`add` → it adds with data set &quot;(1)&quot;"/>'
    report = PHP.read_report("1.xml", f"<testsuites><testsuite>{case}</testsuite></testsuites>".encode())
    assert report.passed == ("Tests\\CalcTest::add::it adds[(1)]",)
    [found] = PHP.cases("CalcTest.php", "<?php\nit('adds', function () {\n    expect(1)->toBe(1);\n})->skip();\n")
    assert found.leaf == "it adds"
    assert found.skips == 1


@pytest.mark.parametrize(
    ("manifest", "command"),
    [
        ({"require-dev": {"phpunit/phpunit": "^11"}}, "vendor/bin/phpunit"),
        ({"require-dev": {"pestphp/pest": "^3"}, "config": {"bin-dir": "bin"}}, "bin/pest"),
        ({"require-dev": {"phpunit/phpunit": "^11"}, "scripts": SCRIPTS}, "composer run-script --timeout=0 test"),
        ({"require-dev": [], "config": 3}, "phpunit --bootstrap vendor/autoload.php"),
    ],
)
def test_manifests_give_the_test_command(manifest, command):
    [project] = PHP.projects(files({"api/composer.json": json.dumps(manifest), "api/phpunit.xml": SETTINGS}), [])
    assert project.folder == "api"
    assert project.recipe.checks == {"test": command}


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("composer update --prefer-lowest", "install"),
        ("composer run-script all", "test"),
        ("composer cs", "lint"),
        ("composer fix", "skip"),
        ("composer ship", "skip"),
        ("composer validate --strict", "skip"),
        ("php -d memory_limit=-1 vendor/bin/phpstan analyse", "types"),
        ("XDEBUG_MODE=off ./vendor/bin/pest", "test"),
        ("php artisan test", "test"),
        ("php artisan migrate --force", "build"),
        ("vendor/bin/dep deploy", "skip"),
        ("php", None),
        ("make", None),
    ],
)
def test_a_ci_command_has_a_kind(command, kind):
    steps = PHP.steps(command, files(MANIFEST))
    assert (steps and steps[0].kind) == kind


def test_coverage_is_left_out():
    [step] = PHP.steps("vendor/bin/phpunit --coverage-clover out.xml --coverage-text tests", files({}))
    assert step.command == "vendor/bin/phpunit tests"


def test_a_job_gets_its_packages_and_a_new_list_of_classes():
    here = files({"composer.json": '{"autoload": {"classmap": ["src"]}}'})
    prepared = PHP.prepare([Step("test", "vendor/bin/phpunit", "php")], here)
    assert [step.kind for step in prepared] == ["install", "build", "test"]
    assert PHP.action("ramsey/composer-install", {}, here) == prepared[:1]


def test_a_sandbox_gets_the_extensions_and_not_their_settings(tmp_path):
    (tmp_path / "20-agent.ini").write_text("extension=agent.so\nagent.licence=secret\n")
    assert b"extension=agent.so" in _extensions(tmp_path)
    assert b"secret" not in _extensions(tmp_path)


def test_the_version_is_read():
    [wanted] = PHP.versions(files(SUITE | {"composer.json": '{"require": {"php": "^7.4|^8.0"}}'}))
    assert wanted.versions == "^7.4||^8.0"


def test_changes_that_disarm_a_check_are_found():
    old = MANIFEST["composer.json"]
    assert disarmed(PHP, "phpunit.xml", None, SETTINGS, "vendor/bin/pest")
    assert disarmed(PHP, "composer.json", old, old.replace("phpunit", "true"), "composer all")
    assert not disarmed(PHP, "composer.json", old, old.replace("php-cs-fixer fix", "pint"), "composer all")
    assert disarmed(PHP, "src/Calc.php", "", "exit(0);", "phpunit")


CALC = (
    "<?php\nnamespace App;\nclass Calc {\n    public static function add($a, $b) {\n        return $a - $b;\n    }\n}\n"
)
OLD = (
    "<?php\nclass CalcTest extends PHPUnit\\Framework\\TestCase {\n"
    "    public function testKeeps() {\n        $this->assertSame(1, App\\Calc::add(1, 0));\n    }\n"
)
NEW = "    public function testAdds() {\n        $this->assertSame(5, App\\Calc::add(2, 3));\n    }\n"


def test_only_a_right_fix_is_verified(pullwright, tmp_path):
    require("phpunit")
    # With no repository to ask, Composer cannot install PHPUnit, and the machine's own is the fallback.
    manifest = {"autoload": {"psr-4": {"App\\": "src"}}, "require-dev": {"phpunit/phpunit": "*"}}
    manifest["repositories"] = [{"packagist": False}]
    base = {"composer.json": json.dumps(manifest), "src/Calc.php": CALC, "tests/CalcTest.php": OLD + "}\n"}
    base["phpunit.xml"] = SETTINGS.replace("<phpunit", '<phpunit bootstrap="tests/bootstrap.php"')
    base["tests/bootstrap.php"] = "<?php new App\\Calc();"
    tests = {"tests/CalcTest.php": OLD + NEW + "}\n"}
    right = verify(pullwright, tmp_path / "calc", base, tests | {"src/Calc.php": CALC.replace("-", "+")})
    assert "✓ verified" in right.err
    assert "CalcTest::testAdds" in right.out
    wrong = verify(pullwright, tmp_path / "calc", base, tests | {"src/Calc.php": CALC.replace("-", "*")})
    assert wrong.code == 1
    assert "new failing test" in wrong.out
