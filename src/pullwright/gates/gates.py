"""The verdict on a commit. The checks run on up to four trees, each in a sandbox of its own:

                base's code      change's code
base's tests    the base         the old tests: do they still pass?
change's tests  fails before     the change
"""

import asyncio
import re
from collections.abc import Iterator, Sequence

from pullwright.core.evidence import AWAITS_CI, UNTOUCHED, CheckResult, Problem, Verdict
from pullwright.core.repo_config import FILE_NAME, Check, Kind
from pullwright.core.secrets import Secrets
from pullwright.core.text import listing, one_line, printable
from pullwright.core.threads import NEEDS_PROOF, Candidate
from pullwright.gates.commands import runs_tests
from pullwright.gates.compare import gained_tests, judge, proving_tests, tests_passed
from pullwright.gates.contents import added_credentials, changed_code, content_problems
from pullwright.gates.disarmed import disarmed
from pullwright.gates.outcome import Outcome
from pullwright.gates.selection import Selection, select
from pullwright.gates.sides import Sides
from pullwright.gates.trials import Outcomes, Trials
from pullwright.gates.weakened import Weakenings
from pullwright.repo.change import Change
from pullwright.repo.mirror import Mirror
from pullwright.repo.patterns import matching
from pullwright.repo.profile import Profile
from pullwright.repo.setup_inputs import inputs

MUCH_OF_A_SUITE = 0.25
_MISSING_PACKAGE = re.compile(r"No module named '([\w]+)'|Cannot find (?:module|package) '([^./'][^']*)'")


class Gates:
    def __init__(self, profile: Profile, trials: Trials, mirror: Mirror, secrets: Secrets) -> None:
        self._profile, self._trials, self._mirror, self._secrets = profile, trials, mirror, secrets

    async def judge(self, commit: str, parent: str, kind: Kind, published: Sequence[Candidate]) -> Verdict:
        """The verdict is on the whole branch, so a fix that is on it already still needs its proof."""
        profile = self._profile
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
        moved = {file.paths[0]: file.path for file in change.files}
        set_up = profile.builds or bool(inputs(profile.setup, profile.files, change.paths, profile.setup_inputs))
        must_mend = needs_proof and not sides.tests  # Only the base's whole suite can show a test that it mends.

        def selection(name: str, outcome: Outcome) -> Selection | None:
            return (
                None
                if must_mend and outcome.passed
                else select(profile.checks[name], outcome, sides.tests, profile.files)
            )

        found = await self._trials.on_the_change(commit, names, moved, selection, set_up=set_up)
        head, part, selections = found.whole, found.selected, found.selections
        tests = [name for name in names if runs_tests(name, profile.checks[name]) or head[name].tests]
        base = await self._trials.on_the_base(
            [name for name in names if name in tests or not head[name].passed], selections
        )
        results = [
            judge(name, check, head[name], base.get(name), moved).model_copy(update={"narrowed": name in selections})
            if name in names
            else _not_run(name, check, AWAITS_CI if name in applying else UNTOUCHED)
            for name, check in profile.checks.items()
        ]

        weakenings = await asyncio.to_thread(Weakenings, sides.tests)
        for name in tests:
            weakenings.from_head(name, base[name], part[name], moved)
        # The other two trees say something only about checks that hold on the change.
        holding = [each.name for each in results if each.name in tests and each.status in ("passed", "already_failing")]
        before = {name: base[name] for name in holding}
        if sides.tests and holding:
            laid = await self._mirror.overlay(profile.commit, sides.new_tests_on_old_code())
            before = await self._trials.confirmed(
                laid, "the base with the new tests", holding, selections, set_up=profile.builds
            )
            laid = await self._mirror.overlay(commit, sides.old_tests_on_new_code())
            had_tests = [name for name in holding if base[name].started and not base[name].found_no_tests]
            old = await self._trials.confirmed(
                laid, "the change with the old tests", had_tests, selections, set_up=set_up, like=part
            )
            for name, outcome in old.items():
                weakenings.from_old_tests(name, outcome, base[name], part[name])
        proving = [
            test
            for name in holding
            if not (set_up and _lacks_a_package(before[name], base[name], change))
            for test in proving_tests(name, before[name], part[name], base[name], new_tests=sides.adds_test_code)
        ]
        if not proving and any(gained_tests(part[name], base[name]) for name in holding):
            proving = sides.new_rust_modules()
        if needs_proof and not proving:  # A test outside the selection may be one that the change mends.
            whole = await self._trials.on_the_base([name for name in holding if name in selections])
            proving = [
                test
                for name, each in whole.items()
                for test in proving_tests(name, each, head[name], each, new_tests=False)
            ]

        problems = [*content_problems(change, code, kind), *_check_problems(results, head)]
        if not any(_check_problems([each for each in results if each.name in tests], head)):
            if not any(tests_passed(head[name], base[name]) for name in tests):
                problems.append(_no_tests(results, tests))
            elif needs_proof and not proving:
                problems.append(_no_proof(sides, before))
            elif kind in NEEDS_PROOF and code and not latest.tests and published and published[-1].verdict.verified:
                advice = "The tests on the branch passed without it. Add one that shows what it does."
                problems.append(Problem(text="the latest commit changes code and no test", advice=advice))
        tampering = await asyncio.to_thread(disarmed, change, sides, profile.checks, profile.files) if names else []
        update = {
            "checks": tuple(_with_runs(each, base, before if sides.tests else {}, head) for each in results),
            "fails_before": bool(proving),
            "proving_tests": tuple(proving[:50]),
            "weakened": (*tampering, *weakenings.found),
            "problems": tuple(problems),
            "warning": " ".join(filter(None, (mostly_failing(name, head[name], base[name]) for name in tests))),
        }
        return verdict.model_copy(update=update)


def mostly_failing(name: str, head: Outcome, base: Outcome) -> str:
    """A suite without its database fails alike everywhere, which would otherwise look like no news."""
    if not (base.tests and head.tests):
        return ""
    failing = base.tests.failed_count + len(base.tests.broken)
    total = max(head.tests.passed_count + head.tests.failed_count + len(head.tests.broken), failing)
    if failing < max(2, total * MUCH_OF_A_SUITE) or head.passed:
        return ""
    return (
        f"{failing:,} of the {total:,} tests of `{name}` already fail on the base, and show nothing about a change. "
        f"If they need a database or a variable, add [services] or [env] to {FILE_NAME}."
    )


def _with_runs(result: CheckResult, base: Outcomes, with_new_tests: Outcomes, head: Outcomes) -> CheckResult:
    trees = {"before": base, "with_new_tests": with_new_tests, "after": head}
    return result.model_copy(
        update={tree: runs[result.name].as_evidence() for tree, runs in trees.items() if result.name in runs}
    )


def _not_run(name: str, check: Check, why: str) -> CheckResult:
    return CheckResult(name=name, command=check.run, status="not_run", detail=why)


def _lacks_a_package(before: Outcome, base: Outcome, change: Change) -> bool:
    """A test that fails on the base only for want of a package that the change installs proves nothing."""
    if not before.tests or set(before.tests.failed) - set(base.failed_tests):
        return False
    own = {part.partition(".")[0] for path in change.paths for part in path.split("/")}
    missing = {
        "".join(found) for found in set(_MISSING_PACKAGE.findall(before.log)) - set(_MISSING_PACKAGE.findall(base.log))
    }
    return bool(missing) and not missing & own


def _check_problems(results: list[CheckResult], head: Outcomes) -> Iterator[Problem]:
    for result in results:
        error = head[result.name].error if result.name in head else ""
        tail = f": {one_line(' '.join(result.log.splitlines()[-3:])[-200:])}" if error and result.log else ""
        if result.status == "failed":
            which = f": {listing(list(result.failures))}" if result.failures else tail
            yield Problem(text=f"the check `{result.name}` failed ({result.detail}{which})", advice="Make it pass.")
        elif error:
            yield Problem(text=f"the check `{result.name}` could not run ({result.detail}{tail})")


def _no_tests(results: list[CheckResult], tests: list[str]) -> Problem:
    if tests:
        return Problem(text="no test ran and passed", advice="Add a test that the repository's test command finds.")
    suites = [each for each in results if runs_tests(each.name, Check(run=each.command, ci_only=True))]
    if any(each.detail == AWAITS_CI for each in suites):
        return Problem(text=f"no test ran here; the tests are {AWAITS_CI}")
    if suites:
        return Problem(text="no test ran, since no test check covers the changed paths")
    missing = "no check that runs tests" if results else "no checks"
    return Problem(text=f'the repository has {missing}; add `test = "<command>"` under `[checks]` in {FILE_NAME}')


def _no_proof(sides: Sides, before: Outcomes) -> Problem:
    if error := next((outcome.error for outcome in before.values() if outcome.error), None):
        return Problem(text=f"the new tests could not be run without the change ({error})")
    situation = "None of your tests fails for want of your change" if sides.tests else "You changed no test"
    return Problem(
        text="no test fails before the change",
        advice=f"{situation}, so nothing shows that it works. Add a test that fails without it and passes now.",
    )
