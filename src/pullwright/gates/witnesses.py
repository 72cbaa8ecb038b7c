"""A witness is a test that fails without the change, passes with it, and asserts something."""

import re
from collections.abc import Sequence

from pullwright.core.change import ChangedFile
from pullwright.ecosystems import grammar_of, of_source, syntax
from pullwright.ecosystems.cases import Case
from pullwright.ecosystems.reports.report import leaf_of
from pullwright.gates.sides import Sides, cases_in

# Wider than any ecosystem's own pattern, since a right test must not be refused for an unusual way to assert.
_ASSERTS = re.compile(
    r"(?i)assert|expect|should|refute|\b(?:require|must)\w*\.|\b(?:check|verify|ensure|compare|snapshot|golden)\w*!?\s?\("
    r"|\b(?:[st]|st|tt|suite)\.(?!test|end|plan|log|skip|pass|run|parallel|helper|cleanup|setenv|tempdir)\w+\(|\(t,"
    r"|\b(?:fail|raise|throw|panic)\w*\b|\.(?:raises|warns|match_snapshot)\b"
)
_READS = re.compile(r"(?i)open\b|read|include_|file_get|\b(?:cat|grep)\b")
_NOT_CODE = re.compile(r"""(?m)"[^"\n]*"|'[^'\n]*'|(?<!\S)(?:#(?![\[\w])|//|/\*).*|^[ \t]*\* .*""")
_TRIVIAL = re.compile(r"(?i)\bassert\w*[ !(]*(?:true|1)\b[ );]*$")


def asserting(tests: Sequence[str], sides: Sides) -> list[str]:
    """Those of the tests that are not known to assert nothing."""
    changed = {case.leaf for case in sides.changed_cases}
    empty = changed - {case.leaf for case in sides.changed_cases if asserts(case, sides)}
    if not any(leaf_of(test) in changed for test in tests) and _only_gain_empty_tests(sides):
        return []  # Their runner names a whole file or program as one test.
    return [test for test in tests if leaf_of(test) not in empty]


def asserts(case: Case, sides: Sides) -> bool:
    file = next(each for each in sides.tests if each.new and each.path == case.path)
    return bool(case.assertions) or _has_assertions(case.source.replace(case.leaf, "", 1), file)


def read_the_source(sides: Sides) -> bool:
    """Whether a new line of a test opens a changed source file by its name."""
    names = [file.path.rpartition("/")[2] for file in sides.code if of_source(file.path)][:100]
    lines = (line for file in sides.tests for line in file.added_lines if _READS.search(line))
    return any(name in line for line in lines for name in names)


def _only_gain_empty_tests(sides: Sides) -> bool:
    sources = [file for file in sides.tests if file.new and grammar_of(file.path)]
    if len(sources) < len(sides.tests) or not any(
        _functions(file).keys() - _functions(file, old=True).keys() for file in sources
    ):
        return False
    had, have = (
        sum(len(case.assertions) for file in sources for case in cases_in(file.path, getattr(file, version)))
        for version in ("old_text", "new_text")
    )
    return have <= had and not any(_has_assertions("\n".join(file.added_lines), file) for file in sources)


def _has_assertions(text: str, file: ChangedFile) -> bool:
    """By itself, or through the functions of its file."""
    functions, waiting = _functions(file), [text]
    while waiting:
        lines = _NOT_CODE.sub("", waiting.pop()).splitlines()
        code = "\n".join(line for line in lines if not _TRIVIAL.search(line))
        if _ASSERTS.search(code):
            return True
        waiting += [functions.pop(name) for name in re.findall(r"\w+", code) if name in functions]
    return False


def _functions(file: ChangedFile, *, old: bool = False) -> dict[str, str]:
    """The body of each, by its name."""
    version, grammar = file.old if old else file.new, grammar_of(file.path)
    if not (version and version.content and grammar and len(version.content) <= syntax.LARGEST_PARSED):
        return {}
    source, found = syntax.Source(grammar, version.content), dict[str, str]()
    for node in source.within(source.root):
        is_macro = node.type in ("macro_definition", "preproc_function_def")
        if (syntax.is_function(node) or is_macro) and (name := syntax.name_of(node)):
            body = source.text(node.child_by_field_name("body") or node)
            found[source.text(name)] = f"{found.get(source.text(name), '')}\n{body}"
    return found
