"""What the base commit says about how to work in a repository. A change cannot alter it."""

import re
from collections import Counter
from dataclasses import dataclass

from pullwright.core.errors import UsageError
from pullwright.core.repo_config import FILE_NAME, Check, Conventions, RepoConfig, parse_repo_config
from pullwright.core.text import clip, one_line, printable
from pullwright.repo.detect import detect
from pullwright.repo.files import Files
from pullwright.repo.title_rules import TitleRules, title_rules

LONGEST_INSTRUCTIONS = 32_000
_MOST_ENTRIES = 80
_MANIFESTS = r"pyproject\.toml|setup\.(py|cfg)|.*requirements.*\.txt|Pipfile|package\.json|go\.mod|Cargo\.toml"


@dataclass(frozen=True)
class Profile:
    commit: str
    files: Files
    setup: str | None
    checks: dict[str, Check]
    conventions: Conventions
    title_rules: TitleRules | None

    @property
    def instructions(self) -> tuple[str, str] | None:
        """The name and text of the repository's guide for agents."""
        name = next((name for name in ("AGENTS.md", "CLAUDE.md") if self.files.text(name).strip()), None)
        return (name, clip(printable(self.files.text(name)).strip(), LONGEST_INSTRUCTIONS)) if name else None

    @property
    def shape(self) -> list[str]:
        """The files, with folders collapsed to the greatest depth that stays short."""
        best: Counter[str] = Counter()
        for depth in range(1, 5):
            parts = (path.split("/", depth) for path in self.files.paths)
            entries = Counter("/".join(each[:depth]) + ("/" if len(each) > depth else "") for each in parts)
            if best and len(entries) > _MOST_ENTRIES:
                break
            best = entries
        lines = [one_line(f"{name} ({n} files)" if name.endswith("/") else name) for name, n in sorted(best.items())]
        return (
            lines if len(lines) <= _MOST_ENTRIES else [*lines[:_MOST_ENTRIES], f"… {len(lines) - _MOST_ENTRIES} more"]
        )


def read_profile(commit: str, files: Files, operator: Conventions, stand_in: str | None = None) -> Profile:
    config = RepoConfig()
    if stand_in is not None:
        config = parse_repo_config(stand_in.encode(), "--config")
    elif FILE_NAME in files.contents:
        config = parse_repo_config(files.contents[FILE_NAME], FILE_NAME)
    for name, check in (config.checks or {}).items():
        if check.cwd != "." and not (check.paths or config.setup or files.matching(rf"{re.escape(check.cwd)}/.*")):
            raise UsageError(f"{FILE_NAME}: checks.{name}.cwd: the base has no folder '{check.cwd}'. Correct its name.")
    conventions = operator.model_copy(update=config.conventions.model_dump(exclude_unset=True))
    detected = detect(files)
    setup = config.setup if config.setup is not None else detected.setup
    if config.setup is None and config.checks is not None and not files.matching(_MANIFESTS):
        setup = None  # There is nothing to install, and the guess would only replace the tools that the checks name.
    return Profile(
        commit=commit,
        files=files,
        setup=setup or None,
        checks=detected.checks if config.checks is None else config.checks,
        conventions=conventions,
        title_rules=title_rules(files, conventions),
    )
