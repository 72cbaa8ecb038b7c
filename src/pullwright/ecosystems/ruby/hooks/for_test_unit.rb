# frozen_string_literal: true

module Pullwright
  module ForTestUnit
    class << self
      # `test "adds two"` gets the name that Rails gives it, since the source does not tell which framework it is for.
      def name_of(test)
        method = test.method_name.to_s.sub(/\Atest: (.*)/m) { "test_#{Regexp.last_match(1).gsub(/\s+/, "_")}" }
        Pullwright.test_name(test.class.name || "(anonymous)", test.data_label ? "#{method}[#{test.data_label}]" : method)
      end

      def narrow(suite, run)
        suites, tests = suite.tests.partition { |each| each.is_a?(::Test::Unit::TestSuite) }
        suites.each { |each| narrow(each, run) }
        files = tests.map { |test| test.class.instance_method(test.method_name).source_location&.first }.compact.uniq
        suite.tests.select! { |each| suites.include?(each) ? !each.empty? : run.wants?(name_of(each), files) }
      end

      def report(run, started, finished, faults)
        failures, others = faults.partition { |each| each.is_a?(::Test::Unit::Failure) || each.is_a?(::Test::Unit::Error) }
        skips = others.grep_v(::Test::Unit::Notification).group_by(&:test_name)
        failures = failures.group_by(&:test_name)
        started.each do |test|
          if failures.key?(test.name) then run.add("failed", name_of(test))
          elsif skips.key?(test.name) then run.add("skipped", name_of(test))
          elsif finished.key?(test) then run.add("passed", name_of(test))
          end
        end
        run.stop unless (failures.keys - started.map(&:name)).empty? # A class's startup or shutdown failed.
      end
    end

    module Mediator
      def run(*)
        Run.start do |run|
          next super unless run

          ForTestUnit.narrow(@suite, run) if run.partial?
          expected = @suite.size
          started = []
          finished = {}.compare_by_identity
          add_listener(::Test::Unit::TestCase::STARTED_OBJECT) { |test| started << test }
          add_listener(::Test::Unit::TestCase::FINISHED_OBJECT) { |test| finished[test] = true }
          super.tap do |result|
            ForTestUnit.report(run, started, finished, result.faults)
            run.complete = finished.size >= expected
            result.define_singleton_method(:passed?) { true } if run.reported_failures?
          end
        end
      end
    end
  end
end
