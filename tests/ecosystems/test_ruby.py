"""Ruby, with the real RSpec, Minitest and test-unit. `install-tools` installs them."""

import pytest

from pullwright.ecosystems.base import Selection
from pullwright.ecosystems.jobs import Step
from pullwright.ecosystems.reports.report import leaf_of
from pullwright.ecosystems.ruby import Ruby
from tests.conftest import require
from tests.ecosystems.hooked import disarmed, files, run_hooked, verify

RUBY = Ruby()
SPEC = """
RSpec.describe "Calc" do
  subject { 3 }
  it("fails") { expect(1).to eq 2 }
  context "when \\"odd\\"" do
    it "passes" do
      expect(ENV["RUBYOPT"].to_s).not_to include "preload"
    end
  end
  xit("waits") { }
  it { is_expected.to eq 3 }
end
"""
MINITEST = """
require "minitest/autorun"
class CalcTest < Minitest::Test
  def test_fails
    flunk
  end
  def test_passes
    refute_match(/preload/, ENV["RUBYOPT"].to_s)
  end
  def test_waits
    skip
  end
end
describe "Calc" do
  it("adds") { _(2).must_equal 2 }
end
"""
TEST_UNIT = """
require "test/unit"
class CalcTest < Test::Unit::TestCase
  def test_fails
    flunk
  end
  test "adds two" do
    assert_nil ENV["RUBYOPT"]
  end
  def test_waits
    omit
  end
  data("one" => 1, "two" => 2)
  def test_rows(n)
    assert_equal 1, n
  end
end
"""
RAKEFILE = """
require "rake/testtask"
Rake::TestTask.new do |t|
  t.pattern = "test/*_test.rb"
end
task :docs do
  sh "yard"
end
task ship: [:test, :release]
task default: :test
"""
GEMS = 'gem "rake"\ngem "minitest"\ngem "rspec"\n'


@pytest.fixture
def run(tmp_path):
    require("rspec")
    return lambda *arguments: run_hooked(RUBY, tmp_path, *arguments)


def test_rspec_names_each_outcome_and_keeps_its_log(run):
    ran = run({"spec/calc_spec.rb": SPEC, "Gemfile": GEMS}, "bundle exec rspec --order rand")
    assert sorted(ran.tests.passed) == [
        "spec/calc_spec.rb::Calc::it { is_expected.to eq 3 }",
        'spec/calc_spec.rb::Calc::when "odd"::passes',
    ]
    assert ran.tests.failed == ("spec/calc_spec.rb::Calc::fails",)
    assert ran.tests.skipped == ("spec/calc_spec.rb::Calc::waits",)
    assert ran.tests.complete
    assert "4 examples, 1 failure" in ran.log
    assert {case.leaf for case in RUBY.cases("a_spec.rb", SPEC)} == set(map(leaf_of, ran.tests.names))


def test_a_dry_run_passes_nothing(run):
    assert run({"spec/calc_spec.rb": SPEC, ".rspec": "--dry-run"}, "rspec").tests.passed == ()


def test_minitest_reports_through_bundler_and_rake(run):
    ran = run({"test/calc_test.rb": MINITEST, "Rakefile": RAKEFILE, "Gemfile": GEMS}, "bundle exec rake")
    assert sorted(ran.tests.passed) == ["Calc::adds", "CalcTest::test_passes"]
    assert ran.tests.failed == ("CalcTest::test_fails",)
    assert ran.tests.skipped == ("CalcTest::test_waits",)
    assert ran.tests.complete
    assert {case.leaf for case in RUBY.cases("a_test.rb", MINITEST)} == set(map(leaf_of, ran.tests.names))


def test_test_unit_names_each_outcome(run):
    ran = run({"test/calc_test.rb": TEST_UNIT}, "ruby test/calc_test.rb")
    assert sorted(ran.tests.passed) == ["CalcTest::test_adds_two", "CalcTest::test_rows[one]"]
    assert sorted(ran.tests.failed) == ["CalcTest::test_fails", "CalcTest::test_rows[two]"]
    assert ran.tests.skipped == ("CalcTest::test_waits",)
    assert ran.tests.complete
    assert {case.leaf for case in RUBY.cases("a_test.rb", TEST_UNIT)} == set(map(leaf_of, ran.tests.names))


@pytest.mark.parametrize(
    ("source", "command"),
    [
        (TEST_UNIT, "ruby a_test.rb --stop-on-failure"),
        (MINITEST.replace("flunk", "raise Interrupt"), "ruby a_test.rb"),
        (MINITEST.replace("flunk", "exit!(0)"), "ruby a_test.rb"),
    ],
    ids=["test-unit", "interrupted", "exited"],
)
def test_a_run_that_stops_early_is_incomplete(run, source, command):
    assert not run({"a_test.rb": source}, command).tests.complete


@pytest.mark.parametrize(
    ("source", "command"),
    [(SPEC, "rspec --fail-fast"), (MINITEST, "ruby"), (TEST_UNIT, "ruby")],
    ids=["rspec", "minitest", "test-unit"],
)
def test_what_started_a_failing_runner_goes_on(run, source, command):
    ran = run({"a_test.rb": source}, f"{command} a_test.rb")
    assert ran.tests.failed
    assert ran.tests.complete
    assert ran.code == 0


@pytest.mark.parametrize(
    ("source", "command"),
    [("Missing.new", "rspec test/a_test.rb"), (f"{MINITEST}Missing.new", "rake"), ("def (", "rake")],
    ids=["rspec", "minitest", "syntax"],
)
def test_a_file_that_does_not_load_is_broken(run, source, command):
    assert run({"test/a_test.rb": source, "Rakefile": RAKEFILE}, command).tests.broken == ("test/a_test.rb",)


@pytest.mark.parametrize(
    ("source", "command", "test"),
    [
        (SPEC, "rspec a_test.rb", "a_test.rb::Calc::fails"),
        (MINITEST, "ruby a_test.rb", "Calc::adds"),
        (TEST_UNIT, "ruby a_test.rb", "CalcTest::test_rows[two]"),
    ],
    ids=["rspec", "minitest", "test-unit"],
)
def test_a_selection_runs_its_tests_or_its_files(run, source, command, test):
    assert run({"a_test.rb": source}, command, Selection(tests=(test,))).tests.names == {test}
    assert len(run({}, command, Selection(files=("a_test.rb",), whole_files=True)).tests.names) > 3


def test_a_selection_does_not_widen_the_command(run):
    wanted = Selection(tests=("a_spec.rb::Calc::fails",))
    assert run({"a_spec.rb": SPEC}, "rspec -e passes a_spec.rb", wanted).tests.names == set()


def test_a_program_that_runs_no_tests_leaves_no_report(run):
    assert run({"tool.rb": "raise 'no'"}, "ruby tool.rb").tests is None


@pytest.mark.parametrize(
    ("sources", "folder", "command"),
    [
        ({"Gemfile": GEMS, "spec/a_spec.rb": ""}, "", "bundle exec rspec"),
        ({"api/Gemfile": "", "api/Rakefile": RAKEFILE, "api/test/a_test.rb": ""}, "api", "bundle exec rake test"),
        (
            dict.fromkeys(["Gemfile", "bin/rails", "config/application.rb", "test/a_test.rb"], ""),
            "",
            "bundle exec rails test",
        ),
    ],
)
def test_manifests_give_the_test_command(sources, folder, command):
    [project] = RUBY.projects(files(sources), [])
    assert project.folder == folder
    assert project.recipe.checks == {"test": command}


def test_a_gemfile_for_the_docs_is_no_project():
    assert RUBY.projects(files({"Gemfile": 'gem "jekyll"'}), []) == []


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("bundle install --jobs 4", "install"),
        ("gem install rake", "install"),
        ("bundle exec rake", "test"),
        ("RAILS_ENV=test bin/rails db:test:prepare", "build"),
        ("bin/rails db:test:prepare test", "test"),
        ("bundle exec rubocop --parallel", "lint"),
        ("bundle exec rubocop -A", "skip"),
        ("bundle exec rake ship", "skip"),
        ("gem push calc.gem", "skip"),
        ("npm test", None),
        ("rspec 'unclosed", None),
    ],
)
def test_a_ci_command_has_a_kind(command, kind):
    steps = RUBY.steps(command, files({"Rakefile": RAKEFILE}))
    assert (steps and steps[0].kind) == kind


def test_a_ci_command_that_sets_rubyopt_keeps_the_hooks(run):
    [step] = RUBY.steps("RUBYOPT='-W0' ruby a_test.rb", files({}))
    assert run({"a_test.rb": MINITEST}, step.command).tests.passed


def test_a_job_gets_its_gems_once():
    test = Step("test", "bundle exec rspec", "ruby")
    [install] = RUBY.action("ruby/setup-ruby", {"bundler-cache": "true"}, files({}))
    assert RUBY.prepare([test], files({})) == [install, test]
    assert RUBY.prepare([install, test], files({})) == [install, test]


@pytest.mark.parametrize(
    ("sources", "versions"),
    [
        ({".ruby-version": "ruby-3.3.1\n"}, "3.3.1"),
        ({"Gemfile": 'ruby "~> 3.2"'}, "~>3.2"),
        ({"a.gemspec": 's.required_ruby_version = [">= 3.0", "< 4"]'}, ">=3.0,<4"),
        ({}, "*"),
    ],
)
def test_the_version_is_read(sources, versions):
    assert RUBY.versions(files({"Gemfile": "", "spec/a_spec.rb": ""} | sources))[0].versions == versions


def test_changes_that_disarm_a_check_are_found():
    assert disarmed(RUBY, ".rspec", None, "--dry-run", "script/test")
    assert disarmed(RUBY, "Rakefile", RAKEFILE, RAKEFILE.replace("*_test", "one_test"), "rake")
    assert not disarmed(RUBY, "Rakefile", RAKEFILE, RAKEFILE.replace("yard", "rdoc"), "rake")
    assert disarmed(RUBY, "spec/spec_helper.rb", "", "at_exit { exit!(0) }", "rspec", is_test=True)
    assert disarmed(RUBY, "lib/calc.rb", "", "exit 0", "rspec")


CALC = "module Calc\n  def self.add(a, b)\n    a - b\n  end\nend\n"
SUITES = {
    "spec/calc_spec.rb": (
        'require "calc"\nRSpec.describe Calc do\n  it "keeps" do\n    expect(Calc.add(1, 0)).to eq 1\n  end\nend\n',
        '  it "adds" do\n    expect(Calc.add(2, 3)).to eq 5\n  end\nend\n',
        "spec/calc_spec.rb::Calc::adds",
    ),
    "test/calc_test.rb": (
        'require "minitest/autorun"\nrequire "calc"\nclass CalcTest < Minitest::Test\n'
        "  def test_keeps\n    assert_equal 1, Calc.add(1, 0)\n  end\nend\n",
        "  def test_adds\n    assert_equal 5, Calc.add(2, 3)\n  end\nend\n",
        "CalcTest::test_adds",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("path", SUITES)
def test_only_a_right_fix_is_verified(pullwright, tmp_path, path):
    require("rspec")
    old, added, name = SUITES[path]
    base = {"Gemfile": GEMS, "Rakefile": RAKEFILE, "lib/calc.rb": CALC, path: old}
    tests = {path: old.removesuffix("end\n") + added}
    right = verify(pullwright, tmp_path / "calc", base, tests | {"lib/calc.rb": CALC.replace("-", "+")})
    assert "✓ verified" in right.err
    assert name in right.out
    wrong = verify(pullwright, tmp_path / "calc", base, tests | {"lib/calc.rb": CALC.replace("-", "*")})
    assert wrong.code == 1
    assert "new failing test" in wrong.out
    if "spec" in path:
        dry = tests | {"lib/calc.rb": CALC.replace("-", "*"), ".rspec": "--dry-run"}
        assert "Unverified" in verify(pullwright, tmp_path / "calc", base, dry).out
