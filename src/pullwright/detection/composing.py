"""Makes a configuration from jobs: their installs become set-up, and their tests and linters become checks."""

import itertools
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pullwright.core.files import Files
from pullwright.core.repo_config import Check, Configuration, RepoConfig
from pullwright.detection.ci.purposes import is_side
from pullwright.detection.manifests import configured, projects_of
from pullwright.detection.versions import tools_for
from pullwright.ecosystems import ECOSYSTEMS, in_any
from pullwright.ecosystems.jobs import Job, Step
from pullwright.ecosystems.projects import Project, inside, relative

MANIFESTS = "its manifests"
MOST_TESTS = 3  # for one project
MOST_LINTERS = 4
_REPORTING = re.compile(r"(?i)cov|report|junit|verbose|^-[vq]+$|colou?r|quiet|durations|^-race$|json|xml")


@dataclass(frozen=True)
class Composer:
    files: Files

    @cached_property
    def projects(self) -> list[Project]:
        return projects_of(self.files)

    @cached_property
    def plain(self) -> RepoConfig:
        """What the manifests alone imply."""
        found = configured(self.projects)
        return RepoConfig(setup=found.setup or "", checks=found.checks, tools=tools_for(self.files, ()))

    def configuration(
        self, jobs: Sequence[Job], linting: Sequence[Job] = (), notes: Sequence[str] = ()
    ) -> Configuration:
        """`jobs` test a project each, and the first is the main one. Of `linting`, only the linters are taken."""
        prepared = [self._prepared(job) for job in jobs]
        steps = [step for each in prepared for step in each]
        installs = [step for step in steps if step.kind == "install"]
        linters = [self._prepared(job) for job in linting]
        checks: dict[str, Check] = {}
        for each in prepared:
            self._add(checks, each, _distinct_tests(each))
        for each in [*prepared, *linters]:
            self._add(checks, each, [step for step in each if step.kind in ("lint", "types")])
        for project in self.uncovered(steps):
            installs += self._installs([project])
            self._add_own_checks(checks, project)
        extra = [step for each in linters for step in each if _installs_a_linter(step) and step not in installs]
        config = RepoConfig(
            setup=_joined([*installs, *(replace(step, command=f"{step.command} || true") for step in extra)], ""),
            checks=checks,
            env={name: value for job in reversed(jobs) for name, value in job.env.items()},
            services={name: service for job in reversed(jobs) for name, service in job.services.items()},
            tools=tools_for(self.files, [tool for job in jobs for tool in job.tools]),
        )
        return Configuration(source=_source(jobs), config=config, notes=tuple(dict.fromkeys(notes)))

    def set_up_by(self, job: Job, checked: Sequence[Configuration], notes: Sequence[str]) -> Configuration:
        """For a job that only sets up. The checks are those of the first of `checked`, else the manifests'."""
        other = checked[0].config if checked else self.plain
        installs = [step for step in self._prepared(job) if step.kind == "install"]
        installed = {step.ecosystem for step in installs}
        installs += self._installs([each for each in self.projects if each.ecosystem not in installed])
        config = RepoConfig(
            setup=_joined(installs, ""),
            checks=other.checks,
            env=other.env | job.env,
            services=job.services or other.services,
            tools=other.tools | tools_for(self.files, job.tools) if job.tools else other.tools,
        )
        source = f"{job.source.partition(', job ')[0]}, with checks from {checked[0].source if checked else MANIFESTS}"
        return Configuration(source=source, config=config, notes=tuple(notes))

    def uncovered(self, steps: Sequence[Step]) -> list[Project]:
        """The projects with tests that none of these steps runs."""
        tests = [step for step in steps if step.kind == "test"]
        return [each for each in self.projects if each.tested and not any(self.covers(step, each) for step in tests)]

    def covers(self, test: Step, project: Project) -> bool:
        if project.folder and re.search(rf"(?<![\w-]){re.escape(project.folder)}(?![\w-])", test.command):
            return True
        languages = self._languages(test)
        if languages and project.ecosystem not in languages and self._is_language(project.ecosystem):
            return False
        if inside(test.cwd, project.folder):  # It may run in a folder of the project's, but not in another project.
            return not any(
                each.tested and inside(test.cwd, each.folder) and len(each.folder) > len(project.folder)
                for each in self.projects
            )
        # A member of a workspace has no set-up of its own, and the workspace's tests are taken to reach it.
        return inside(project.folder, test.cwd) and not project.recipe.setup

    def _is_language(self, ecosystem: str) -> bool:
        """The last ecosystem's build tools run any language's tests."""
        return any(each.name == ecosystem for each in ECOSYSTEMS[:-1])

    def _languages(self, test: Step) -> set[str]:
        """Whose tests it runs. Empty if we cannot tell."""
        if self._is_language(test.ecosystem):
            return {test.ecosystem}
        here = self.files.under(test.cwd)
        lines = [line for each in ECOSYSTEMS for text in each.behind(test.command, here) for line in text.splitlines()]
        commands = [part.strip("@-+ \t") for line in lines[:50] for part in re.split("&&|;", line)[:10]]
        return {each.name for each in ECOSYSTEMS[:-1] if any(each.steps(command, here) for command in commands)}

    def _prepared(self, job: Job) -> list[Step]:
        steps = _first_environment(job.steps)
        tests = [step for step in steps if step.kind == "test"]
        installed = {step.ecosystem for step in steps if step.kind == "install"}
        wanting = [p for p in self.projects if p.ecosystem not in installed and any(self.covers(t, p) for t in tests)]
        for ecosystem in ECOSYSTEMS:
            steps = ecosystem.prepare(steps, self.files)
        # With no install of its own, it relies on CI's image or on an action that we do not know.
        installed = {step.ecosystem for step in steps if step.kind == "install"}
        return [*self._installs([each for each in wanting if each.ecosystem not in installed]), *steps]

    def _installs(self, projects: Sequence[Project]) -> list[Step]:
        """Their set-up from the manifests, with that of the workspaces that they are members of."""
        return [
            Step("install", each.recipe.setup, each.ecosystem, each.folder)
            for each in self.projects
            if each.recipe.setup
            and any(
                each == mine
                or (not mine.recipe.setup and each.ecosystem == mine.ecosystem and inside(mine.folder, each.folder))
                for mine in projects
            )
        ]

    def _add(self, checks: dict[str, Check], steps: Sequence[Step], chosen: Sequence[Step]) -> None:
        for step in chosen:
            before = steps[: steps.index(step)] if step.kind != "lint" else ()
            chain = [*(each for each in before if each.kind == "build"), step]
            cwd = self._common_folder(chain)
            check = Check(run=_joined(chain, cwd), cwd=cwd or ".", paths=self._paths(step))
            alike = [each for name, each in checks.items() if each.cwd == check.cwd and not name.startswith("test")]
            has_room = len(alike) < MOST_LINTERS and all(_bare(each.run) != _bare(check.run) for each in alike)
            if check not in checks.values() and (step.kind == "test" or has_room):
                checks[_free_name(step.kind, checks)] = check

    def _add_own_checks(self, checks: dict[str, Check], project: Project) -> None:
        for name, check in (self.plain.checks or {}).items():
            is_own = check.cwd == (project.folder or ".") and check.run in project.recipe.checks.values()
            if is_own and check not in checks.values():
                checks[_free_name(name, checks)] = check

    def _paths(self, step: Step) -> tuple[str, ...]:
        """Those of the one project that it checks."""
        covered = [each for each in self.projects if each.tested and self.covers(step, each)]
        if len(covered) != 1 or not (step.cwd or (step.kind == "test" and self._languages(step))):
            return ()
        own = (covered[0].folder or ".", covered[0].recipe.checks["test"])
        return next((each.paths for each in (self.plain.checks or {}).values() if (each.cwd, each.run) == own), ())

    def _common_folder(self, steps: Sequence[Step]) -> str:
        """One that the repository has: a build's own folder does not exist yet when the check starts."""
        folder = posixpath.commonpath([step.cwd for step in steps])
        while folder and not self.files.under(folder).paths:
            folder = posixpath.dirname(folder)
        return folder


def _first_environment(steps: Sequence[Step]) -> list[Step]:
    """A job may test, install other versions and test again. Set-up makes one environment, so we stop at the first."""
    places = [(step.ecosystem, step.cwd) for step in steps]
    tests = [at for at, step in enumerate(steps) if step.kind == "test"]
    first, last = {places[at]: at for at in reversed(tests)}, {places[at]: at for at in tests}
    changed, kept = set(), []
    for at, (step, place) in enumerate(zip(steps, places, strict=True)):
        if step.kind == "install" and first.get(place, at) < at < last[place]:
            is_repeat = any(_bare(each.command) == _bare(step.command) for each in kept)
            changed |= set() if is_repeat else {place}
        elif step.kind != "test" or place not in changed:
            kept.append(step)
    return kept


def _bare(command: str) -> str:
    """Without the variables in front of it."""
    return re.sub(r"""^(?:\w+=(?:'[^']*+'|"[^"]*+"|[^\s'"])*+ )++""", "", command)


def _distinct_tests(steps: Sequence[Step]) -> list[Step]:
    """A few for each folder, without those that differ only in how they report."""
    by_scope: dict[tuple[str, ...], Step] = {}
    for step in (each for each in steps if each.kind == "test"):
        words = [re.sub(r"(?i)[:_-](?:cov\w*|ci)$", "", word) for word in step.command.split()]
        by_scope.setdefault((step.cwd, *(word for word in words if not _REPORTING.search(word))), step)
    tests = list(by_scope.values())
    tests = [step for step in tests if not is_side(step.command)] or tests
    return [step for cwd in dict.fromkeys(each.cwd for each in tests) for step in _broadest(tests, cwd)]


def _broadest(tests: Sequence[Step], cwd: str) -> list[Step]:
    here = [step for step in tests if step.cwd == cwd]
    kept = sorted(here[1:], key=lambda step: not re.search(r"\b(?:all|unit)\b", step.command))[: MOST_TESTS - 1]
    return [step for step in here if step == here[0] or step in kept]


def _installs_a_linter(step: Step) -> bool:
    """One that syncs would take the tests' own packages away, unless it is told to leave them."""
    if step.kind == "install" and "--inexact" in step.command:
        return True
    names_one = re.search(rf"\b(?:{in_any('linters').pattern}|lint\w*|typ(?:es|ing))\b", step.command)
    return step.kind == "install" and bool(names_one) and not re.search(r"\bsync\b", step.command)


def _joined(steps: Sequence[Step], cwd: str) -> str:
    """One command that stops at the first failure."""
    distinct: dict[tuple[str, str], Step] = {}
    for step in steps:
        distinct.setdefault((step.cwd, _bare(step.command)), step)
    parts = [(step.cwd, step.command) for step in distinct.values()]

    def commands() -> Iterator[str]:
        for folder, command in parts:
            is_list = re.search(r";|\|\||\n", command) and (len(parts) > 1 or folder != cwd)
            command = f"{{ {command.strip().rstrip(';')}; }}" if is_list else command
            yield command if folder == cwd else f"(cd {shlex.quote(relative(folder, cwd))} && {command})"

    return " && ".join(commands())


def _free_name(name: str, taken: dict[str, Check]) -> str:
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)


def _source(jobs: Sequence[Job]) -> str:
    first, *others = dict.fromkeys(job.source for job in jobs)
    path = first.partition(", job ")[0]
    return " and ".join([first, *(each.removeprefix(f"{path}, ") for each in others[:3])]) + " and more" * (
        len(others) > 3
    )
