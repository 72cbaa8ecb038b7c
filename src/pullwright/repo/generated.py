"""Tells the files that nobody wrote by hand, or that cannot be read as text."""

import re
from collections.abc import Sequence

from pullwright.core.change import SUBMODULE, ChangedFile
from pullwright.repo.patterns import matching

_GENERATED = re.compile(
    r"""(?:.*/)?(?:
        (?:node_modules|vendor|third_party|__generated__|__snapshots__)/.*
      | [^/]*\.(?:lock|lockb|min\.js|min\.css|js\.map|css\.map|snap|pb\.(?:go|cc|h)|generated\.\w+)
      | [^/]*_pb2(?:_grpc)?\.pyi? | package-lock\.json | npm-shrinkwrap\.json | pnpm-lock\.yaml | go\.sum
    )""",
    re.VERBOSE | re.DOTALL,
)
_HEADER = re.compile(rb"(?im)^\W{1,8}(?:@generated\b|.{0,80}\bgenerated\b.{0,200}\bdo not edit\b)")
_ATTRIBUTE = re.compile(r"(?m)^([^\s#]\S*)\s(?:.*\s)?linguist-(?:generated|vendored)(?:=true)?(?:\s|$)")


def looks_generated(path: str) -> bool:
    return bool(_GENERATED.fullmatch(path))


def marked_as_generated(gitattributes: str) -> list[str]:
    return [each if "/" in each else f"**/{each}" for each in _ATTRIBUTE.findall(gitattributes)]


def why_unreadable(file: ChangedFile, ignored: Sequence[str]) -> str:
    """Empty for a file to read. Adding the header to a file that exists does not hide it."""
    versions = [each for each in (file.old, file.new) if each and each.mode != SUBMODULE]
    if all(map(_GENERATED.fullmatch, file.paths)) or (versions and _HEADER.search((versions[0].content or b"")[:600])):
        return "generated"
    if len(matching(ignored, file.paths)) == len(file.paths):
        return "ignored by the repository"
    if any(each.content is None for each in versions):
        return "too large"
    return "binary" if any(b"\0" in (each.content or b"")[:8000] for each in versions) else ""
