# frozen_string_literal: true

module Pullwright
  # Not a plug-in: Minitest 6 does not look for them, and other plug-ins replace the list of reporters.
  module ForMinitest
    class << self
      attr_accessor :run, :reporter, :unfinished

      # Minitest numbers the examples of a spec in the order in which they are written.
      def name_of(suite, method)
        Pullwright.test_name(suite || "(anonymous)", method.to_s.sub(/\Atest_\d{4,}_/, ""))
      end

      def status_of(result)
        return "skipped" if result.skipped?

        result.passed? ? "passed" : "failed"
      end
    end

    module Runner
      def run(*)
        Run.start do |run|
          next super unless run

          ForMinitest.run = run
          ForMinitest.reporter = nil
          ForMinitest.unfinished = 0
          passed = super
          run.complete = ForMinitest.unfinished <= 0
          run.reported_failures? || passed
        end
      end
    end

    # The first to start is the run's own. Results reach it from all threads and worker processes.
    module Reporter
      def start
        if Run.current && Run.current.equal?(ForMinitest.run) && !ForMinitest.reporter
          ForMinitest.reporter = self
          ::Minitest::Test.singleton_class.prepend(Selected) if Run.current.partial? && defined?(::Minitest::Test)
        end
        super
      end

      def prerecord(*)
        ForMinitest.unfinished += 1 if equal?(ForMinitest.reporter)
        super
      end

      def record(result)
        return super unless equal?(ForMinitest.reporter)

        ForMinitest.unfinished -= 1
        suite = result.respond_to?(:klass) ? result.klass : result.class.name
        ForMinitest.run.add(ForMinitest.status_of(result), ForMinitest.name_of(suite, result.name))
        begin
          super
        rescue Interrupt # This is how reporters fail fast.
          ForMinitest.run.stop
          raise
        end
      end
    end

    module Selected
      def runnable_methods
        methods = super
        files = methods.map { |method| instance_method(method).source_location&.first }.compact.uniq
        methods.select { |method| ForMinitest.run.wants?(ForMinitest.name_of(name, method), files) }
      end
    end
  end
end
