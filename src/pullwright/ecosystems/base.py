"""What the rest of Pullwright asks of a language and its tools. Nothing here runs anything: it reads and answers."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from pullwright.core.record import Record
from pullwright.core.repository.change import ChangedFile
from pullwright.core.repository.files import Files, Table, dig, parse_ini, parsed
from pullwright.core.text.documents import parse_toml
from pullwright.ecosystems.cases import Case, only_adds_cases
from pullwright.ecosystems.invocations import Invocation
from pullwright.ecosystems.jobs import Job, Step, Wanted
from pullwright.ecosystems.patterns import NOTHING
from pullwright.ecosystems.projects import Project
from pullwright.ecosystems.reports.events import read_events
from pullwright.ecosystems.reports.junit import read_junit
from pullwright.ecosystems.reports.report import UNFINISHED, TestReport
from pullwright.ecosystems.reports.tap import read_tap
from pullwright.ecosystems.syntax import Grammar
from pullwright.sandboxes.languages import Language

_PARSERS: dict[str, Callable[[str], object]] = {
    "toml": parse_toml,
    "ini": parse_ini,
    "cfg": parse_ini,
    "json": json.loads,
}


class Selection(Record):
    """A part of a suite. A runner must run at least these tests and all in these files, and may run more."""

    tests: tuple[str, ...] = ()  # as reports name them. Some may be another ecosystem's, or absent from the tree.
    files: tuple[str, ...] = ()  # the changed test files, from the root
    whole_files: bool = False  # Otherwise `files` only tells where the `tests` are likely to be.


@dataclass(frozen=True)
class Edit:
    """A changed file, with what the checks run, for telling whether it disarms one."""

    file: ChangedFile
    is_test: bool
    is_docs: bool
    commands: str  # the checks' own
    reached: str  # those, and the scripts and rules behind them

    @property
    def name(self) -> str:
        return self.file.path.rpartition("/")[2]

    @property
    def is_old_test(self) -> bool:
        return bool(self.file.old) and self.is_test

    @property
    def is_old_code(self) -> bool:
        return bool(self.file.old) and not self.is_test

    @cached_property
    def settings(self) -> tuple[Table, Table]:
        """The old and the new content, if it is a file of settings."""
        parse = _PARSERS.get(self.name.rpartition(".")[2])
        return (parsed(self.file.old_text, parse), parsed(self.file.new_text, parse)) if parse else ({}, {})

    def changes(self, *keys: str) -> bool:
        old, new = self.settings
        return bool(dig(old, *keys) != dig(new, *keys))

    def reconfigures(self, tools: Mapping[str, tuple[str, Sequence[str]]]) -> Iterator[str]:
        """`tools` has, by the word in a command: a pattern for its own files, and its parts of others, as tool/ruff."""
        for tool, (own_files, parts) in tools.items():
            changed = (self.changes(*each.split("/")) for each in parts)
            if re.search(rf"\b{tool}\b", self.reached) and (re.fullmatch(own_files, self.name) or any(changed)):
                yield f"changes the settings of {tool}"

    def adds(self, pattern: str) -> bool:
        return not self.is_docs and any(re.search(pattern, line) for line in self.file.added_lines)


class Ecosystem(Language):
    """Each pattern is a regular expression, and one for paths matches the whole path from the repository's root.

    An ecosystem's `hooks/` folder is copied into the sandbox of each check. Its `before.sh` is sourced ahead of the
    check's command, in the check's folder, and makes the runners write structured reports however the command comes
    to start them. Its `after.sh`, if any, is sourced afterwards in another shell. Both see these shell variables,
    which are not exported:

        $root     the repository
        $hooks    the copy of the folder. `$hooks/selection` is there only when a part of the suite is wanted
        $reports  `$hooks/reports`, empty at the start. Each file that is left there goes to `read_report`

    Where they can, the hooks make a runner exit with 0 once its failures are in a report, so that whatever started it
    goes on to its next step. The report still fails the check.
    """

    name: ClassVar[str]
    sources: ClassVar[str]  # its source files. A repository with none of them, and no manifest, does not use it.
    grammars: ClassVar[tuple[Grammar, ...]] = ()  # A source file that none reads is broken only by undoing its edits.
    manifests: ClassVar[str] = NOTHING  # the files that `Files.contents` must hold for detection
    dependency_files: ClassVar[str] = NOTHING  # A change to one calls for running set-up again.
    generated: ClassVar[str] = NOTHING  # what its tools write, besides files that end in .lock or .generated.*
    test_files: ClassVar[str] = NOTHING  # tests and their helpers, beside those in the usual folders
    test_modules: ClassVar[str] = NOTHING  # those of them that hold tests alone, on which no other file depends
    inline_tests: ClassVar[bool] = False  # whether a source file may hold its own tests, which `halves` then finds
    runner_files: ClassVar[str] = NOTHING  # the names of the files that only configure a test runner
    runner_settings: ClassVar[Mapping[str, Sequence[str]]] = {}  # the parts of other files that do, as tool/pytest
    spec_folders: ClassVar[bool] = True  # whether its source in a folder named `spec` or `fixtures` belongs to tests
    caches: ClassVar[tuple[str, ...]] = ()  # folders that a check fills and that speed up the next: `target`, `~/.m2`

    runners: ClassVar[str] = NOTHING  # words in a command that runs tests, other than those with `test` in them
    interpreters: ClassVar[str] = NOTHING  # programs that run the script which follows their name; no spaces
    linters: ClassVar[str] = NOTHING  # the names of its linters, type checkers and formatters
    launchers: ClassVar[str] = NOTHING  # words of a command that runs others in turn, and may stop when one fails
    thorough: ClassVar[str] = NOTHING  # words of a command that runs all its tests, whichever fail
    builders: ClassVar[str] = NOTHING  # the start of a command that builds or installs, and runs no test
    imports: ClassVar[str] = NOTHING  # the start of a line that only imports
    focus: ClassVar[str] = NOTHING  # in a line that deselects all other tests
    patches: ClassVar[str] = NOTHING  # in a test's line whose effect lasts for the tests that run after it
    missing_package: ClassVar[str] = NOTHING  # in a log; its one group is the package's name

    ci_variables: ClassVar[str] = NOTHING  # CI's variables, as NAME=value, that would move its tools or their caches
    # GitHub's actions: the tool, and its version's input. With `@` after that, the action's ref may be the version.
    setup_actions: ClassVar[Mapping[str, tuple[str, str]]] = {}
    images: ClassVar[Mapping[str, str]] = {}  # the tool whose version is a container image's tag, by the image's name
    preferred_versions: ClassVar[Mapping[str, str]] = {}  # by tool: which to take when CI tests several

    # Detection

    def projects(self, files: Files, found: Sequence[Project]) -> list[Project]:
        """What its manifests imply. `found` holds the projects of the ecosystems that are registered before it."""
        return []

    def steps(self, command: str, files: Files) -> list[Step] | None:
        """What one command of a CI job comes to. None unless it is this ecosystem's.

        It is a simple command, perhaps with variables before it, and `files` are as seen from where it runs. A step's
        `cwd` is from there too.
        """
        return None

    def action(self, name: str, inputs: Mapping[str, str], files: Files) -> list[Step] | None:
        """The same for a GitHub action, named as owner/name in lower case, that does more than install a toolchain."""
        return None

    def prepare(self, steps: Sequence[Step], files: Files, /) -> list[Step]:
        """A job's steps, of all ecosystems, with what ours lack outside CI: a virtual environment, a package manager.

        It is called for each job, with `files` and each `cwd` from the root.
        """
        return list(steps)

    def task_runners(self, files: Files) -> list[Job]:
        """The ways to test that its own tools declare, as tox does. They are tried after CI and before manifests."""
        return []

    def fallbacks(self, files: Files) -> list[Job]:
        """What else may work, when what `projects` gives does not."""
        return []

    def versions(self, files: Files) -> list[Wanted]:
        return []

    def formatters(self, files: Files) -> list[str]:
        """Commands for the formatters that the repository uses. Each picks its own files from those in "$@"."""
        return []

    def import_names(self, files: Files) -> list[str]:
        """The names under which other code can use the project that these files are."""
        return []

    def builds_source(self, setup: str, files: Files) -> bool:
        """Whether this set-up leaves one commit's code in the environment."""
        return False

    def may_build_source(self, setup: str, files: Files) -> bool:
        """Whether this set-up makes a package manager run something that we do not know to be harmless."""
        return False

    def before_setup(self, setup: str, files: Files) -> str:
        """Commands without which this set-up, when it runs again, would keep an earlier commit's code."""
        return ""

    def setup_inputs(self, files: Files, paths: Sequence[str]) -> list[str]:
        """Those of the paths that set-up reads."""
        return list(filter(re.compile(self.dependency_files, re.DOTALL).fullmatch, paths))

    # Running tests

    @property
    def hooks(self) -> Path:
        return Path(str(sys.modules[type(self).__module__].__file__)).with_name("hooks")

    def selection(self, selection: Selection, /) -> bytes | None:
        """What its hooks find in `$hooks/selection`. With None they find no file, and run everything."""
        return json.dumps(selection.model_dump()).encode()

    def read_report(self, name: str, data: bytes, /) -> TestReport | None:
        """A file from `$reports`, which is untrusted. None if it shows that no tests were asked for."""
        if name.endswith(".tap"):
            return read_tap(data.decode(errors="replace")) or UNFINISHED
        return read_junit(data) if name.endswith(".xml") else read_events(data)

    # Reading a change

    def cases(self, path: str, text: str) -> list[Case]:
        """The tests in one of its source files."""
        return []

    def only_adds_tests(self, file: ChangedFile) -> bool:
        """Whether an edited test module leaves the tests that it had exactly as they were."""
        known = {case.source for case in self.cases(file.path, file.old_text)}
        added = [case for case in self.cases(file.path, file.new_text) if case.name and case.source not in known]
        return only_adds_cases(file.old_text, file.new_text, added, self.imports)

    def halves(self, content: bytes) -> tuple[bytes, bytes]:
        """A source file's code, and the tests that it holds itself. Joined, they must make a valid file."""
        return content, b""

    def same_code(self, file: ChangedFile) -> bool:
        """Whether only comments and layout changed in one of its source files."""
        old, new = ([line.split() for line in without_comments(text)] for text in (file.old_text, file.new_text))
        return old == new

    def behind(self, command: str, files: Files) -> list[str]:
        """The scripts or rules that a command runs in turn. `files` are as seen from where it runs."""
        return []

    def in_turn(self, command: Invocation, files: Files) -> list[str] | None:
        """The shell scripts that a launcher runs, in order, until one fails. None unless all of them are known."""
        return None

    def disarms(self, edit: Edit) -> Iterator[str]:
        """How a changed file, of any kind, disarms one of its checks. Each way follows the file's name in a report."""
        return iter(())


def without_comments(text: str) -> list[str]:
    """Its lines, less blank ones and the comments that start a line. `*p = 1` is code, unless a comment is open."""
    lines, commented = [], False
    for line in text.splitlines():
        if commented or line.lstrip().startswith("/*"):
            _, closing, line = (line if commented else line.lstrip()[2:]).partition("*/")
            commented = not closing
        if line.strip() and not re.match(r"\s*(//|# )", line):
            lines.append(line.rstrip())
    return [*lines, text] if commented else lines  # What never closes was no comment: perhaps a path in a script.
