"""What a repository's set-up depends on, as far as reading it can tell. That decides when it must run again."""

import posixpath
import re
from collections.abc import Sequence

from pullwright.core.files import Files
from pullwright.ecosystems import ECOSYSTEMS
from pullwright.ecosystems.patterns import builds_by_name
from pullwright.repo.patterns import matching

_VERSION_FILE = re.compile(r"(?s)(?:.*/)?(?:\.tool-versions|\.?mise\.toml)")
PRE_COMMIT = ".pre-commit-config.yaml"


def named_files(setup: str | None, files: Files) -> list[str]:
    """The repository's files that the command names, such as a script."""
    words = {posixpath.normpath(word) for word in re.findall(r"[\w./-]+", setup or "")}
    return sorted(words & files.paths)


def builds_source(setup: str | None, files: Files) -> bool:
    texts = [
        setup or "",
        *(
            files.text(path)
            for path in named_files(setup, files)
            if path.endswith((".sh", ".bash")) or "." not in posixpath.basename(path)
        ),
    ]
    commands = re.sub(r"(?m)(?:^|\s)#.*", "", "\n".join(texts))
    return builds_by_name(commands) or any(each.builds_source(commands, files) for each in ECOSYSTEMS)


def inputs(setup: str | None, files: Files, paths: Sequence[str], declared: Sequence[str] = ()) -> list[str]:
    """Those of `paths` whose change calls for running set-up again."""
    submodules = re.findall(r"(?m)^[ \t]*path[ \t]*=[ \t]*+(.*\S)", files.text(".gitmodules"))
    named = {PRE_COMMIT, ".gitmodules", *submodules, *named_files(setup, files)}
    named.update(
        matching([*re.findall(r"(?<![\w.-])[\w.-]++/[\w./-]{0,300}+\*[\w./*-]*", setup or ""), *declared], paths)
    )
    named.update(path for path in paths if path.endswith(".patch") and "patches/" in path)  # for dependencies
    named.update(filter(_VERSION_FILE.fullmatch, paths))
    named.update(path for each in ECOSYSTEMS for path in each.setup_inputs(files, paths))
    return sorted(named.intersection(paths))
