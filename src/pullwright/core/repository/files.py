"""The files of one commit, as far as detection needs them. A broken file reads as an empty one."""

import bisect
import configparser
import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import yaml

from pullwright.core.errors import UsageError
from pullwright.core.text.documents import document, parse_toml, prose_document, too_large
from pullwright.core.text.plain import decode, printable

Table = dict[str, Any]


@dataclass(frozen=True)
class Files:
    paths: frozenset[str] = frozenset()
    contents: Mapping[str, bytes] = field(default_factory=dict)
    blobs: Mapping[str, str] = field(default_factory=dict)  # every file's hash

    def has(self, *paths: str) -> bool:
        """Whether any of them exists."""
        return not self.paths.isdisjoint(paths)

    def first(self, paths: Iterable[str]) -> str:
        """The first of them that exists, or ""."""
        return next(filter(self.has, paths), "")

    def matching(self, pattern: str) -> list[str]:
        """The paths that a regular expression matches whole, in order."""
        return sorted(filter(re.compile(pattern).fullmatch, self.paths))

    def under(self, folder: str) -> "Files":
        """A folder as if it were the root, which is ""."""
        if not folder:
            return self
        start, end = (bisect.bisect_left(self._sorted, folder + mark) for mark in "/0")  # "0" follows "/"
        inside = {path[len(folder) + 1 :]: path for path in self._sorted[start:end]}
        contents = {name: self.contents[path] for name, path in inside.items() if path in self.contents}
        return Files(frozenset(inside), contents)

    def without(self, folders: Collection[str]) -> "Files":
        gone = {f"{folder}/{path}" for folder in folders for path in self.under(folder).paths}
        return Files(self.paths - gone, {path: data for path, data in self.contents.items() if path not in gone})

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.paths)

    def text(self, path: str) -> str:
        return decode(self.contents.get(path, b""))

    def prose(self, path: str) -> str:
        """Empty if it is no text at all. `fault` says why."""
        try:
            return printable(document(self.contents.get(path, b""), path)).strip()
        except UsageError:
            return ""

    def fault(self, path: str) -> str | None:
        """Why a file that was asked for does not read as it was meant."""
        try:
            prose_document(self.whole(path), path)
        except UsageError as error:
            return str(error)
        return None

    def whole(self, path: str) -> bytes:
        """For a file that was asked for, and must not count as empty when it could not be read."""
        if path in self.paths and path not in self.contents:
            raise UsageError(f"{too_large(path)} If it is a link, point it at a file in the repository.")
        return self.contents.get(path, b"")

    def toml(self, path: str) -> Table:
        return parsed(self.text(path), parse_toml)

    def json(self, path: str) -> Table:
        return parsed(self.text(path), json.loads)

    def yaml(self, path: str) -> Table:
        return parsed(self.text(path), parse_yaml)

    def ini(self, path: str) -> Table:
        return parsed(self.text(path), parse_ini)


def parsed(text: str, parse: Callable[[str], object]) -> Table:
    try:
        return table(parse(text))
    except Exception:  # Besides their own errors, parsers raise RecursionError, KeyError and more on bad input.
        return {}


def dig(value: object, *keys: str) -> Any:
    """What lies under these keys, or None where the shape is another."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def table(value: object, *keys: str) -> Table:
    found = dig(value, *keys)
    return {key: item for key, item in found.items() if isinstance(key, str)} if isinstance(found, dict) else {}


def items(value: object, *keys: str) -> list[Any]:
    found = dig(value, *keys)
    return found if isinstance(found, list) else []


def strings(value: object, *keys: str) -> list[str]:
    """The strings of a list, or the lines of a string: configuration formats accept either."""
    found = dig(value, *keys)
    lines = found.splitlines() if isinstance(found, str) else items(found)
    return [line.strip() for line in lines if isinstance(line, str) and line.strip()]


class _Loader(yaml.SafeLoader):
    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        # Merge keys copy, so a few nested ones would fill the memory.
        if len(node.value) > 1000:
            raise yaml.YAMLError("the mapping is too large")


def parse_yaml(text: str) -> object:
    return yaml.load(text, _Loader)


def parse_ini(text: str) -> Table:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    # The parser takes quadratic time over a run of blanks.
    parser.read_string(re.sub(r"[^\S\n]{100,}", " ", text))
    return {name: dict(parser[name]) for name in parser.sections()}
