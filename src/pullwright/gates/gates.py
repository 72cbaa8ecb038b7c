"""The verdict on a commit."""

import asyncio
import contextlib
from collections.abc import Iterator

from pullwright.core.access.hosts import refused_sentence
from pullwright.core.repository.change import Change
from pullwright.core.repository.config import FILE_NAME, Check, as_toml
from pullwright.core.text.plain import listing, named, one_line, printable
from pullwright.core.text.secrets import Secrets
from pullwright.core.verdicts.evidence import AWAITS_CI, EXCUSED, UNTOUCHED, CheckResult, Problem, Verdict
from pullwright.gates.checks.applying import by_paths, reached
from pullwright.gates.checks.baseline import Baseline
from pullwright.gates.checks.commands import runs_tests
from pullwright.gates.configuration.health import Health, mostly_failing, why_unusable
from pullwright.gates.inspection.contents import added_credentials, changed_code, content_problems
from pullwright.gates.inspection.data_files import read_only_by_tests
from pullwright.gates.inspection.disarmed import disarmed
from pullwright.gates.inspection.weakened import Weakenings
from pullwright.gates.proof.claims import Account, Claim
from pullwright.gates.proof.compare import is_environments_fault, judge, tests_passed
from pullwright.gates.proof.flakiness import Unsteady
from pullwright.gates.proof.proof import no_proof, skipped_new_tests, unrun_tests
from pullwright.gates.proof.proving import Prover
from pullwright.gates.proof.sides import Sides
from pullwright.gates.proof.trees import Runs, Trees
from pullwright.repo.environments.environments import Environments
from pullwright.repo.environments.setup_inputs import inputs
from pullwright.repo.profile.profile import Profile

_NO_REPORT = (
    "`{}` gives no test results that can be read, and an exit code alone shows nothing; have it write JUnit XML, and "
    f"name that file as the check's `junit` in {FILE_NAME}"
)


class Gates:
    def __init__(self, baseline: Baseline, environments: Environments, secrets: Secrets) -> None:
        self.baseline, self.profile = baseline, baseline.profile
        self._environments, self._mirror, self._secrets = environments, environments.mirror, secrets

    async def judge(self, commit: str, parent: str, account: Account) -> Verdict:
        """Changed expectations come without their reasons, which `with_reasons` adds."""
        sides = await self._sides(self.profile.commit, commit)
        latest = await self._sides(parent, commit) if account.published else sides
        return self._with_refusals(await self._judge(Claim(account, sides, latest, self.profile.files), proves=True))

    async def check(self, commit: str) -> Verdict:
        """Only how the checks fare, and which tests were weakened or expect something else."""
        sides = await self._sides(self.profile.commit, commit)
        claim = Claim(Account("chore"), sides, sides, self.profile.files)
        return self._with_refusals(await self._judge(claim, proves=False))

    def _with_refusals(self, verdict: Verdict) -> Verdict:
        refused = refused_sentence(self._environments.network.refused.values())
        return verdict.model_copy(update={"environment": (*verdict.environment, refused)}) if refused else verdict

    async def _sides(self, base: str, commit: str) -> Sides:
        change = await self._mirror.change(base, commit)
        data = await read_only_by_tests(change, self._mirror, self.profile.files)
        sides = await asyncio.to_thread(Sides, change, self.profile.checks, self.profile.files, data)
        # The files are parsed here, once, so that what asks later does not hold up the event loop.
        await asyncio.to_thread(lambda: (sides.beyond_comments, sides.changed_cases))
        return sides

    async def _judge(self, claim: Claim, *, proves: bool) -> Verdict:
        profile, change = self.profile, claim.sides.change
        code, _ = await asyncio.to_thread(lambda: (claim.code, claim.program))
        verdict = Verdict(
            needs_proof=claim.needs_proof,
            changes_code=bool(code),
            size=change.size,
            changed_tests=tuple(printable(file.path) for file in claim.sides.tests),
            source=profile.source,
            environment=profile.notes,
            missed_pins=profile.missed_pins,
            configuration=as_toml(profile.configuration.config) if profile.configuration.by_model else "",
        )
        if credentials := await added_credentials(change, self._mirror, self._secrets):
            checks = tuple(
                _not_run(name, check, "the change was refused first") for name, check in profile.checks.items()
            )
            return verdict.model_copy(update={"checks": checks, "problems": tuple(credentials), "publishable": False})

        guessed = await reached(profile, change, self._mirror)
        certain = await asyncio.to_thread(by_paths, profile.checks, change.paths)
        applying = [name for name in profile.checks if name in certain or name in guessed]
        async with contextlib.aclosing(Trees(self.baseline, self._environments, claim.sides)) as trees:
            names = [name for name in applying if not profile.checks[name].ci_only]
            runs = await trees.run(names, seeks_proof=claim.needs_proof or not claim.account.kind)
            verdict, holds = await asyncio.to_thread(self._with_checks, verdict, claim, runs, applying, guessed)
            if not (holds and proves):
                return verdict
            verdict = _with_unsteady(verdict, await trees.unsteady())
            shown = await Prover(claim, trees, self._mirror, is_lost=bool(verdict.gaps)).show()
        update = {
            "needs_proof": claim.needs_proof or (not claim.account.kind and bool(shown.proving)),
            "fails_before": bool(shown.proving),
            "proving_tests": tuple(shown.proving[:50]),
            "problems": (*verdict.problems, *shown.problems),
            "protection": shown.protection,
            "special_cases": tuple(shown.special_cases),
            "unproven": shown.unproven,
        }
        return verdict.model_copy(update=update)

    def _with_checks(
        self, verdict: Verdict, claim: Claim, runs: Runs, applying: list[str], guessed: list[str]
    ) -> tuple[Verdict, bool]:
        """The verdict with the checks' results, and whether tests ran with no new failure, which a proof needs."""
        profile, sides, change = self.profile, claim.sides, claim.sides.change
        excused = _excuse(profile, runs, guessed)
        results = [
            _not_run(name, check, EXCUSED)
            if name in excused
            else self._result(name, runs, change, applies=name in applying)
            for name, check in profile.checks.items()
        ]
        suites = [name for name, head in runs.head.items() if runs_tests(name, profile.checks[name]) or head.tests]
        failing = runs.stopped_by or any(_check_problems([each for each in results if each.name in suites], runs))
        holds = not failing and any(runs.head[name].passed_tests for name in suites)
        problems = [
            *content_problems(change, claim.code, claim.account.kind),
            *_check_problems(results, runs),
            *_out_of_reach(profile, change, runs),
            *([] if failing else _unseen(claim, results, suites, runs)),
        ]
        base_passes = all(each.passed for each in runs.base.values())
        if runs.stopped_by and claim.needs_proof and not sides.tests and base_passes:
            problems.append(no_proof(sides, {}))  # Known without more runs, so one repair can fix both.
        weakenings = _weakenings(sides, suites, runs)
        tampering = disarmed(change, sides, profile.checks, profile.files) if runs.head else []
        update = {
            "checks": (*results, *_left_to_ci(profile)),
            "environment": (*profile.notes, *excused.values()),
            "skipped_tests": tuple(skipped_new_tests(runs.head, runs.base)[:50]),
            "stopped_early": bool(runs.stopped_by),
            "weakened": (*tampering, *weakenings.found),
            "expectations": tuple(weakenings.expectations),
            "problems": tuple(problems),
            "warning": " ".join(
                filter(None, (mostly_failing(each, runs.head[each], runs.base[each]) for each in suites))
            ),
        }
        return verdict.model_copy(update=update), holds

    def _result(self, name: str, runs: Runs, change: Change, *, applies: bool) -> CheckResult:
        check = self.profile.checks[name]
        if name not in runs.head:
            why = UNTOUCHED if not applies else AWAITS_CI if check.ci_only else f"`{runs.stopped_by}` failed first"
            return _not_run(name, check, why)
        trees = {"before": runs.base, "with_new_tests": runs.proof.outcomes, "after": runs.head}
        evidence = {tree: outcomes[name].as_evidence() for tree, outcomes in trees.items() if name in outcomes}
        result = judge(name, check, runs.head[name], runs.base[name], change.moved)
        return result.model_copy(update={**evidence, "narrowed": name in runs.proof.narrowed})


def _weakenings(sides: Sides, suites: list[str], runs: Runs) -> Weakenings:
    weakenings = Weakenings(sides.tests)
    for name in suites:
        weakenings.from_head(runs.base[name], runs.head[name], sides.change.moved)
    for name in filter(runs.old.__contains__, suites):
        weakenings.from_old_tests(name, runs.old[name], runs.base[name], runs.head[name], runs.proof.outcomes.values())
    return weakenings


def _not_run(name: str, check: Check, why: str) -> CheckResult:
    return CheckResult(name=name, command=check.run, status="not_run", detail=why)


def _left_to_ci(profile: Profile) -> list[CheckResult]:
    """These have no name but their command."""
    commands = profile.configuration.left_to_ci
    return [_not_run(one_line(each, 60), Check(run=each), AWAITS_CI) for each in commands]


def _with_unsteady(verdict: Verdict, found: dict[str, Unsteady]) -> Verdict:
    checks = (
        each.model_copy(update={"log": found[each.name].log}) if each.name in found else each for each in verdict.checks
    )
    problems = (*verdict.problems, *(each.problem for each in found.values()))
    return verdict.model_copy(update={"checks": tuple(checks), "problems": problems})


def _excuse(profile: Profile, runs: Runs, guessed: list[str]) -> dict[str, str]:
    """Takes out the detected checks that work on neither commit, and returns a note for each.

    `guessed` are those that ran only because they may reach the change.
    """
    names = list(dict.fromkeys([*Health(profile, runs.base).excused, *guessed]))
    names = [name for name in names if name in runs.head and is_environments_fault(runs.head[name], runs.base[name])]
    for name in names:
        del runs.head[name]
    return {
        name: f"The check `{name}` is left out, since it does not work on the base ({why_unusable(runs.base[name])})."
        for name in names
    }


def _check_problems(results: list[CheckResult], runs: Runs) -> Iterator[Problem]:
    """A problem has advice, and so may cost a round of repair, only if the change has caused it."""
    for result in results:
        if not (head := runs.head.get(result.name)):
            continue
        tail = f": {one_line(' '.join(result.log.splitlines()[-3:])[-200:])}" if result.log else ""
        if result.status in ("failed", "already_failing") and is_environments_fault(head, runs.base[result.name]):
            why = why_unusable(head)
            yield Problem(text=f"the check `{result.name}` does not work here, on the base either ({why})")
        elif result.status == "failed":
            failures = listing([named(each, 300) for each in result.failures])
            which = f": {failures}" if result.failures else tail * bool(head.error)
            yield Problem(text=f"the check `{result.name}` failed ({result.detail}{which})", advice="Make it pass.")
        elif head.error:
            yield Problem(text=f"the check `{result.name}` could not run ({why_unusable(head)})")


def _out_of_reach(profile: Profile, change: Change, runs: Runs) -> Iterator[Problem]:
    """A failure that the base has too is still a problem if it keeps the changed files from being checked."""
    broken = {each for head in runs.head.values() if head.tests for each in head.tests.broken if each.endswith("/")}
    old = {each for base in runs.base.values() for each in base.failed_tests}
    if folders := [each for each in sorted(broken & old) if any(path.startswith(each) for path in change.paths)]:
        yield Problem(text=f"it changes {listing(folders)}, which cannot be built here, on the base either")
    lenient = profile.setup if profile.setup == profile.configuration.lenient_setup else ""
    if lenient and (read := inputs(lenient, profile.files, change.paths, profile.setup_inputs)):
        paths = listing(list(map(named, read)))
        yield Problem(text=f"it changes {paths}, and a set-up that fails in part cannot check that")


def _unseen(claim: Claim, results: list[CheckResult], suites: list[str], runs: Runs) -> list[Problem]:
    """A problem if no named test passed. An exit code alone is enough only for a change to docs."""
    if any(runs.head[name].passed_tests for name in suites):
        return []
    if not (silent := [name for name in suites if tests_passed(runs.head[name], runs.base[name])]):
        return [_no_tests(claim.sides, results, suites, runs)]
    harmless = not (claim.needs_proof or claim.sides.tests or changed_code(claim.sides) or claim.program)
    return [] if harmless else [Problem(text=_NO_REPORT.format(silent[0]))]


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
