"""Places for edits that alter lines which they do not touch: a name that is still used loses or changes its meaning.

An import is swapped or dropped, a definition is deleted, or an override is. Tests must run the code that this affects.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from tree_sitter import Node

from pullwright.core.repository.change import ChangedFile, Version
from pullwright.core.text.plain import ticked
from pullwright.ecosystems import grammar_of, of_source, syntax
from pullwright.ecosystems.bindings import ANY, Binding, Bindings
from pullwright.gates.mutants.hunks import Hunk, whole_hunks
from pullwright.gates.mutants.mutations import Mutant, Mutations, Way, applied
from pullwright.gates.mutants.places import Place, undoing

_PACKAGE_FILES = ("__init__", "index", "mod", "lib")  # What they import, they hand on.
_IS_A_PART = re.compile(r"^(?:case_|switch_(?:label|case)|explicit_constructor)| (?:class_body|switch_case)$")


@dataclass(frozen=True)
class _File:
    change: ChangedFile
    old: Bindings
    new: Bindings

    @property
    def gained(self) -> set[str]:
        """The names that the file newly defines, which may have moved here."""
        if self.change.old and self.change.new and self.change.old.path != self.change.new.path:
            return {_module(self.change.path), *self.new.defined}
        names = {each.name for key, each in self.new.found.items() if not (each.origin or key in self.old.found)}
        return names | self.new.defined - self.old.defined | (set() if self.change.old else {_module(self.change.path)})


class Meanings:
    def __init__(self, files: Sequence[ChangedFile]) -> None:
        read = ((each, _read(each.path, each.old), _read(each.path, each.new)) for each in files)
        self._files = [_File(each, old, new) for each, old, new in read if old and new]
        self._moved = {name for each in self._files for name in each.gained}
        self._altered = [(file, each) for file in self._files if file.change.old for each in self._altered_in(file)]

    @property
    def shared_names(self) -> list[str]:
        """Those that other files may use."""
        return list(dict.fromkeys(each.name for file, each in self._altered if _is_shared(file, each)))

    def places(self, others: Mapping[str, bytes]) -> list[Place]:
        """`others` are the program's files that hold a shared name."""
        read = {path: found for path, text in others.items() if (found := _read(path, Version(path, "", "", text)))}
        changes = {file.change.path: file.change for file, _ in self._altered}
        hunks = {path: whole_hunks(change) for path, change in changes.items()}
        places: dict[tuple[str, int, int], Place] = {}
        for file, binding in self._altered:
            if hunk := _hunk_of(binding, file, hunks[file.change.path]):
                line = min(hunk.added.start, max(len(hunk.new.lines) - 1, 0)) + 1
                at = Place(file.change.path, (line,), indirect=True)
                for each in self._mutants(file, binding, hunk, read):
                    place = replace(at, undo=each, undo_decides=True) if each.way == Way.UNDO else None
                    places.setdefault((each.path, each.start, each.end), place or replace(at, others=(each,)))
        return list(places.values())

    def _altered_in(self, file: _File) -> Iterator[Binding]:
        for key, old in file.old.found.items():
            new, owner = file.new.found.get(key), key[0]
            if old.owner and not new and owner in file.old.classes - file.new.classes - self._moved:
                continue  # It went with its class, whose name is looked for.
            if not new and not (old.name == ANY and self._moved.intersection(old.origin)):
                yield old
            elif new and new.origin and not (_is_the_same(old.origin, new.origin) or old.name in self._moved):
                yield new
        for key, new in file.new.found.items():
            is_new = new.origin and key not in file.old.found and new.name not in self._moved
            if is_new and file.old.uses(new.name, of_any_object=False):  # It hides a built-in name.
                yield new

    def _mutants(self, file: _File, binding: Binding, hunk: Hunk, others: Mapping[str, Bindings]) -> Iterator[Mutant]:
        path, name, is_method = file.change.path, binding.name, bool(binding.owner)
        if name == ANY:
            yield from filter(None, [_throwing(path, file.new, [], "each function of the file")])
            return
        used = f"the code that uses {ticked(name, 60)}"
        is_still_here = name in file.new.defined or (name in self._moved and is_method)
        if not is_still_here and (uses := file.new.uses(name, of_any_object=is_method)):
            yield _throwing(path, file.new, uses, used) or undoing(hunk)
        if binding.inherits and name not in self._moved and _may_override(file, binding, others):
            yield from filter(None, [_restored_to_throw(hunk, file.old, binding)])
        elif _is_shared(file, binding) and not (is_method and is_still_here):
            holder = (file.old.owner_of(binding) or _module(path)).encode()
            for other, found in others.items():
                if other != path and holder in found.source.content and name not in found.defined:
                    yield from _in_another_file(other, found, binding, holder.decode(), f"{used} in {ticked(other)}")


def _in_another_file(path: str, found: Bindings, binding: Binding, holder: str, what: str) -> Iterator[Mutant]:
    imports = [each for each in found.found.values() if binding.name in each.origin[-2:]]
    if imports and not binding.owner and not any(holder in each.origin for each in imports):
        return  # It has that name from elsewhere.
    if not (any(holder in each.origin for each in found.found.values()) or found.uses(holder, of_any_object=True)):
        return  # That word is only in a comment, a string or a longer name.
    uses = found.uses(binding.name, of_any_object=True)
    if (uses or imports) and (mutant := _throwing(path, found, uses, what)):
        yield mutant


def _read(path: str, version: Version | None) -> Bindings | None:
    """Without the file's own tests."""
    grammar, ecosystem, content = grammar_of(path), of_source(path), version.content if version else b""
    if not grammar or content is None or len(content) > syntax.LARGEST_PARSED:
        return None
    code = ecosystem.halves(content)[0] if ecosystem else content
    return Bindings(syntax.Source(grammar, code if content.startswith(code) else content))


def _module(path: str) -> str:
    folder, name = posixpath.split(path)
    stem = name.partition(".")[0]
    return posixpath.basename(folder) if stem in _PACKAGE_FILES else stem


def _is_shared(file: _File, binding: Binding) -> bool:
    hands_on = posixpath.basename(file.change.path).partition(".")[0] in _PACKAGE_FILES
    return binding.name != ANY and (not binding.origin or (hands_on and not syntax.function_around(binding.node)))


def _is_the_same(old: tuple[str, ...], new: tuple[str, ...]) -> bool:
    """Compares the ends of two import paths, since one may be relative. A definition's path is empty."""
    shorter = min(len(old), len(new))
    return old == new or (shorter > 1 and old[-shorter:] == new[-shorter:])


def _hunk_of(binding: Binding, file: _File, hunks: Sequence[Hunk]) -> Hunk | None:
    is_new = binding in file.new.found.values()
    source = (file.new if is_new else file.old).source
    first, last = source.line_of(binding.node.start_byte), source.line_of(binding.node.end_byte - 1)
    spans = ((each, each.added if is_new else each.removed) for each in hunks)
    return next((each for each, lines in spans if lines.start <= last and first < lines.stop), next(iter(hunks), None))


def _may_override(file: _File, method: Binding, others: Mapping[str, Bindings]) -> bool:
    """A library's base class cannot be read, so any public method that its own file never calls may override."""
    if any(method.name in each.defined for each in (file.new, *others.values())):
        return True
    if file.old.source.grammar.marks_overrides:
        return bool(re.search(r"(?i)\boverride\b", file.old.source.text(method.node).partition("{")[0]))
    uses = file.old.uses(method.name, of_any_object=True)
    is_private = method.name.startswith(("_", "#")) and not method.name.endswith("__")
    is_private |= file.old.source.text(method.node).startswith("private ")
    return not is_private and all(method.node in syntax.around(each) for each in uses)


def _restored_to_throw(hunk: Hunk, old: Bindings, method: Binding) -> Mutant | None:
    """Restores a deleted override so that it throws. A test that then fails covers the deletion."""
    undo, (start, end) = undoing(hunk), hunk.old.span(hunk.removed)
    crash = _crash_in(Mutations(undo.path, old.source), old.source, method.node)
    if not (crash and start <= crash.start < end and hunk.new.content):
        return None
    text = applied(undo.text, [replace(crash, start=crash.start - start, end=crash.end - start)])
    return replace(undo, text=text, way=Way.CRASH, description=f"{ticked(method.name, 60)} was put back to throw")


def _throwing(path: str, found: Bindings, uses: Sequence[Node], what: str) -> Mutant | None:
    """One mutant for all the uses. Any function stands for a use outside functions, since the file then has loaded."""
    source, mutations = found.source, Mutations(path, found.source)
    crashes = [mutations.crash(_statement_around(each)) for each in uses]
    if not (crashes and all(crashes)):
        crashes = [_crash_in(mutations, source, each) for each in found.functions]
    if not (distinct := set(filter(None, crashes))):
        return None
    start, end = (pick(each.start for each in distinct) for pick in (min, max))
    broken = applied(source.content, distinct)
    text = broken[start : len(broken) - (len(source.content) - end)]
    return Mutant(path, start, end, text, Way.CRASH, f"{what} was made to throw")


def _statement_around(use: Node) -> Node:
    """One before which another may stand, unlike a case or a member of a class."""
    statements = (each for each in syntax.around(use) if syntax.is_statement(each) and each.parent)
    fitting = (each for each in statements if not _IS_A_PART.search(f"{each.type} {each.parent and each.parent.type}"))
    return next(fitting, use)


def _crash_in(mutations: Mutations, source: syntax.Source, function: Node) -> Mutant | None:
    nodes = (each for each, _ in source.walk(function.start_byte, function.end_byte))
    inside = (each for each in nodes if each.start_byte > function.start_byte and syntax.is_statement(each))
    statements = (each for each in inside if "constructor" not in each.type)  # `super(…)` must come first.
    return next(filter(None, map(mutations.crash, statements)), None)
