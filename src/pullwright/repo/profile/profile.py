"""What the base commit says about how to work in a repository. A change cannot alter it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pullwright.core.repository.config import Check, Configuration, Conventions, Planning, Service
from pullwright.core.repository.files import Files
from pullwright.core.text.plain import clip, printable
from pullwright.ecosystems import used_by
from pullwright.ecosystems.base import Ecosystem
from pullwright.repo.conventions.title_rules import TitleRules, title_rules
from pullwright.repo.environments.setup_inputs import PRE_COMMIT, builds_source, inputs
from pullwright.repo.mirrors.mirror import digest
from pullwright.sandboxes.base import Provided

LONGEST_INSTRUCTIONS = 32_000
LONGEST_TEMPLATE = 8000
_GUIDES = ("AGENTS.md", "CLAUDE.md")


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
    formatters: tuple[str, ...]  # detected, and so applied only to files that they leave alone on the base
    pre_commit: bool
    setup_inputs: tuple[str, ...]
    builds: bool  # whether set-up builds the source
    prepared_at: str  # the commit to run set-up on, if it has not been run
    prepared_key: str  # the same for all commits that can share what it made
    plan: Planning | None
    plan_issue: bool | None
    ecosystems: tuple[Ecosystem, ...]
    configuration: Configuration
    detected: bool  # whether the checks are our guess, and not the repository's own list
    notes: tuple[str, ...]  # whole sentences: how this differs from what the repository asks for
    missed_pins: tuple[str, ...] = ()  # the toolchains that it asks for and does not get
    trouble: str = ""  # whole sentences: what does not work on the base, as far as it has been tried
    branch: str = ""  # Another branch's code, which may be an agent's, must not make this one's environment.
    is_of_the_base: bool = True  # whether `prepared_at` is on the base branch

    @property
    def source(self) -> str:
        return self.configuration.source

    def needs_setup(self, changed: Sequence[str]) -> bool:
        """Whether set-up must run again for a change to these paths."""
        return self.builds or bool(inputs(self.setup, self.files, changed, self.setup_inputs))

    def on_branch(self, commit: str, files: Files, *, merged: bool = False) -> "Profile":
        """The same rules for someone else's branch. What set-up makes of their code is never shared with the base.

        A `merged` commit is in the base's history.
        """
        if (
            not self.builds
            and _key(self.setup, self.setup_inputs, self.env, files, self.pre_commit) == self.prepared_key
        ):
            return replace(self, commit=commit)
        key = digest(self.prepared_key, commit)
        return replace(self, commit=commit, prepared_at=commit, prepared_key=key, is_of_the_base=merged)

    @property
    def template(self) -> str:
        """The repository's template for pull requests."""
        names = (path for path in self.files.contents if "pull_request_template" in path.lower())
        found = min(names, key=lambda path: (not path.startswith(".github/"), "/" in path), default="")
        text = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", printable(self.files.text(found))).strip()
        if len(text) <= LONGEST_TEMPLATE:
            return text
        kept = text[:LONGEST_TEMPLATE]
        return f"{kept.rpartition(chr(10))[0] or kept}\n\nThe rest of the template does not fit here. See `{found}`."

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


def _key(setup: str | None, declared: Sequence[str], env: dict[str, str], files: Files, pre_commit: bool) -> str:
    read = [(path, files.blobs.get(path)) for path in inputs(setup, files, list(files.paths), declared)]
    return digest(setup, sorted(env.items()), pre_commit, read)


def make_profile(
    branch: str,
    commit: str,
    files: Files,
    conventions: Conventions,
    configuration: Configuration,
    toolchains: Provided,
    *,
    detected: bool,
) -> Profile:
    config = configuration.config
    setup, env = config.setup or None, _with_toolchains(config.env, toolchains.variables)
    pre_commit = files.has(PRE_COMMIT) and config.fix != () and "pre-commit" not in " ".join(config.fix or ())
    builds = builds_source(setup, files, config.setup_inputs)
    key = _key(setup, config.setup_inputs, env, files, pre_commit)
    return Profile(
        commit=commit,
        files=files,
        setup=setup,
        checks=config.checks or {},
        conventions=conventions,
        title_rules=title_rules(files, conventions),
        env=env,
        services=config.services,
        fix=config.fix or (),
        formatters=configuration.formatters if config.fix is None else (),
        pre_commit=pre_commit,
        setup_inputs=config.setup_inputs,
        builds=builds,
        plan=config.plan,
        plan_issue=config.plan_issue,
        prepared_at=commit,
        prepared_key=digest(key, commit) if builds else key,
        ecosystems=tuple(used_by(files.paths)),
        configuration=configuration,
        detected=detected,
        notes=(*toolchains.notes, *configuration.notes),
        missed_pins=toolchains.missed,
        branch=branch,
    )


def _with_toolchains(own: Mapping[str, str], provided: Mapping[str, str]) -> dict[str, str]:
    """The repository's variables win, and its `PATH` builds on the toolchains'."""
    merged = {**provided, **own}
    if "PATH" in own and "PATH" in provided:
        merged["PATH"] = own["PATH"].replace("${PATH}", "$PATH").replace("$PATH", provided["PATH"])
    return merged
