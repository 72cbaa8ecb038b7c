"""What the base commit says about how to work in a repository. A change cannot alter it."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pullwright.core.errors import UsageError
from pullwright.core.repo_config import FILE_NAME, Check, Conventions, Planning, RepoConfig, Service, parse_repo_config
from pullwright.core.text import clip, one_line, printable
from pullwright.repo.detect import detect
from pullwright.repo.files import Files
from pullwright.repo.mirror import Mirror, digest
from pullwright.repo.patterns import matching
from pullwright.repo.setup_inputs import PRE_COMMIT, builds_source, inputs, named_files
from pullwright.repo.title_rules import TitleRules, title_rules

LONGEST_INSTRUCTIONS = 32_000
LONGEST_TEMPLATE = 8000
_MOST_ENTRIES = 80
_GUIDES = ("AGENTS.md", "CLAUDE.md")
_MANIFESTS = r"pyproject\.toml|setup\.(py|cfg)|.*requirements.*\.txt|Pipfile|package\.json|go\.mod|Cargo\.toml"


@dataclass(frozen=True)
class Profile:
    commit: str  # what a change is compared with
    files: Files  # the base's
    setup: str | None
    checks: dict[str, Check]
    conventions: Conventions
    title_rules: TitleRules | None
    env: dict[str, str]
    services: dict[str, Service]
    fix: tuple[str, ...]
    pre_commit: bool
    setup_inputs: tuple[str, ...]
    builds: bool  # whether set-up builds the source
    prepared_at: str  # the commit to run set-up on, if it has not been run
    prepared_key: str  # the same for all commits that can share what it made
    plan: Planning | None
    plan_issue: bool | None
    branch: str = ""  # Another branch's code, which may be an agent's, must not make this one's environment.

    def on_branch(self, commit: str, files: Files) -> "Profile":
        """The same rules for someone else's branch. What set-up makes of their code is never shared with the base."""
        if (
            not self.builds
            and _key(self.setup, self.setup_inputs, self.env, files, self.pre_commit) == self.prepared_key
        ):
            return replace(self, commit=commit)
        return replace(self, commit=commit, prepared_at=commit, prepared_key=digest(self.prepared_key, commit))

    @property
    def template(self) -> str:
        """The repository's template for pull requests."""
        names = (path for path in self.files.contents if "pull_request_template" in path.lower())
        found = min(names, key=lambda path: (not path.startswith(".github/"), "/" in path), default="")
        return printable(self.files.text(found)).strip()[:LONGEST_TEMPLATE]

    @property
    def instructions(self) -> tuple[str, str] | None:
        """The name and text of the repository's guide for agents."""
        name = next(filter(self.files.prose, _GUIDES), None)
        return (name, clip(self.files.prose(name), LONGEST_INSTRUCTIONS)) if name else None

    @property
    def warnings(self) -> list[str]:
        """Why the agent does not get that guide as it was written."""
        for name in _GUIDES:
            if fault := self.files.fault(name):
                return [fault]
            if len(text := self.files.prose(name)) > LONGEST_INSTRUCTIONS:
                return [f"{name} is over {LONGEST_INSTRUCTIONS:,} characters, so its middle is left out. Shorten it."]
            if text:
                break
        return []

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


async def load_profile(
    mirror: Mirror, branch: str, commit: str, operator: Conventions, stand_in: str | None = None
) -> Profile:
    files = await mirror.files(commit)
    profile = await asyncio.to_thread(read_profile, commit, files, operator, stand_in)
    if scripts := [path for path in named_files(profile.setup, files) if path not in files.contents]:
        profile = await asyncio.to_thread(read_profile, commit, await mirror.files(commit, scripts), operator, stand_in)
    return replace(profile, branch=branch)


def _key(setup: str | None, declared: Sequence[str], env: dict[str, str], files: Files, pre_commit: bool) -> str:
    read = [(path, files.blobs.get(path)) for path in inputs(setup, files, list(files.paths), declared)]
    return digest(setup, sorted(env.items()), pre_commit, read)


def read_profile(commit: str, files: Files, operator: Conventions, stand_in: str | None = None) -> Profile:
    config = RepoConfig()
    if stand_in is not None:
        config = parse_repo_config(stand_in.encode(), "--config")
    elif files.has(FILE_NAME) or FILE_NAME in files.contents:
        config = parse_repo_config(files.whole(FILE_NAME), FILE_NAME)
    for name, check in (config.checks or {}).items():
        matching(check.paths, ())  # Patterns that cannot be used stop the run before it spends anything.
        if check.cwd != "." and not (
            check.paths or check.ci_only or config.setup or files.matching(rf"{re.escape(check.cwd)}/.*")
        ):
            raise UsageError(f"{FILE_NAME}: checks.{name}.cwd: the base has no folder '{check.cwd}'. Correct its name.")
    conventions = operator.model_copy(update=config.conventions.model_dump(exclude_unset=True))
    detected = detect(files)
    setup = config.setup if config.setup is not None else detected.setup
    if config.setup is None and config.checks is not None and not files.matching(_MANIFESTS):
        setup = None  # There is nothing to install, and the guess would only replace the tools that the checks name.
    pre_commit = files.has(PRE_COMMIT) and config.fix != () and "pre-commit" not in " ".join(config.fix or ())
    builds, key = builds_source(setup, files), _key(setup or None, config.setup_inputs, config.env, files, pre_commit)
    return Profile(
        commit=commit,
        files=files,
        setup=setup or None,
        checks=detected.checks if config.checks is None else config.checks,
        conventions=conventions,
        title_rules=title_rules(files, conventions),
        env=config.env,
        services=config.services,
        fix=config.fix or (),
        pre_commit=pre_commit,
        setup_inputs=config.setup_inputs,
        builds=builds,
        plan=config.plan,
        plan_issue=config.plan_issue,
        prepared_at=commit,
        prepared_key=digest(key, commit) if builds else key,
    )
