"""GitLab CI: the jobs that a merge request or a push starts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pullwright.core.repository.files import Files, Table, dig, table
from pullwright.detection.ci import matrix
from pullwright.detection.ci.documents import MOST_VALUES, Reference, listed, load, text_of
from pullwright.detection.ci.expressions import may_hold
from pullwright.detection.ci.jobs import MOST_JOBS, MOST_SERVICES, MOST_VARIABLES, CiJob, skipped
from pullwright.detection.ci.purposes import is_for_release
from pullwright.detection.ci.services import image_parts
from pullwright.detection.ci.variables import SANDBOX
from pullwright.detection.shell.conditions import matches
from pullwright.detection.shell.syntax import Unreadable
from pullwright.detection.shell.tracing import MOST_COMMANDS_IN_ALL, Budget
from pullwright.detection.shell.words import ROOT, UNKNOWN, late, substitute

MAIN_FILE = ".gitlab-ci.yml"
MOST_INCLUDES = 50
_DEEPEST = 11  # GitLab's own limit for `extends`
_INHERITED = ("image", "services", "before_script")
_NOT_JOBS = (*_INHERITED, "default", "include", "stages", "variables", "workflow", "cache", "after_script", "spec")
_FORGE = {
    "GITLAB_CI": "true",
    "CI_PROJECT_DIR": ROOT,
    "CI_COMMIT_TAG": "",
    **dict.fromkeys(("CI_NODE_INDEX", "CI_NODE_TOTAL", "CI_COMMIT_SHA", "CI_JOB_TOKEN", "CI_JOB_ID"), UNKNOWN),
}
_ORDINARY_REFS = ("branches", "merge_requests", "pushes", "main", "master")


@dataclass
class Pipeline:
    files: Files
    notes: list[str] = field(default_factory=list)
    _included: set[str] = field(default_factory=set)
    _extended: dict[str, Table] = field(default_factory=dict)
    _left: int = 10 * MOST_VALUES  # for merging, which copies
    _budget: Budget = field(default_factory=lambda: Budget(MOST_COMMANDS_IN_ALL))

    def jobs(self) -> list[CiJob]:
        if not self.files.has(MAIN_FILE):
            return []
        try:
            names = [name for name in self._whole if name not in _NOT_JOBS and not name.startswith(".")]
            names.sort(key=lambda name: "test" not in name)
            found = [job for name in names[:MOST_JOBS] for job in self._jobs(name)]
        except Unreadable as error:
            self.notes.append(skipped(MAIN_FILE, error))
            return []
        if not any(job.has("test") for job in found):
            self.notes.append(skipped(MAIN_FILE, "we find no command in it, or in its local includes, that runs tests"))
        return found

    def may_build(self, branch: str, base: str, default: str) -> bool:
        """Whether a push to the branch, or its merge request, may start any job. What we cannot read may."""
        known = {"CI_COMMIT_TAG": "", "CI_COMMIT_REF_NAME": branch, "CI_DEFAULT_BRANCH": default}
        events = [
            known | {"CI_PIPELINE_SOURCE": "push", "CI_COMMIT_BRANCH": branch},
            known
            | {"CI_PIPELINE_SOURCE": "merge_request_event", "CI_COMMIT_BRANCH": ""}
            | {"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": base},
        ]
        try:
            jobs = [self._definition(name) for name in self._whole if name not in _NOT_JOBS and name[:1] != "."]
            events = [each for each in events if self._may_start(table(self._whole, "workflow"), each)]
            # An included file may come from elsewhere, and bring jobs of its own.
            return any("include" in self._whole or any(self._may_start(job, each) for job in jobs) for each in events)
        except Unreadable:
            return True

    def _may_start(self, job: Table, variables: dict[str, str]) -> bool:
        only = job.get("only")
        refs = [text_of(each).partition("@")[0] for each in self._flat(dig(only, "refs") or only)]
        ours = ("", "branches", "pushes", "merge_requests", "external_pull_requests", variables["CI_COMMIT_REF_NAME"])
        if refs and not any(each in ours or each.startswith("/") for each in refs):
            return False
        return self._rules_allow(job, [variables])

    def _rules_allow(self, job: Table, events: list[dict[str, str]]) -> bool:
        rules = [table(each) for each in self._flat(job.get("rules"))]
        starting = [rule.get("if") for rule in rules if rule.get("when") not in ("manual", "never")]
        return not rules or any(may_hold(_as_expression(each), event) for each in starting for event in events)

    @cached_property
    def _whole(self) -> Table:
        return self._with_includes(MAIN_FILE)

    def _with_includes(self, path: str) -> Table:
        self._included.add(path)
        own, found = load(self.files, path), dict[str, Any]()
        for include in listed(own.get("include"))[:MOST_INCLUDES]:
            pattern = text_of(dig(include, "local") or include).removeprefix("./").lstrip("/")[:200]
            pattern = pattern.replace("**/", "*").replace("*", late("*"))
            for each in sorted(name for name in self.files.contents if matches(name, pattern)):
                if each in self._included or len(self._included) >= MOST_INCLUDES:
                    continue
                try:
                    found = self._merged(found, self._with_includes(each))
                except Unreadable as error:
                    self.notes.append(skipped(each, error))
        return self._merged(found, own)

    def _merged(self, base: Table, own: Table) -> Table:
        self._spend(len(base) + len(own))
        both = [key for key, value in own.items() if isinstance(value, dict) and isinstance(base.get(key), dict)]
        return base | own | {key: self._merged(base[key], own[key]) for key in both}

    def _spend(self, values: int) -> None:
        self._left -= values
        if self._left < 0:
            raise Unreadable("it is too large")

    def _definition(self, name: str, depth: int = 0) -> Table:
        """A job or a template, with all that it extends."""
        if depth > _DEEPEST:
            raise Unreadable("its jobs extend each other without end")
        if name not in self._extended:
            own, found = table(self._whole, name), dict[str, Any]()
            for parent in listed(own.get("extends"))[:_DEEPEST]:
                found = self._merged(found, self._definition(text_of(parent), depth + 1))
            self._extended[name] = self._merged(found, own)
        return self._extended[name]

    def _followed(self, value: Any) -> Any:
        if isinstance(value, Reference) and value:
            return dig(self._definition(text_of(value[0])), *map(text_of, value[1:]))
        return value

    def _flat(self, value: Any, depth: int = 0) -> Iterator[Any]:
        """The items of a list, with nested lists and references opened."""
        self._spend(1)
        if not isinstance(value, list):
            yield from listed(value)
        elif depth < _DEEPEST:
            for each in [self._followed(value)] if isinstance(value, Reference) else value:
                yield from self._flat(each, depth + 1)

    def _variables(self, holder: Any, known: dict[str, str]) -> dict[str, str]:
        written = list(table(self._followed(dig(holder, "variables"))).items())[:MOST_VARIABLES]
        texts = {name: text_of(dig(value, "value") or self._followed(value)) for name, value in written}
        found = dict[str, str]()
        for _ in range(2):  # One may use another that is written after it.
            for name, text in texts.items():
                earlier = {key: value for key, value in found.items() if key != name}
                found[name] = substitute(text, SANDBOX | _FORGE | known | earlier)
        return known | found

    def _jobs(self, name: str) -> list[CiJob]:
        defaults = self._whole | table(self._whole, "default")
        own = self._definition(name)
        inherits = dig(own, "inherit", "default")
        kept = [key for key in _INHERITED if inherits in (None, True) or key in listed(inherits)]
        job = {key: defaults.get(key) for key in kept} | own
        stage = text_of(job.get("stage"))
        if "script" not in job or job.get("environment") or any(map(is_for_release, (name, stage))):
            return []
        parallel = self._flat(dig(job, "parallel", "matrix"))
        axes = [{key: listed(value) for key, value in table(each).items()} for each in parallel][:10]
        entries = sorted((entry for each in axes for entry in matrix.entries(each)), key=matrix.oddness) or [{}]
        shared = self._shared if dig(job, "inherit", "variables") is not False else {}
        found, followed = [], matrix.for_each_folder(entries, self.files)
        is_split = matrix.divides_the_suite(entries, followed)
        for entry in followed:
            given = {key: text_of(value) for key, value in entry.items()}
            variables = self._variables(job, shared | given) | given
            if self._runs(job, variables):
                found.append(CiJob(self.files, MAIN_FILE, name, stage, matrix.oddness(entry), variables, is_split))
                self._fill(found[-1], job)
        return found

    @cached_property
    def _shared(self) -> dict[str, str]:
        return self._variables(self._whole, {})

    def _runs(self, job: Table, variables: dict[str, str]) -> bool:
        """Whether a merge request or a push may start it, with nobody's click."""
        refs = [text_of(each) for each in listed(dig(job, "only", "refs") or job.get("only")) if text_of(each)]
        if job.get("when") in ("manual", "never") or (refs and not any(ref.startswith(_ORDINARY_REFS) for ref in refs)):
            return False
        events = [_FORGE | variables | {"CI_PIPELINE_SOURCE": each} for each in ("merge_request_event", "push")]
        return self._rules_allow(job, events)

    def _fill(self, found: CiJob, job: Table) -> None:
        found.budget = Budget(whole=self._budget)
        found.oddness += 2 * (job.get("allow_failure") is True)
        found.oddness += matrix.oddness(" ".join(map(text_of, listed(job.get("tags")))))
        found.run_in(self._image(job.get("image"), found))
        for service in list(self._flat(job.get("services")))[:MOST_SERVICES]:
            image = self._image(service, found)
            path = re.sub(r":[^/]{0,200}$", "", image)
            aliases = text_of(dig(service, "alias")).replace(",", " ").split()
            found.serve(image_parts(image)[0], image, self._variables(service, found.variables), [])
            found.hosts |= {*aliases, path.replace("/", "-"), path.replace("/", "__")}
        # All its lines run in one shell.
        shell = found.shell({}, _FORGE)
        for line in self._flat([job.get("before_script"), job["script"]]):
            try:
                shell.run(text_of(line))
            except Unreadable:
                found.oddness += 1
        found.take(shell)

    def _image(self, written: Any, job: CiJob) -> str:
        written = self._followed(written)
        return substitute(text_of(dig(written, "name") or written), job.variables)


def _as_expression(rule: Any) -> str | None:
    """But for its `$` and its quotes, a rule reads as GitHub's `if` does. One with a pattern comes out as unknown."""
    return text_of(rule).replace("${", "").replace("}", "").replace("$", "").replace('"', "'") or None
