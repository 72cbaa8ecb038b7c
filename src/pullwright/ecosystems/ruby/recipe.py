"""What a Gemfile, a gemspec and a Rakefile imply."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from pullwright.core.repository.files import Files
from pullwright.ecosystems.invocations import on_own_files
from pullwright.ecosystems.jobs import Job, Wanted
from pullwright.ecosystems.outermost import as_jobs, numbered, outermost
from pullwright.ecosystems.projects import Project, Recipe
from pullwright.ecosystems.ruby import rake

# The machine's own folder for gems is read-only in a sandbox.
OWN_GEMS = 'bundle config set --global path "$HOME/.bundle/gems"'
INSTALL = f"{OWN_GEMS} && bundle install"
_NO_GEMS = "ruby --version"  # A job with no set-up at all would be given the Gemfile's.
_MANIFEST = r"Gemfile|gems\.rb|[^/]+\.gemspec|[Rr]akefile|\.rspec"
_UNIT_FILE = r"(?:test_(?!helper)[^/]*|[^/]*_(?:test|spec))\.rb"
_LOAD_TESTS = (
    """ruby -Ilib -I{0} -e 'Dir["{0}/**/{{test_*,*_test,*_spec}}.rb"].sort.each {{ |f| require "./#{{f}}" }}'"""
)
_VERSIONS = r"""[ (\[]*+((?>(?:["'][~><=! ]*+\d[\w.]*+["'](?:, *+)?)+))"""


def projects(files: Files, found: Sequence[Project] = ()) -> list[Project]:
    return outermost("ruby", files, _MANIFEST, _recipe)


def fallbacks(files: Files) -> list[Job]:
    """For when gems cannot be fetched. Without Bundler, those that the tests do not load need not be there."""
    if not any(project.recipe.setup for project in projects(files)):
        return []
    bundled = outermost("ruby", files, _MANIFEST, lambda here: _recipe(here, "bundle install --local", lint=False))
    plain = outermost("ruby", files, _MANIFEST, lambda here: Recipe(_NO_GEMS, _tests(here, "", with_rake=False)))
    return [
        *as_jobs("its test files, with this machine's gems", plain),
        *as_jobs("its Gemfile, with this machine's gems", bundled),
    ]


def _recipe(files: Files, install: str = INSTALL, *, lint: bool = True) -> Recipe:
    if not files.has("Gemfile", "gems.rb"):
        return Recipe(checks=_tests(files, ""))
    linter = _linter(files) if lint else ""
    return Recipe(install, _tests(files, "bundle exec ") | ({"lint": f"bundle exec {linter}"} if linter else {}))


def _tests(files: Files, prefix: str, *, with_rake: bool = True) -> dict[str, str]:
    tasks = rake.tasks(rake.rakefile(files))
    first = ["rake compile"] if any(task.name == "compile" for task in tasks) else []
    if _is_rails(files) and files.has("db/schema.rb", "db/structure.sql"):
        first.append("rails db:test:prepare")
    runners = _runners(files, tasks if with_rake else [])
    return numbered("test", [" && ".join(prefix + each for each in (*first, runner)) for runner in runners])


def _runners(files: Files, tasks: list[rake.Task]) -> Iterator[str]:
    folders = [each for each in ("test", "tests") if files.matching(rf"{each}/(?:.*/)?{_UNIT_FILE}")]
    if files.matching(r"spec/.*_spec\.rb"):
        if files.has(".rspec") or _depends_on(files, "rspec") or not _depends_on(files, "minitest"):
            yield "rspec"
        else:
            folders.append("spec")
    if folders:
        yield "rails test" if _is_rails(files) else _rake_task(tasks) or _LOAD_TESTS.format(folders[0])


def _rake_task(tasks: list[rake.Task]) -> str:
    names = [task.name for task in tasks if task.name == "test" or "minitest" in task.commands]
    return next((f"rake {name}" for name in ("test", "spec") if name in names), "")


def _is_rails(files: Files) -> bool:
    return files.has("bin/rails") and files.has("config/application.rb")


def _depends_on(files: Files, gem: str) -> bool:
    """On it, or on a gem that is named after it, as rspec-rails is."""
    text = "\n".join(map(files.text, files.matching(r"Gemfile|gems\.rb|[^/]+\.gemspec")))
    return bool(re.search(rf"""(?m)^[^#\n]{{0,200}}?["']{gem}(?:-[\w-]++)?["']""", text))


def _linter(files: Files) -> str:
    if files.has(".rubocop.yml") and _depends_on(files, "rubocop"):
        return "rubocop"
    return "standardrb" if _depends_on(files, "standard") else ""


def formatters(files: Files) -> list[str]:
    if not (linter := _linter(files)):
        return []
    # Only the corrections that cannot change what the code does. What is left is for the lint check to report.
    fix = "-a" if linter == "rubocop" else "--fix"
    command = f"bundle exec {linter} {fix} --force-exclusion --fail-level fatal"
    return [on_own_files(f"bundle exec {linter} --version", "*.rb|*.rake|*.gemspec", command)]


def versions(files: Files) -> list[Wanted]:
    found = projects(files)
    wanted = []
    for folder in dict.fromkeys(["", *(project.folder for project in found)]):
        source = posixpath.join(folder, ".ruby-version")
        if pin := re.match(r"\s*+(?:ruby-)?(\d++(?:\.\d++){0,2})", files.text(source)):
            wanted.append(Wanted("ruby", pin[1], source, pinned=True))
    for project in found:
        for name in files.under(project.folder).matching(r"Gemfile|gems\.rb|[^/]+\.gemspec"):
            source = posixpath.join(project.folder, name)
            key = r"\.required_ruby_version *+= *+(?:Gem::Requirement\.new)?" if name.endswith("spec") else r"^ruby"
            if stated := re.search(f"(?m){key}{_VERSIONS}", files.text(source)):
                text = re.sub(r"""["' ]""", "", stated[1]).rstrip(",")
                wanted.append(Wanted("ruby", text, source, pinned=text[0].isdigit()))
    return wanted or ([Wanted("ruby", "*", "its Ruby tests")] if found else [])
