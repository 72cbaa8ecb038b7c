"""Tells the files that nobody wrote by hand, or that cannot be read as text."""

import mimetypes
import re
from collections.abc import Collection, Sequence

from pullwright.core.repository.change import SUBMODULE, ChangedFile, Version
from pullwright.core.verdicts.reviews import TOO_LARGE
from pullwright.ecosystems import in_any
from pullwright.repo.profile.patterns import matching

_OF_ANY_LANGUAGE = r"(?:.*/)?__(?:generated|snapshots)__/.*|.*\.(?:lock|min\.css|css\.map|snap|generated\.\w+)"
_GENERATED = re.compile(f"{_OF_ANY_LANGUAGE}|{in_any('generated').pattern}", re.DOTALL)
_VENDORED = re.compile(r"(?s)(?:(.*?)/)??(?:vendor|third_party)/.*")
_BINARY_TYPE = re.compile(r"(?:image|audio|video|font)/(?!svg)|application/(?:pdf|zip|x-tar|wasm|java-archive)")
_HEADER = re.compile(rb"(?im)^\W{1,8}(?:@generated\b|.{0,80}\bgenerated\b.{0,200}\bdo not edit\b)")
_ATTRIBUTE = re.compile(r"(?m)^([^\s#]\S*)\s(?:.*\s)?linguist-(?:generated|vendored)(?:=true)?(?:\s|$)")


def looks_generated(path: str) -> bool:
    return bool(_GENERATED.fullmatch(path) or _VENDORED.fullmatch(path))


def may_be_generated(file: ChangedFile) -> bool:
    """Its folder or its own header says so, which its author may have chosen."""
    return looks_generated(file.path) or _has_header(file.new)


def marked_as_generated(gitattributes: str) -> list[str]:
    return [each if "/" in each else f"**/{each}" for each in _ATTRIBUTE.findall(gitattributes)]


def why_unreadable(file: ChangedFile, ignored: Sequence[str], upgraded: Collection[str] = ()) -> str:
    """Empty for a file to read. A header counts only in the base's version.

    `upgraded` are the folders whose dependencies the change edits. Only there is vendored code a tool's work.
    """

    def is_generated(path: str) -> bool:
        vendored = _VENDORED.fullmatch(path)
        return bool(_GENERATED.fullmatch(path) or (vendored and (vendored[1] or "") in upgraded))

    versions = [each for each in (file.old, file.new) if each and each.mode != SUBMODULE]
    if all(map(is_generated, file.paths)) or _has_header(file.old):
        return "generated"
    if len(matching(ignored, file.paths)) == len(file.paths):
        return "ignored by the repository"
    if any(each.content is None for each in versions):
        return "binary" if _BINARY_TYPE.match(mimetypes.guess_type(file.path)[0] or "") else TOO_LARGE
    return "binary" if any(b"\0" in (each.content or b"")[:8000] for each in versions) else ""


def _has_header(version: Version | None) -> bool:
    return bool(version and _HEADER.search((version.content or b"")[:600]))
