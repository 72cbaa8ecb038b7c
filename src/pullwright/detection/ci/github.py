"""GitHub Actions: the jobs that a pull request or a push starts."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pullwright.core.repository.files import Files, Table, dig, table
from pullwright.detection.ci import matrix
from pullwright.detection.ci.documents import listed, load, text_of
from pullwright.detection.ci.expressions import Partial, interpolate, may_hold, resolved
from pullwright.detection.ci.github_steps import Runner, inputs_of, variables_of
from pullwright.detection.ci.jobs import MOST_JOBS, MOST_SERVICES, CiJob, shown, skipped
from pullwright.detection.ci.purposes import is_for_release
from pullwright.detection.shell.syntax import Unreadable
from pullwright.detection.shell.tracing import MOST_COMMANDS_IN_ALL, Budget
from pullwright.detection.shell.words import ROOT, UNKNOWN, late

MOST_WORKFLOWS = 60
WORKFLOWS = r"\.github/workflows/[^/]+\.ya?ml"
_COPILOT = "copilot-setup-steps"
_DEEPEST_CALL = 3
_MAIN_NAME = re.compile(r"(?i)ci|(?:run|unit)?[_-]?tests?(?:[_-]suite)?")
_FOR_TESTS = re.compile(r"(?i)(?<![a-z])(?:tests?|ci)(?![a-z])")


@dataclass
class Workflows:
    files: Files
    notes: list[str] = field(default_factory=list)
    _left: int = MOST_JOBS
    _budget: Budget = field(default_factory=lambda: Budget(MOST_COMMANDS_IN_ALL))
    _documents: dict[str, Table] = field(default_factory=dict)

    def jobs(self) -> list[CiJob]:
        paths = [path for path in self.files.matching(WORKFLOWS) if _stem(path) != _COPILOT]
        paths.sort(key=lambda path: not _FOR_TESTS.search(_stem(path)))
        return [job for path in paths[:MOST_WORKFLOWS] for job in self._read(path)]

    def copilot(self) -> list[CiJob]:
        """The set-up that the repository wrote for GitHub's own agent."""
        apart = Workflows(self.files, self.notes)  # The others may have used up the limits.
        return [job for path in self.files.matching(WORKFLOWS) if _stem(path) == _COPILOT for job in apart._read(path)]

    def _read(self, path: str) -> list[CiJob]:
        try:
            if self._left <= 0:
                return []
            workflow = self._load(path)
            event = "workflow_dispatch" if _stem(path) == _COPILOT else _event(workflow)
            is_release = any(map(is_for_release, (_stem(path), text_of(workflow.get("name")))))
            if not event or (is_release and event != "pull_request"):
                return []
            jobs = list(self._jobs(path, workflow, _contexts(event), 0))
            if _stem(path) != _COPILOT and not is_release:
                _check_understood(path, workflow, jobs)
        except Unreadable as error:
            self.notes += [skipped(path, error)] * (not is_for_release(_stem(path)))
            return []
        for job in jobs:
            job.oddness += (event != "pull_request") + _has_only_side_paths(workflow)
        return jobs

    def _load(self, path: str) -> Table:
        if path not in self._documents:
            self._documents[path] = load(self.files, path)
        workflow = self._documents[path]
        if workflow and not table(workflow, "jobs"):
            raise Unreadable("it has no jobs")
        return workflow

    def _jobs(self, path: str, workflow: Table, contexts: Table, depth: int) -> Iterator[CiJob]:
        contexts = contexts | {"env": variables_of(workflow, contexts)}
        for name, job in list(table(workflow, "jobs").items())[:MOST_JOBS]:
            is_release = any(map(is_for_release, (name, text_of(dig(job, "name")).partition("$")[0])))
            if self._left <= 0 or is_release or not may_hold(dig(job, "if"), contexts):
                continue
            if dig(job, "environment") and not _FOR_TESTS.search(name):
                continue
            entries = _entries(table(job), contexts)
            followed = matrix.for_each_folder(entries, self.files)
            for entry in followed:
                self._left -= 1
                inner = contexts | {"matrix": entry}
                if called := text_of(dig(job, "uses")):
                    found = self._called(called, table(job), inner, depth)
                else:
                    found = self._job(path, name, workflow, table(job), inner, entries)
                for each in found:
                    each.title += f" {_stem(path)} {text_of(workflow.get('name'))} {name if called else ''}"
                    each.oddness += matrix.oddness(entry)
                    each.is_split |= matrix.divides_the_suite(entries, followed)
                    yield each

    def _called(self, target: str, job: Table, contexts: Table, depth: int) -> list[CiJob]:
        path = target.removeprefix("./")
        if not self.files.has(path) or depth >= _DEEPEST_CALL or is_for_release(_stem(path)):
            return []
        workflow = self._load(path)
        inputs = inputs_of(table(workflow, "on", "workflow_call"), job, contexts)
        return list(self._jobs(path, workflow, contexts | {"inputs": inputs, "matrix": {}}, depth + 1))

    def _job(
        self, path: str, name: str, workflow: Table, job: Table, contexts: Table, entries: list[Table]
    ) -> list[CiJob]:
        machine = " ".join(interpolate(each, contexts) for each in listed(job.get("runs-on")))
        if matrix.OTHER_SYSTEM.search(machine):
            return []
        title = text_of(job.get("name")).partition("$")[0]
        found = CiJob(self.files, path, name, title, budget=Budget(whole=self._budget))
        found.oddness += matrix.oddness(machine) + 2 * (resolved(job.get("continue-on-error"), contexts) is True)
        found.run_in(interpolate(dig(job, "container", "image") or job.get("container"), contexts))
        contexts = contexts | {"env": contexts["env"] | variables_of(job, contexts)}
        contexts["job"] = Partial(services=Partial(_services(found, job, contexts)))
        found.variables = contexts["env"] | variables_of(job.get("container"), contexts) | variables_of(job, contexts)
        defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
        alike = [each for each in entries if matrix.oddness(each) == matrix.oddness(entries[0])]
        try:
            Runner(found, defaults, alike).run(job.get("steps"), contexts)
        except Unreadable as error:
            self.notes += [skipped(f"{path}, job {name},", error)] * bool(_FOR_TESTS.search(name))
            return []
        return [found]


def _stem(path: str) -> str:
    return posixpath.basename(path).rpartition(".")[0]


def events_of(workflow: Table) -> Table:
    return table(workflow, "on") or dict.fromkeys(map(text_of, listed(workflow.get("on"))))


def _event(workflow: Table) -> str | None:
    events = events_of(workflow)
    types = listed(dig(events, "pull_request", "types"))
    if "pull_request" in events and (not types or "synchronize" in types or "opened" in types):
        return "pull_request"
    push = table(events, "push")
    if "push" in events and ("tags" not in push or "branches" in push or "branches-ignore" in push):
        return "push"
    return "merge_group" if "merge_group" in events else None


def _has_only_side_paths(workflow: Table) -> bool:
    """Whether it runs only when CI's own files or the docs change."""
    paths = [text_of(each) for each in listed(dig(workflow, "on", "pull_request", "paths"))]
    return bool(paths) and all(each.startswith((".github", "doc")) for each in paths)


def _contexts(event: str) -> Table:
    github = Partial(event_name=event, workspace=ROOT, ref_type="branch")
    if event == "pull_request":
        github["ref"] = "refs/pull/1/merge"
    runner = Partial(os="Linux", arch="X64", temp=late('"$TMPDIR"'), workspace=f"{ROOT}/..", debug=None)
    return {"github": github, "runner": runner, "env": {}, "inputs": {}, "matrix": {}}


def _entries(job: Table, contexts: Table) -> list[Table]:
    written = resolved(dig(job, "strategy", "matrix"), contexts)
    axes = {key: resolved(value, contexts) for key, value in table(written).items()}
    entries = [{key: resolved(each[key], contexts) for key in each} for each in matrix.entries(axes)]
    is_computed = written == UNKNOWN or axes.get("include") == UNKNOWN
    return [Partial(each) for each in entries] if is_computed else entries


def _services(found: CiJob, job: Table, contexts: Table) -> dict[str, Any]:
    """Starts them, and gives what `job.services` says of them."""
    known = {}
    for name, service in list(table(job, "services").items())[:MOST_SERVICES]:
        if image := interpolate(dig(service, "image") or service, contexts):
            ports = [interpolate(each, contexts) for each in listed(dig(service, "ports"))]
            known[name] = Partial(ports=Partial(found.serve(name, image, variables_of(service, contexts), ports)))
    return known


def _check_understood(path: str, workflow: Table, jobs: list[CiJob]) -> None:
    """Raises `Unreadable`, which becomes a note, if a workflow that is named for tests yields no check."""
    if any(job.has("test", "lint", "types") for job in jobs) or not _MAIN_NAME.fullmatch(_stem(path)):
        return
    called = (text_of(dig(job, "uses")) for job in table(workflow, "jobs").values())
    if remote := next((each for each in called if each and not each.startswith("./")), None):
        raise Unreadable(f"it calls a workflow of another repository, {shown(remote.partition('@')[0])}")
    raise Unreadable("we find no command in it that runs tests on Linux")
