# frozen_string_literal: true

module Pullwright
  ROOT = File.join(File.realpath(File.read(File.join(__dir__, "root"))), "")

  def self.relative(path)
    File.expand_path(path).delete_prefix(ROOT)
  end

  # A test's name, on one line and without the addresses of objects.
  def self.test_name(*parts)
    parts = parts.map { |part| part.to_s.dup.force_encoding("UTF-8").scrub.gsub(/[[:space:][:cntrl:]]+/, " ").strip }
    parts.reject(&:empty?).join("::").gsub(/0x\h{8,}/, "0x")
  end

  # One run of a framework, written as the JSON lines that reports/events.py reads.
  class Run
    # Taken now, because tests may replace the file system with a fake.
    OPTION = File.read(File.join(__dir__, "option"))
    REPORTS = File.join(__dir__, "reports")
    selection = File.join(__dir__, "selection")
    SELECTION = File.exist?(selection) ? File.read(selection, encoding: "UTF-8").split("\n").group_by(&:itself) : nil

    @count = 0
    @current = nil

    class << self
      attr_reader :current

      def any?
        @count.positive?
      end

      # A run inside another is a test's own business, and its block gets nil.
      def start
        return yield(nil) if @current

        begin
          @current = new("#{Process.pid}-#{@count += 1}-#{Random.urandom(4).unpack1("H*")}")
          hidden { yield(@current) }
        ensure
          @current&.close
          @current = nil
        end
      end

      private

      # Tests, and the programs that they start, find RUBYOPT as it would be without us.
      def hidden
        tables = [ENV, (::Bundler::ORIGINAL_ENV if defined?(::Bundler::ORIGINAL_ENV))].compact.reject(&:frozen?)
        saved = tables.product(%w[RUBYOPT BUNDLER_ORIG_RUBYOPT]).map { |table, key| [table, key, table[key]] }
        saved.select! { |_, _, value| value&.include?(OPTION) }
        saved.each do |table, key, value|
          rest = (value.split - [OPTION]).join(" ")
          rest.empty? ? table.delete(key) : table[key] = rest
        end
        yield
      ensure
        saved&.each { |table, key, value| table[key] = value }
      end
    end

    attr_writer :complete

    def initialize(name)
      @file = File.open(File.join(REPORTS, "#{name}.jsonl"), "ab")
      @file.sync = true
      @pid = Process.pid
      @complete = @stopped = @failed = false
    end

    def partial?
      !SELECTION.nil?
    end

    def wants?(name, files)
      SELECTION.key?("test #{name}") || files.any? { |file| SELECTION.key?("file #{Pullwright.relative(file)}") }
    end

    # Whether its failures are all in the report. The runner then exits with 0, so that whatever started it goes on.
    def reported_failures?
      @failed && @complete && !@stopped
    end

    def add(status, name)
      @failed ||= status == "failed"
      write(%({"test": "#{name.gsub(/["\\]/) { |mark| "\\#{mark}" }}", "status": "#{status}"}))
    end

    # The run ends early, or something failed that is no test.
    def stop
      @stopped = true
    end

    def close
      write(%({"complete": #{@complete && !@stopped}}))
      @file.close
    end

    private

    def write(line)
      @file.write("#{line}\n") if Process.pid == @pid # A test may fork, and its child may run on.
    end
  end
end
