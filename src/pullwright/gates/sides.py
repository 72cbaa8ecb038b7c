"""Splits a change into its tests and the rest, so that each can be laid on the other commit."""

import posixpath
import re
from collections.abc import Collection, Mapping

from pullwright.core.repo_config import Check
from pullwright.gates.outcome import runs_tests
from pullwright.repo.change import Change, ChangedFile, Version

_TEST_PATH = re.compile(
    r"""(?:.*/)?(?:
        (?:tests?|specs?|e2e|testdata|__(?:tests|snapshots|mocks|fixtures)__)/.*
      | (?:conftest|tests?|tests?[_-][^/]*|[^/]*[._-](?:tests?|spec))
        \.(?:py|[cm]?[jt]sx?|go|rs|rb|sh|bats|c|cc|cpp|php|exs)
      | test[^/]*\.py | [^/]*Tests?\.(?:java|kt|cs|php) | [^/]*\.snap
    )""",
    re.VERBOSE | re.DOTALL,
)
_DOCS_PATH = re.compile(r"(?is)(?:.*/)?(?:docs?/.*|[^/]*\.(?:md|mdx|rst|adoc|txt|png|svg|jpe?g|gif)|[A-Z]+)")
_SCRIPT = re.compile(r"[\w./-]+\.(?:py|[cm]?[jt]s|sh|bash|rb|pl)\b|\./[\w./-]+")
_RUST_TESTS = re.compile(rb"(?ms)^#\[cfg\(test\)\]\s*(?:#\[[^\n]*\s*)*(?:pub )?mod \w+ \{\s*?$.*?^\}\s*?$\n?")


def is_docs(path: str) -> bool:
    return bool(_DOCS_PATH.fullmatch(path))


def scripts_of(check: Check, paths: Collection[str]) -> set[str]:
    """The files that a check's command names."""
    return {posixpath.normpath(posixpath.join(check.cwd, word)) for word in _SCRIPT.findall(check.run)} & set(paths)


def _rust_halves(version: Version | None) -> tuple[bytes, bytes]:
    """Rust keeps unit tests in the file that they test."""
    content = (version.content or b"") if version else b""
    return _RUST_TESTS.sub(b"", content), b"".join(_RUST_TESTS.findall(content))


class Sides:
    def __init__(self, change: Change, checks: Mapping[str, Check]) -> None:
        self._change = change
        tests = [check for name, check in checks.items() if runs_tests(name, check)]
        self._scripts = {path for check in tests for path in scripts_of(check, change.paths)}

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
