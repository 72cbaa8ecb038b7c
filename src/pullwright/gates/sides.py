"""Splits a change into its tests and the rest, so that each can be laid on the other commit."""

import re
from collections.abc import Mapping

from pullwright.core.repo_config import Check
from pullwright.gates.commands import executed, runs_tests
from pullwright.repo.change import Change, ChangedFile, Version
from pullwright.repo.detect import is_dependency_file
from pullwright.repo.files import Files

_TEST_PATH = re.compile(
    r"""(?:.*/)?(?:
        (?:tests?|specs?|e2e|testdata|fixtures|golden|__(?:tests|snapshots|mocks|fixtures)__)/.*
      | (?:conftest|tests?|tests?[_-][^/]*|[^/]*[._-](?:tests?|spec))
        \.(?:py|[cm]?[jt]sx?|go|rs|rb|sh|bats|c|cc|cpp|php|exs)
      | test[^/]*\.py | [^/]*Tests?\.(?:java|kt|cs|php) | [^/]*\.(?:snap|golden|expected)
      | expected(?:[_-][^/]*)?(?:\.(?:txt|out|json|csv)|/.*)? | run_?tests?\.\w+
    )""",
    re.VERBOSE | re.DOTALL,
)
_DOCS_PATH = re.compile(r"(?s)(?:.*/)?(?:docs?/.*|[^/]*\.txt|[^/]*\.(?:md|mdx|rst|adoc|png|svg|jpe?g|gif)|[A-Z]+)")
_TEST_SCRIPT = re.compile(r"(?i)test|check|spec|verify|smoke")
_IMPORT = re.compile(r"\s*+(?:$|#|//|import |from |use |.*= ?require\()")
_RUST_TESTS = re.compile(
    rb"(?m)^#\[cfg\(test\)\]\s*+(?:#\[.*+\n\s*+){0,20}(?:#\[.*\][ \t]*+)?(?:pub )?mod \w+ \{[ \t\r]*+\n"
    rb"(?:(?!(?:#\[.*\][ \t]*+)?(?:pub )?mod \w+ \{).*+\n)*?\}[ \t\r]*+$\n?"
)


def is_docs(path: str) -> bool:
    return bool(_DOCS_PATH.fullmatch(path)) and not is_dependency_file(path) and "CMakeLists" not in path


def _rust_halves(version: Version | None) -> tuple[bytes, bytes]:
    """Rust keeps unit tests in the file that they test."""
    content = (version.content or b"") if version else b""
    return _RUST_TESTS.sub(b"", content), b"".join(_RUST_TESTS.findall(content))


class Sides:
    def __init__(self, change: Change, checks: Mapping[str, Check], base: Files) -> None:
        self._change = change
        scripts = [path for name, check in checks.items() if runs_tests(name, check) for path in executed(check, base)]
        self._scripts = set(filter(_TEST_SCRIPT.search, scripts))  # Any other is the program under test.

    def is_test(self, path: str) -> bool:
        return path in self._scripts or bool(_TEST_PATH.fullmatch(path))

    @property
    def tests(self) -> list[ChangedFile]:
        return [file for file in self._change.files if any(map(self.is_test, file.paths)) or self._inline(file)]

    @property
    def code(self) -> list[ChangedFile]:
        return [
            file
            for file in self._change.files
            if not self.is_test(file.path)
            and not (self._inline(file) and _rust_halves(file.old)[0].strip() == _rust_halves(file.new)[0].strip())
        ]

    @property
    def adds_test_code(self) -> bool:
        """Whether the tests gain more than imports."""
        return any(not _IMPORT.match(line) for file in self.tests for line in file.added_lines)

    def new_tests_on_old_code(self) -> dict[str, Version | bytes | None]:
        return self._swap([(file, file.old, file.new) for file in self.tests])

    def old_tests_on_new_code(self) -> dict[str, Version | bytes | None]:
        return self._swap([(file, file.new, file.old) for file in self.tests])

    def _swap(
        self, files: list[tuple[ChangedFile, Version | None, Version | None]]
    ) -> dict[str, Version | bytes | None]:
        swapped: dict[str, Version | bytes | None] = {}
        for file, present, wanted in files:
            if present and self.is_test(present.path):
                swapped.setdefault(present.path, None)
            elif present and self._inline(file):
                swapped[present.path] = _rust_halves(present)[0] + b"\n" + _rust_halves(wanted)[1]
            if wanted and self.is_test(wanted.path):
                swapped[wanted.path] = wanted
        return swapped

    def new_rust_modules(self) -> list[str]:
        """New files with tests of their own. These cannot be laid on the base, where the code under test is absent."""
        return [file.path for file in self.tests if not file.old and self._inline(file) and not self.is_test(file.path)]

    def _inline(self, file: ChangedFile) -> bool:
        return file.path.endswith(".rs") and _rust_halves(file.old)[1] != _rust_halves(file.new)[1]
