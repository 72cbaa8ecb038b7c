"""Reads a base commit's `.pullwright.toml`, and fills in what it leaves out in each way that detection offers."""

import asyncio
import re
from dataclasses import dataclass

from pullwright.core.errors import UsageError
from pullwright.core.repository.config import FILE_NAME, Configuration, Conventions, RepoConfig
from pullwright.core.repository.files import Files
from pullwright.detection.candidates import candidates
from pullwright.detection.composing import MANIFESTS
from pullwright.detection.versions import tools_for
from pullwright.ecosystems import is_dependency_file, used_by
from pullwright.repo.environments.setup_inputs import DEEPEST_CALL, named_files
from pullwright.repo.mirrors.mirror import Mirror
from pullwright.repo.profile.patterns import matching
from pullwright.repo.profile.profile import Profile, make_profile
from pullwright.repo.profile.written import parse_repo_config
from pullwright.sandboxes.base import Provided


@dataclass(frozen=True)
class Rules:
    branch: str
    commit: str
    files: Files
    conventions: Conventions  # the operator's, with the repository's on top
    written: RepoConfig
    candidates: tuple[Configuration, ...]  # never empty, and the most trusted first

    @property
    def detects_checks(self) -> bool:
        return self.written.checks is None

    def completed(self, found: Configuration) -> Configuration:
        return _completed(self.written, found, self.files)

    async def profile(
        self, mirror: Mirror, configuration: Configuration | None = None, toolchains: Provided | None = None
    ) -> Profile:
        """By default for the first candidate, which is enough for what does not run anything."""
        configuration, files = configuration or self.candidates[0], self.files
        asked: set[str] = set()
        for _ in range(DEEPEST_CALL):  # A script that has been read may name another.
            named = await asyncio.to_thread(named_files, configuration.config.setup, files)
            if not (unread := set(named) - asked - files.contents.keys()):
                break
            asked |= unread
            files = await mirror.files(self.commit, sorted(asked))
        return await asyncio.to_thread(
            make_profile,
            self.branch,
            self.commit,
            files,
            self.conventions,
            configuration,
            toolchains or Provided(),
            detected=self.detects_checks,
        )


async def load_rules(
    mirror: Mirror, branch: str, commit: str, operator: Conventions, stand_in: str | None = None
) -> Rules:
    return await asyncio.to_thread(read_rules, branch, commit, await mirror.files(commit), operator, stand_in)


async def load_profile(
    mirror: Mirror, branch: str, commit: str, operator: Conventions, stand_in: str | None = None
) -> Profile:
    """Untried: for conventions, templates and guides. What runs anything needs `choosing.py` of the gates."""
    return await (await load_rules(mirror, branch, commit, operator, stand_in)).profile(mirror)


def read_rules(branch: str, commit: str, files: Files, operator: Conventions, stand_in: str | None = None) -> Rules:
    name, written = FILE_NAME if stand_in is None else "--config", RepoConfig()
    if stand_in is not None:
        written = parse_repo_config(stand_in.encode(), name)
    elif files.has(FILE_NAME) or FILE_NAME in files.contents:
        written = parse_repo_config(files.whole(FILE_NAME), FILE_NAME)
    _check_paths(written, files)
    if written.checks is not None and (written.setup is not None or not any(map(is_dependency_file, files.paths))):
        # With nothing to install, a guessed set-up would only replace the tools that the checks name.
        found = [Configuration(source="", config=RepoConfig(setup="", tools=tools_for(files, ())))]
    else:
        found = _detected(files, written, name)
    completed = [_completed(written, each, files) for each in found]
    distinct = [
        each for at, each in enumerate(completed) if all(each.config != other.config for other in completed[:at])
    ]
    conventions = operator.model_copy(update=written.conventions.model_dump(exclude_unset=True))
    return Rules(branch, commit, files, conventions, written, tuple(distinct))


def _detected(files: Files, written: RepoConfig, name: str) -> list[Configuration]:
    detected = candidates(files)
    found = [each.model_copy(update={"notes": (*detected.notes, *each.notes)}) for each in detected.configurations]
    if written.checks is None and written.setup is None:
        return found
    # A file with only set-up or only checks most likely assumes the manifests' defaults for the rest.
    found.sort(key=lambda each: each.source != MANIFESTS)
    given, rest = ("set-up", "checks") if written.checks is None else ("checks", "set-up")
    return [each.model_copy(update={"source": f"{name} ({given}) and {each.source} ({rest})"}) for each in found]


def _completed(written: RepoConfig, found: Configuration, files: Files) -> Configuration:
    config = found.config
    formatters = tuple(command for each in used_by(files.paths) for command in each.formatters(files))
    update = {
        "setup": config.setup if written.setup is None else written.setup,
        "setup_inputs": (*config.setup_inputs, *written.setup_inputs),
        "checks": config.checks if written.checks is None else written.checks,
        "env": config.env | written.env,
        "services": written.services or config.services,
        "tools": config.tools | written.tools,
    }
    lenient = found.lenient_setup if written.setup is None else ""
    left = found.left_to_ci if written.checks is None else ()
    rest = {"formatters": formatters, "lenient_setup": lenient, "left_to_ci": left}
    return found.model_copy(update={"config": written.model_copy(update=update), **rest})


def _check_paths(config: RepoConfig, files: Files) -> None:
    for name, check in (config.checks or {}).items():
        matching(check.paths, ())  # Patterns that cannot be used stop the run before it spends anything.
        may_be_absent = check.cwd == "." or check.paths or check.ci_only or config.setup
        if not (may_be_absent or files.matching(rf"{re.escape(check.cwd)}/.*")):
            raise UsageError(f"{FILE_NAME}: checks.{name}.cwd: the base has no folder '{check.cwd}'. Correct its name.")
