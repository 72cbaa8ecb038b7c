# frozen_string_literal: true

module Pullwright
  module ForRSpec
    def self.name_of(example)
      groups = example.example_group.parent_groups.reverse.map(&:description)
      Pullwright.test_name(Pullwright.relative(example.metadata[:rerun_file_path]), *groups, title_of(example))
    end

    # RSpec names `it { is_expected.to ... }` after its last matcher or its line, so the name would change with the
    # outcome. Its code does not.
    def self.title_of(example)
      return example.description unless example.metadata[:description_args].first.to_s.empty?

      file, line = example.metadata.values_at(:absolute_file_path, :line_number)
      first, second = ((@sources ||= {})[file] ||= File.file?(file) ? File.binread(file).lines : [])[line - 1, 2]
      /(?:\bdo|\{)\s*\z/.match?(first) ? second : first
    end

    # A listener and not a formatter, which would take the place of the one that writes the log.
    class Listener
      attr_reader :left

      def initialize(run, examples, dry)
        @run = run
        @dry = dry
        @left = examples.each_with_object({}.compare_by_identity) { |each, names| names[each] = ForRSpec.name_of(each) }
      end

      def example_passed(notification)
        add(@dry ? "skipped" : "passed", notification.example)
      end

      def example_failed(notification)
        add("failed", notification.example)
      end

      def example_pending(notification)
        add("skipped", notification.example)
      end

      private

      def add(status, example)
        @run.add(status, @left.delete(example) || ForRSpec.name_of(example))
      end
    end

    module Runner
      def run(*)
        Run.start do |run|
          @pullwright_run = run
          status = super
          run&.reported_failures? ? 0 : status
        end
      end

      def run_specs(groups)
        return super unless defined?(@pullwright_run) && (run = @pullwright_run)

        @configuration.force(fail_fast: false)
        lists = groups.flat_map(&:descendants).map(&:filtered_examples) # RSpec's own filters have been applied.
        if run.partial?
          lists.each do |list|
            list.select! { |each| run.wants?(ForRSpec.name_of(each), each.metadata.values_at(:rerun_file_path, :file_path)) }
          end
        end
        listener = Listener.new(run, lists.flatten(1), @configuration.dry_run?)
        @configuration.reporter.register_listener(listener, :example_passed, :example_failed, :example_pending)
        super.tap { run.complete = listener.left.empty? }
      end
    end

    module Reporter
      def notify_non_example_exception(error, context)
        if (run = Run.current) && equal?(::RSpec.configuration.reporter)
          file = context[/\AAn error occurred while loading (.+)\.$/, 1]
          run.add("broken", Pullwright.test_name(Pullwright.relative(file))) if file
          run.stop
        end
        super
      end
    end
  end
end
