"""Skills: folders with a `SKILL.md`, from the base commit and from the operator."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pullwright.core.errors import UsageError
from pullwright.core.repository.files import Files, parse_yaml, parsed
from pullwright.core.text.documents import check_encoding, document
from pullwright.core.text.plain import one_line, printable
from pullwright.repo.mirrors.mirror import Mirror

MOST_SKILLS = 100
MOST_FILES = 200
LARGEST_FILE = 1 << 20
_IN_A_REPOSITORY = r"\.(?:agents|claude|github|pullwright)/skills/[^/]+/SKILL\.md"
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)(.*)", re.DOTALL)

Contents = Callable[[], Awaitable[Mapping[str, bytes]]]


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    text: str
    contents: Contents  # all its files, by their paths within it


async def find_skills(
    mirror: Mirror, commit: str, files: Files, folders: Sequence[Path]
) -> tuple[list[Skill], list[str]]:
    """The skills, and why each broken one is skipped. The repository's takes the place of the operator's."""
    found: list[tuple[str, bytes | None, Contents]] = []
    for path in files.matching(_IN_A_REPOSITORY)[: MOST_SKILLS + 1]:
        data = await mirror.read(files.blobs[path], LARGEST_FILE)
        found.append((path, data, partial(_committed, mirror, commit, files, path.rpartition("/")[0])))
    for file in [file for folder in folders for file in sorted(folder.glob("*/SKILL.md"))]:
        on_disk = partial(asyncio.to_thread, _on_disk, file.parent)
        found.append((f"the operator's {file.parent.name}/SKILL.md", _read(file), on_disk))

    skills: dict[str, Skill] = {}
    broken = []
    for where, data, contents in found:
        try:
            skill = _parse(where, data, contents)
            skills.setdefault(skill.name, skill)
            check_encoding(data or b"", f"The skill {one_line(where)}")
        except ValueError as error:
            broken.append(f"The skill {one_line(where)} is skipped: {error}.")
        except UsageError as error:
            broken.append(str(error))
    if len(skills) > MOST_SKILLS:
        broken.append(f"Only the first {MOST_SKILLS} skills are offered.")
    return list(skills.values())[:MOST_SKILLS], broken


def _parse(where: str, data: bytes | None, contents: Contents) -> Skill:
    if data is None:
        raise ValueError(f"it cannot be read, or is over {LARGEST_FILE >> 20} MB")
    if not (parts := _FRONT_MATTER.fullmatch(printable(document(data, f"The skill {one_line(where)}")))):
        raise ValueError("it must start with `name` and `description` between two lines of `---`")
    if not (about := parsed(parts[1].replace("\u00a0", " "), parse_yaml)):
        raise ValueError("its front matter is not valid YAML; quote a value that holds `: `")
    name = about.get("name") or where.split("/")[-2].removeprefix("the operator's ")
    description = about.get("description")
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name, re.ASCII)):
        raise ValueError("its name must be up to 64 letters, digits and hyphens")
    if not (isinstance(description, str) and description.strip()):
        raise ValueError("it needs a `description` that says when to use it")
    return Skill(name, one_line(description, 400), parts[2].strip(), contents)


async def _committed(mirror: Mirror, commit: str, files: Files, folder: str) -> Mapping[str, bytes]:
    names = sorted(files.under(folder).paths)[:MOST_FILES]
    read = (await mirror.files(commit, [f"{folder}/{name}" for name in names])).under(folder).contents
    return {name: read[name] for name in names if name in read}


def _on_disk(folder: Path) -> Mapping[str, bytes]:
    """Hidden files stay behind, since a checkout's `.git` or a `.env` may hold a credential. So do links."""
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink())
    shown = [path for path in paths if not any(part.startswith(".") for part in path.relative_to(folder).parts)]
    return {str(path.relative_to(folder)): data for path in shown[:MOST_FILES] if (data := _read(path)) is not None}


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.stat().st_size <= LARGEST_FILE else None
    except OSError:
        return None
