"""Makes a configuration from jobs: their installs become set-up, and their tests and linters become checks."""

import itertools
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pullwright.core.repository.config import FILE_NAME, Check, Configuration, RepoConfig
from pullwright.core.repository.files import Files
from pullwright.core.text.plain import listing, one_line
from pullwright.detection.manifests import configured, projects_of
from pullwright.detection.reach import Reach
from pullwright.detection.steps import (
    distinct_tests,
    first_environment,
    installs_a_linter,
    joined,
    scope,
    untaken_tests,
)
from pullwright.detection.versions import tools_for, tools_of_set_up
from pullwright.ecosystems import ECOSYSTEMS
from pullwright.ecosystems.invocations import without_variables
from pullwright.ecosystems.jobs import Job, Step
from pullwright.ecosystems.projects import Project, inside

MANIFESTS = "its manifests"
MOST_CHECKS = {"lint": 3, "types": 2}  # in one folder


class Composer:
    def __init__(self, files: Files) -> None:
        self._files, self._projects = files, projects_of(files)
        self.reach = Reach(files, self._projects)
        detected = configured(self._projects)
        self._checks = detected.checks
        config = RepoConfig(setup=detected.setup or "", checks=detected.checks, tools=tools_for(files, ()))
        lenient = _lenient(self._installs(self._projects))
        self.manifests = Configuration(source=MANIFESTS, config=config, lenient_setup=lenient)

    def configuration(
        self, jobs: Sequence[Job], linting: Sequence[Job] = (), *, left_out: Sequence[Step] = (), whole: bool = False
    ) -> Configuration:
        """`jobs` test a project each, and the first is the main one. Of `linting`, only the linters are taken.

        The manifests fill in the projects that neither the jobs nor the tests in `left_out` are about. With `whole`,
        the main job runs only a part of its suite, so they give its tests too.
        """
        prepared, linters = list(map(self._prepared, jobs)), list(map(self._prepared, linting))
        steps = [step for each in prepared for step in each]
        checks: dict[str, Check] = {}
        dropped = self._add_tests(checks, prepared, whole=whole)
        extra = [step for step in self._add_linters(checks, [*prepared, *linters]) if step not in steps]
        rest = self.reach.uncovered([*steps, *left_out])
        for name, check in (each for project in rest for each in self._own_checks(project).items()):
            if check not in checks.values():
                checks[_free_name(name, checks)] = check

        installs = [step for step in steps if step.kind == "install"]
        installs += self._installs(rest, installs)
        config = RepoConfig(
            setup=joined([*installs, *(replace(step, command=f"{step.command} || true") for step in extra)], ""),
            checks=checks,
            env={name: value for job in reversed(jobs) for name, value in job.env.items()},
            services={name: service for job in reversed(jobs) for name, service in job.services.items()},
            tools=tools_for(self._files, [tool for job in jobs for tool in job.tools]),
        )
        source = _source(jobs) + f", with tests from {MANIFESTS}" * whole
        lenient = _lenient([*installs, *extra])
        return Configuration(
            source=source,
            config=config,
            notes=_not_run(dropped),
            lenient_setup=lenient,
            left_to_ci=not_among(checks, dropped),
        )

    def set_up_by(self, job: Job, checked: Configuration) -> Configuration:
        """For a job that only sets up, with the checks of another configuration."""
        other = checked.config
        installs = [step for step in self._prepared(job) if step.kind == "install"]
        installed = {step.ecosystem for step in installs}
        installs += self._installs([each for each in self._projects if each.ecosystem not in installed])
        config = RepoConfig(
            setup=joined(installs, ""),
            checks=other.checks,
            env=other.env | job.env,
            services=job.services or other.services,
            tools=other.tools | tools_of_set_up(self._files, job.tools),
        )
        path = job.source.partition(", job ")[0]
        source = f"{path}, with checks from {checked.source}"
        return Configuration(source=source, config=config, left_to_ci=checked.left_to_ci)

    def _prepared(self, job: Job) -> list[Step]:
        steps = first_environment(job.steps)
        for ecosystem in ECOSYSTEMS:
            steps = ecosystem.prepare(steps, self._files)
        # With no install of its own, it relies on CI's image or on an action that we do not know.
        installed = {step.ecosystem for step in steps if step.kind == "install"}
        return [*self._installs([p for p in self.reach.covered(steps) if p.ecosystem not in installed]), *steps]

    def _installs(self, projects: Sequence[Project], done: Sequence[Step] = ()) -> list[Step]:
        """Their set-up from the manifests. A member has its workspace's, unless a step in `done` installs that."""
        places = {(step.ecosystem, step.cwd) for step in done}
        own = {(each.ecosystem, each.folder) for each in projects}
        members = [each for each in projects if not each.recipe.setup]
        return [
            Step("install", each.recipe.setup, each.ecosystem, each.folder)
            for each in self._projects
            if each.recipe.setup
            and (each.ecosystem, each.folder) not in places
            and (
                (each.ecosystem, each.folder) in own
                or any(each.ecosystem == member.ecosystem and inside(member.folder, each.folder) for member in members)
            )
        ]

    def _add_tests(self, checks: dict[str, Check], jobs: Sequence[Sequence[Step]], *, whole: bool) -> list[Step]:
        """Returns the tests that it leaves out."""
        dropped = []
        if whole:
            self._add_whole_suites(checks, jobs[0])
        for steps in jobs[1:] if whole else jobs:
            self._add(checks, steps, taken := distinct_tests(steps))
            dropped += untaken_tests(steps, taken)
        return dropped

    def _add_linters(self, checks: dict[str, Check], jobs: Sequence[Sequence[Step]]) -> list[Step]:
        """Returns the steps that install those which come from a job without tests."""
        installs = list[Step]()
        for steps in jobs:
            known = len(checks)
            self._add(checks, steps, [step for step in steps if step.kind in MOST_CHECKS])
            if len(checks) > known and all(step.kind != "test" for step in steps):
                installs += filter(installs_a_linter, steps)
        return installs

    def _add(self, checks: dict[str, Check], steps: Sequence[Step], chosen: Sequence[Step]) -> None:
        for step in chosen:
            check = self._check(steps[: steps.index(step)] if step.kind != "lint" else (), step)
            alike = [each for name, each in checks.items() if each.cwd == check.cwd and name.startswith(step.kind)]
            is_new = all(without_variables(each.run) != without_variables(check.run) for each in alike)
            if is_new and (step.kind == "test" or len(alike) < MOST_CHECKS[step.kind]):
                checks[_free_name(step.kind, checks)] = check.model_copy(update={"paths": self._paths(step)})

    def _add_whole_suites(self, checks: dict[str, Check], steps: Sequence[Step]) -> None:
        before = list(itertools.takewhile(lambda step: step.kind != "test", steps))
        for project in self.reach.covered(steps):
            for name, own in self._own_checks(project).items():
                if name.startswith("test"):
                    check = self._check(before, Step("test", own.run, cwd=project.folder))
                    checks[_free_name(name, checks)] = check.model_copy(update={"paths": own.paths})

    def _check(self, before: Sequence[Step], step: Step) -> Check:
        chain = [*(each for each in before if each.kind == "build"), step]
        # It starts in a folder that the repository has: a build's own folder does not exist yet.
        cwd = step.cwd
        while cwd and not self._files.under(cwd).paths:
            cwd = posixpath.dirname(cwd)
        return Check(run=joined(chain, cwd), cwd=cwd or ".")

    def _own_checks(self, project: Project) -> dict[str, Check]:
        """As the manifests have them."""
        folder, commands = project.folder or ".", project.recipe.checks.values()
        return {name: each for name, each in self._checks.items() if each.cwd == folder and each.run in commands}

    def _paths(self, step: Step) -> tuple[str, ...]:
        """Those of the one project that it checks. A linter at the root may read any file."""
        covered = [each for each in self.reach.of(step) if each.tested]
        if len(covered) != 1 or not (step.cwd or (step.kind == "test" and self.reach.languages(step))):
            return ()
        return next((each.paths for name, each in self._own_checks(covered[0]).items() if name.startswith("test")), ())


def not_among(checks: Mapping[str, Check], tests: Sequence[Step]) -> tuple[str, ...]:
    """The commands of the `tests` that no check runs."""
    running = {(check.cwd, scope(check.run.rpartition(" && ")[2])) for check in checks.values()}
    left = (step for step in tests if (step.cwd or ".", scope(step.command.rpartition(" && ")[2])) not in running)
    commands = (f"cd {step.cwd} && " * bool(step.cwd) + without_variables(step.command) for step in left)
    return tuple(dict.fromkeys(one_line(each, 200) for each in commands))


def _not_run(tests: Sequence[Step]) -> tuple[str, ...]:
    if not tests:
        return ()
    commands = listing([f"`{one_line(without_variables(step.command), 80)}`" for step in tests])
    return (f"Not every test command is run. Left out: {commands}. To choose, write [checks] in {FILE_NAME}.",)


def _lenient(installs: Sequence[Step]) -> str:
    return "\n".join(f"{{ {joined([step], '')}\n}} || true" for step in installs) if len(installs) > 1 else ""


def _free_name(name: str, taken: dict[str, Check]) -> str:
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)


def _source(jobs: Sequence[Job]) -> str:
    first, *others = dict.fromkeys(job.source for job in jobs)
    path = first.partition(", job ")[0]
    named = [first, *(each.removeprefix(f"{path}, ") for each in others[:3])]
    return " and ".join([*named, f"{len(others) - 3} more"] if len(others) > 3 else named)
