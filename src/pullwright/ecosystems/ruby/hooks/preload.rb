# frozen_string_literal: true

# Attaches a reporter to each test framework as its classes are defined. It requires no library, not even json:
# that would activate a gem's version before Bundler has chosen one.

require_relative "run"
require_relative "for_minitest"
require_relative "for_rspec"
require_relative "for_test_unit"

module Pullwright
  TEST_FILE = %r{(?:/test_(?!helper)[^/]*|_test|_spec|/tc_[^/]*|/spec_(?!helper)[^/]*)\.rb\z}.freeze

  # With a part of the suite only the tests matter, so a linter ends at once.
  if Run::SELECTION && %w[rubocop standardrb].include?(File.basename($PROGRAM_NAME))
    exit!(0) if ARGV.grep(/\A(?:-[aAxs]\z|--(?:auto|fix|stdin))/).empty?
  end

  waiting = {
    "RSpec::Core::Runner" => ->(found) { found.prepend(ForRSpec::Runner) },
    "RSpec::Core::Reporter" => ->(found) { found.prepend(ForRSpec::Reporter) },
    "Minitest::CompositeReporter" => lambda do |found|
      found.prepend(ForMinitest::Reporter)
      ::Minitest.singleton_class.prepend(ForMinitest::Runner)
    end,
    "Test::Unit::UI::TestRunnerMediator" => ->(found) { found.prepend(ForTestUnit::Mediator) }
  }
  name_of = Module.instance_method(:name) # A class may have redefined its own.
  TracePoint.new(:end) { |point| waiting.delete(name_of.bind(point.self).call)&.call(point.self) }.enable

  # Minitest and test-unit run nothing, and say nothing, once a file has failed to load.
  at_exit do
    error = $!
    framework = defined?(::Minitest) || defined?(::Test::Unit)
    next if Run.any? || error.nil? || error.is_a?(SystemExit) || !(framework || error.is_a?(ScriptError))

    places = error.is_a?(SyntaxError) ? [error.message, *error.backtrace] : Array(error.backtrace)
    paths = places.map { |place| File.expand_path(place.scrub[/\A[^:\n]*/]) }
    file = paths.reverse.find { |path| path.start_with?(ROOT) && TEST_FILE.match?(path) }
    Run.start { |run| run.add("broken", Pullwright.relative(file)) } if file
  end
end
