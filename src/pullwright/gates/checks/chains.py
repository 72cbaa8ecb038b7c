"""The simple commands of a check, in order, and those of the scripts and rules behind them."""

import itertools
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from pullwright.core.repository.config import Check
from pullwright.core.repository.files import Files
from pullwright.detection.shell import syntax
from pullwright.ecosystems import ECOSYSTEMS, in_any
from pullwright.ecosystems.invocations import Invocation
from pullwright.gates.checks.commands import executed, is_linter, runs_tests

DEEPEST_CALL = 6
MOST_LINKS = 500
_HARMLESS = re.compile(
    r"|cd|pushd|popd|echo|printf|export|local|set|unset|shift|trap|exit|return|break|continue|true|:"
    r"|mkdir|rm|cp|mv|ln|touch|chmod|cat|tee|head|tail|sort|sed|ls|date|sleep|kill"
)
_PROBES = re.compile(r"test|\[\[?|false|grep|command|which|type|wait|source|\.")
_ASSIGNMENT = re.compile(r"\w+\+?=")
_SHELL = re.compile(r"(?:ba|da|z)?sh")
_WRITES_A_REPORT = re.compile(r"\b1\.\.[\d$%]|<testsuite")


@dataclass(frozen=True)
class Link:
    """One simple command."""

    words: tuple[str, ...]  # as they were written
    cwd: str | None  # from the root; None if we cannot tell
    pipe: tuple[int, int] = (0, 1)  # its place in its pipeline, and the pipeline's length
    beside: int = 0  # how many commands of a group, as in `(a && b) | c`, run while it starts
    branch: int = 0  # the same for the commands of one arm of `if` or `case`, or to the right of one `||`
    is_fallback: bool = False  # It is to the right of `||`.
    is_condition: bool = False
    is_repeated: bool = False  # in a loop or a function
    callers: tuple[tuple[str, ...], ...] = ()  # the words of the commands that lead to it

    @property
    def text(self) -> str:
        return " ".join(self.words)

    @cached_property
    def invocation(self) -> Invocation:
        words = tuple(itertools.dropwhile(_ASSIGNMENT.match, self.words))
        given = Invocation.of(" ".join(words))
        given = given if given.words else Invocation("", words)
        return given.after(1) if given.program in ("exec", "time") else given

    @property
    def is_harmless(self) -> bool:
        """Whether nothing is lost if it does not run."""
        return self._is_builtin(_HARMLESS) and not self.is_opaque

    @property
    def is_opaque(self) -> bool:
        """Whether this very shell runs commands for it that we do not follow."""
        keeps_output = self._is_builtin(_HARMLESS) and re.search(r"=\"?(?:\$\((?!\()|`)", self.text)
        return bool(keeps_output) or self.invocation.program in ("source", ".", "eval")

    @property
    def is_quiet(self) -> bool:
        """Whether it reports neither tests nor findings."""
        return self._is_builtin(_HARMLESS) or self._is_builtin(_PROBES)

    @property
    def only_prepares(self) -> bool:
        """Whether it is known to run no test."""
        if self.is_quiet:
            return True
        start = " ".join([self.invocation.program, *self.invocation.words[1:]])[:1000]
        builds = re.match(rf"(?:{in_any('builders').pattern})(?: |$)", start)
        return bool(builds) or is_linter("", Check(run=start.strip() or "-"))

    @cached_property
    def may_run_tests(self) -> bool:
        if self.only_prepares:
            return False
        check = Check(run=self.text)
        return runs_tests("", check) or self.is_thorough or bool(executed(check, Files()))

    @property
    def is_thorough(self) -> bool:
        return self._names("thorough") and not self.is_launcher

    @property
    def is_launcher(self) -> bool:
        """Whether it runs other commands in turn."""
        program = self.invocation.program
        return self._names("launchers") or bool(_SHELL.fullmatch(program)) or program.endswith(".sh")

    def _is_builtin(self, names: re.Pattern[str]) -> bool:
        return bool(names.fullmatch("".join(self.invocation.words[:1])))

    def _names(self, attribute: str) -> bool:
        return bool(re.search(rf"(?<![^ /])(?:{in_any(attribute).pattern})(?![^ ])", " ".join(self.invocation.words)))


def links_of(script: str, cwd: str | None) -> list[Link]:
    """Raises `Unreadable`."""
    return list(_Walk(cwd).block(syntax.parse(script), Link((), cwd)))


def opened(link: Link, files: Files) -> list[Link] | None:
    """What a command comes to run, in order. None if it is a launcher that we cannot see into."""
    found, waiting = list[Link](), [link]
    for _ in range(MOST_LINKS):
        if not waiting:
            return found
        each = waiting.pop()
        scripts = None if each.is_quiet else _scripts(each, files)
        if scripts is None:
            if each.is_launcher and not each.only_prepares:
                return None
            found.append(each)
        elif any(map(_WRITES_A_REPORT.search, scripts)):  # The script is a runner, and its report tells of its end.
            found.append(each)
        else:
            try:
                inner = [one for script in scripts for one in links_of(script, each.cwd)]
            except syntax.Unreadable:
                return None
            callers = (*each.callers, each.words)
            if len(callers) > DEEPEST_CALL:
                return None
            repeats = each is not link and each.is_repeated
            waiting += [replace(one, callers=callers, is_repeated=one.is_repeated or repeats) for one in inner[::-1]]
    return None


def _scripts(link: Link, files: Files) -> list[str] | None:
    command = link.invocation
    by_shell = bool(_SHELL.fullmatch(command.program))
    if by_shell and any(re.fullmatch(r"-[a-z]*c", word) for word in command.words):
        return command.operands[:1]
    if link.cwd is None:
        return None
    name = "".join(command.operands[:1]) if by_shell else command.words[0]
    text = files.text(posixpath.normpath(posixpath.join(link.cwd, name))) if by_shell or "/" in name else ""
    if text and (by_shell or name.endswith(".sh") or re.match(r"#!.*\b(?:ba|da|z)?sh\b", text[:100])):
        return [text]
    here = files.under(link.cwd)
    return next((found for each in ECOSYSTEMS if (found := each.in_turn(command, here)) is not None), None)


class _Walk:
    def __init__(self, cwd: str | None) -> None:
        self._cwd, self._branches = cwd, itertools.count(1)

    def block(self, block: syntax.Block, like: Link) -> Iterator[Link]:
        for pipeline in block:
            here = replace(self._arm(like), is_fallback=True) if pipeline.after == "||" else like
            earlier, grouped = 0, False
            for place, node in enumerate(pipeline.parts):
                links = list(self._node(node, here, (place, len(pipeline.parts))))
                is_simple = isinstance(node, syntax.Simple)
                yield from [replace(links[0], beside=earlier)] if is_simple and grouped else links
                earlier, grouped = earlier + len(links), grouped or not is_simple

    def _arm(self, like: Link) -> Link:
        return replace(like, branch=next(self._branches))

    def _node(self, node: syntax.Node, like: Link, pipe: tuple[int, int] = (0, 1)) -> Iterator[Link]:
        match node:
            case syntax.Simple(words):
                yield (link := replace(like, words=words, cwd=self._cwd, pipe=pipe))
                if link.invocation.program in ("cd", "pushd", "popd"):
                    self._enter("".join(link.invocation.words[1:]))
            case syntax.Group(body, subshell):
                outer = self._cwd
                yield from self.block(body, like)
                self._cwd = outer if subshell else self._cwd
            case syntax.If(condition, then, otherwise):
                yield from self.block(condition, replace(like, is_condition=True))
                for arm in (then, otherwise):
                    yield from self.block(arm, self._arm(like))
            case syntax.Case(_, arms):
                for _, arm in arms:
                    yield from self.block(arm, self._arm(like))
            case syntax.Loop(body):
                yield from self.block(body, replace(like, is_repeated=True))
            case syntax.Function(_, body):
                yield from self._node(body, replace(like, is_repeated=True))

    def _enter(self, folder: str) -> None:
        if self._cwd is None or not re.fullmatch(r"[\w.@][\w.@/-]*", folder):
            self._cwd = None
        else:
            path = posixpath.normpath(posixpath.join(self._cwd, folder))
            self._cwd = "" if path == "." else path
