"""The verdict on a commit."""

import asyncio
from collections.abc import Iterator, Sequence

from pullwright.core.change import Change
from pullwright.core.evidence import AWAITS_CI, UNTOUCHED, CheckResult, Problem, Verdict, Weakening
from pullwright.core.repo_config import FILE_NAME, Check, Kind, as_toml
from pullwright.core.secrets import Secrets
from pullwright.core.text import listing, one_line, printable
from pullwright.core.threads import NEEDS_PROOF, Candidate
from pullwright.gates.baseline import Baseline
from pullwright.gates.commands import runs_tests
from pullwright.gates.compare import is_environments_fault, judge, tests_passed
from pullwright.gates.contents import added_credentials, changed_code, content_problems
from pullwright.gates.disarmed import disarmed
from pullwright.gates.health import Health, mostly_failing, why_unusable
from pullwright.gates.proof import no_proof, skipped_new_tests, unrun_tests
from pullwright.gates.selection import new_tests
from pullwright.gates.sides import Sides
from pullwright.gates.trees import Runs, Trees
from pullwright.gates.weakened import Weakenings
from pullwright.repo.environments import Environments
from pullwright.repo.patterns import matching
from pullwright.repo.profile import Profile
from pullwright.repo.setup_inputs import inputs

_EXCUSED = "it does not work here, on the base either"
_NO_TEST_OF_ITS_OWN = Problem(
    text="the latest commit changes code and no test",
    advice="The tests on the branch passed without it. Add one that shows what it does.",
)


class Gates:
    def __init__(self, baseline: Baseline, environments: Environments, secrets: Secrets) -> None:
        self.baseline, self.profile = baseline, baseline.profile
        self._environments, self._mirror, self._secrets = environments, environments.mirror, secrets

    async def judge(self, commit: str, parent: str, kind: Kind, published: Sequence[Candidate]) -> Verdict:
        """The verdict is on the whole branch, so a fix that is on it already still needs its proof."""
        profile = self.profile
        needs_proof = any(each in NEEDS_PROOF for each in [kind, *(each.submission.kind for each in published)])
        change = await self._mirror.change(profile.commit, commit)
        sides = Sides(change, profile.checks, profile.files)
        latest = Sides(await self._mirror.change(parent, commit), profile.checks, profile.files) if published else sides
        code = changed_code(latest)
        verdict = Verdict(
            needs_proof=needs_proof,
            changes_code=bool(code),
            size=change.size,
            changed_tests=tuple(printable(file.path) for file in sides.tests),
            source=profile.source,
            environment=profile.notes,
            configuration=as_toml(profile.configuration.config) if profile.configuration.by_model else "",
        )
        if credentials := await added_credentials(change, self._mirror, self._secrets):
            checks = tuple(
                _not_run(name, check, "the change was refused first") for name, check in profile.checks.items()
            )
            return verdict.model_copy(update={"checks": checks, "problems": tuple(credentials), "publishable": False})

        applying = [
            name for name, check in profile.checks.items() if not check.paths or matching(check.paths, change.paths)
        ]
        names = [name for name in applying if not profile.checks[name].ci_only]
        runs = await Trees(self.baseline, self._environments, change, sides).run(names, needs_proof=needs_proof)
        excused = _excuse(profile, runs)
        results = [
            _not_run(name, check, _EXCUSED)
            if name in excused
            else self._result(name, runs, change, applies=name in applying)
            for name, check in profile.checks.items()
        ]
        suites = [name for name, head in runs.head.items() if runs_tests(name, profile.checks[name]) or head.tests]
        proving = runs.proving or _tested_new_modules(sides, runs)

        problems = [
            *content_problems(change, code, kind),
            *_check_problems(results, runs),
            *_out_of_reach(profile, change, runs),
        ]
        if runs.stopped_by:
            if needs_proof and not sides.tests and all(each.passed for each in runs.base.values()):
                problems.append(no_proof(sides, {}))  # That is certain too, and one repair can mend both.
        elif not any(_check_problems([each for each in results if each.name in suites], runs)):
            if not any(tests_passed(runs.head[name], runs.base[name]) for name in suites):
                problems.append(_no_tests(sides, results, suites, runs))
            elif needs_proof and not proving:
                problems.append(unrun_tests(sides, runs.head, runs.base) or no_proof(sides, runs.before))
            elif kind in NEEDS_PROOF and code and not latest.tests and published and published[-1].verdict.verified:
                problems.append(_NO_TEST_OF_ITS_OWN)
        update = {
            "checks": tuple(results),
            "environment": (*profile.notes, *excused.values()),
            "fails_before": bool(proving),
            "proving_tests": tuple(proving[:50]),
            "skipped_tests": tuple(skipped_new_tests(runs.head, runs.base)[:50]),
            "stopped_early": bool(runs.stopped_by),
            "weakened": await asyncio.to_thread(self._weakened, change, sides, suites, runs),
            "problems": tuple(problems),
            "warning": " ".join(
                filter(None, (mostly_failing(each, runs.head[each], runs.base[each]) for each in suites))
            ),
        }
        return verdict.model_copy(update=update)

    def _result(self, name: str, runs: Runs, change: Change, *, applies: bool) -> CheckResult:
        check = self.profile.checks[name]
        if name not in runs.head:
            why = UNTOUCHED if not applies else AWAITS_CI if check.ci_only else f"`{runs.stopped_by}` failed first"
            return _not_run(name, check, why)
        trees = {"before": runs.base, "with_new_tests": runs.before, "after": runs.head}
        evidence = {tree: outcomes[name].as_evidence() for tree, outcomes in trees.items() if name in outcomes}
        result = judge(name, check, runs.head[name], runs.base[name], change.moved)
        return result.model_copy(update={**evidence, "narrowed": name in runs.narrowed})

    def _weakened(self, change: Change, sides: Sides, suites: list[str], runs: Runs) -> tuple[Weakening, ...]:
        weakenings = Weakenings(sides.tests)
        for name in suites:
            weakenings.from_head(runs.base[name], runs.head[name], change.moved)
        for name, outcome in runs.old.items():
            weakenings.from_old_tests(name, outcome, runs.base[name], runs.head[name])
        tampering = disarmed(change, sides, self.profile.checks, self.profile.files) if runs.head else []
        return (*tampering, *weakenings.found)


def _not_run(name: str, check: Check, why: str) -> CheckResult:
    return CheckResult(name=name, command=check.run, status="not_run", detail=why)


def _excuse(profile: Profile, runs: Runs) -> dict[str, str]:
    """Takes out the detected checks that work on neither commit, and returns a note for each."""
    names = Health(profile, runs.base).excused
    names = [name for name in names if name in runs.head and is_environments_fault(runs.head[name], runs.base[name])]
    for name in names:
        del runs.head[name]
    return {
        name: f"The check `{name}` is left out, since it does not work on the base ({why_unusable(runs.base[name])})."
        for name in names
    }


def _tested_new_modules(sides: Sides, runs: Runs) -> list[str]:
    gained = any(new_tests(runs.head[name], runs.base[name]) for name in runs.before)
    return sides.new_modules_with_tests() if gained else []


def _check_problems(results: list[CheckResult], runs: Runs) -> Iterator[Problem]:
    """A problem has advice, and so may cost a round of repair, only if the change has caused it."""
    for result in results:
        if not (head := runs.head.get(result.name)):
            continue
        tail = f": {one_line(' '.join(result.log.splitlines()[-3:])[-200:])}" if result.log else ""
        if result.status in ("failed", "already_failing") and is_environments_fault(head, runs.base[result.name]):
            yield Problem(
                text=f"the check `{result.name}` does not work here, on the base either ({why_unusable(head)})"
            )
        elif result.status == "failed":
            which = f": {listing(list(result.failures))}" if result.failures else tail * bool(head.error)
            yield Problem(text=f"the check `{result.name}` failed ({result.detail}{which})", advice="Make it pass.")
        elif head.error:
            yield Problem(text=f"the check `{result.name}` could not run ({why_unusable(head)})")


def _out_of_reach(profile: Profile, change: Change, runs: Runs) -> Iterator[Problem]:
    """What fails as on the base is forgiven, but not where it hides the change itself."""
    broken = {each for head in runs.head.values() if head.tests for each in head.tests.broken if each.endswith("/")}
    old = {each for base in runs.base.values() for each in base.failed_tests}
    if folders := [each for each in sorted(broken & old) if any(path.startswith(each) for path in change.paths)]:
        yield Problem(text=f"it changes {listing(folders)}, which cannot be built here, on the base either")
    if (
        profile.setup
        and profile.setup == profile.configuration.lenient_setup
        and (read := inputs(profile.setup, profile.files, change.paths, profile.setup_inputs))
    ):
        yield Problem(
            text=f"it changes {listing(list(map(printable, read)))}, and a set-up that fails in part cannot check that"
        )


def _no_tests(sides: Sides, results: list[CheckResult], suites: list[str], runs: Runs) -> Problem:
    if any(is_environments_fault(runs.head[name], runs.base[name]) for name in suites):
        return Problem(text="no test passes here, on the base either")
    if suites:
        advice = "Add a test that the repository's test command finds."
        return unrun_tests(sides, runs.head, runs.base) or Problem(text="no test ran and passed", advice=advice)
    unrun = [each for each in results if runs_tests(each.name, Check(run=each.command, ci_only=True))]
    if any(each.detail == AWAITS_CI for each in unrun):
        return Problem(text=f"no test ran here; the tests are {AWAITS_CI}")
    if unrun:
        return Problem(text="no test ran, since no test check covers the changed paths")
    missing = "no check that runs tests" if results else "no checks"
    return Problem(text=f'the repository has {missing}; add `test = "<command>"` under `[checks]` in {FILE_NAME}')
