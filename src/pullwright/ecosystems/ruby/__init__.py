"""Ruby, with Bundler, Rake, RSpec, Minitest and test-unit."""

from pullwright.core.repository.files import Files
from pullwright.ecosystems.base import Ecosystem, Selection
from pullwright.ecosystems.patterns import ANY_FOLDER, PROJECT_FOLDER
from pullwright.ecosystems.ruby import cases, ci, disarming, rake, recipe
from pullwright.ecosystems.ruby.grammars import GRAMMARS
from pullwright.ecosystems.ruby.registries import Gems
from pullwright.ecosystems.ruby.toolchains import RubyTool


class Ruby(Ecosystem):
    name = "ruby"
    sources = r".*\.(?:rb|rake)"
    grammars = GRAMMARS
    toolchains = (RubyTool(),)
    package_manager = Gems()
    documentation = ("https://docs.ruby-lang.org/",)
    manifests = PROJECT_FOLDER + r"(?:Gemfile(?:\.lock)?|gems\.rb|[^/]+\.gemspec|[Rr]akefile(?:\.rb)?|\.ruby-version)"
    dependency_files = ANY_FOLDER + (
        r"(?:Gemfile(?:\.lock)?|gems\.(?:rb|locked)|[^/]+\.gem(?:spec|file(?:\.lock)?)|\.bundle/config|\.ruby-version)"
    )
    test_files = ANY_FOLDER + r"(?:[^/]*_(?:spec|test)\.rb|features/(?:.*\.feature|(?:step_definitions|support)/.*))"
    test_modules = ANY_FOLDER + r"(?:[^/]*_(?:spec|test)|test_(?!helper|case|util|support)[^/]*)\.rb"

    runner_files = r"\.rspec"
    runners = r"rspec|cucumber"
    interpreters = r"ruby"
    linters = r"rubocop|standardrb|brakeman|\bsteep\b|\bsrb\b|\breek\b"
    launchers = r"rake"
    builders = r"bundle install"
    imports = r"require(?:_relative)?[ (]"
    focus = (
        r"^\s*+(?:RSpec\.)?(?:f(?:it|describe|context|example|specify)[ (]|focus\b(?!\s*[=.]))"
        r"|^\s*+(?:RSpec\.)?(?:it|describe|context|specify|example|scenario|feature)\b.*(?::focus\b|\bfocus: true)"
    )
    patches = r"^\s*+(?:\$\w+|ENV\[[^\]]*\]|[A-Z][\w:]*\.\w+)\s*=[^=~]|\b(?:class_eval|const_set|RSpec\.configure)\b"
    missing_package = r"cannot load such file -- ([\w-]{1,100})"

    ci_variables = r"(?:BUNDLE_PATH|GEM_PATH)=.*"
    setup_actions = {
        "ruby/setup-ruby": ("ruby", "ruby-version"),
        "actions/setup-ruby": ("ruby", "ruby-version"),
    }
    images = {"ruby": "ruby"}

    projects = staticmethod(recipe.projects)
    fallbacks = staticmethod(recipe.fallbacks)
    steps = staticmethod(ci.steps)
    action = staticmethod(ci.action)
    prepare = staticmethod(ci.prepare)
    versions = staticmethod(recipe.versions)
    formatters = staticmethod(recipe.formatters)
    cases = staticmethod(cases.read)
    disarms = staticmethod(disarming.disarms)

    def selection(self, selection: Selection) -> bytes:
        """One to a line, since the hooks load no JSON library."""
        lines = [f"test {each}" for each in selection.tests]
        lines += [f"file {each}" for each in selection.files if selection.whole_files]
        return "\n".join(lines).encode(errors="replace")

    def behind(self, command: str, files: Files) -> list[str]:
        return rake.commands_behind(command, rake.rakefile(files))
