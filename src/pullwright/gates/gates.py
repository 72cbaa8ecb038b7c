"""The verdict on a commit. The checks run on up to four trees, each in a sandbox of its own:

                base's code      change's code
base's tests    the base         the old tests: do they still pass?
change's tests  fails before     the change
"""

import asyncio
import posixpath
import re
from collections.abc import Iterator, Sequence

from wcmatch import glob

from pullwright.core.evidence import CheckResult, Problem, Verdict
from pullwright.core.repo_config import FILE_NAME, Check, Kind
from pullwright.core.secrets import Secrets
from pullwright.core.text import listing, printable
from pullwright.core.threads import NEEDS_PROOF, Candidate
from pullwright.gates.commands import runs_tests
from pullwright.gates.compare import gained_tests, judge, proving_tests, tests_passed
from pullwright.gates.contents import added_credentials, changed_code, content_problems
from pullwright.gates.disarmed import disarmed
from pullwright.gates.outcome import Outcome
from pullwright.gates.sides import Sides
from pullwright.gates.trials import Outcomes, Trials
from pullwright.gates.weakened import Weakenings
from pullwright.repo.change import Change
from pullwright.repo.detect import is_dependency_file
from pullwright.repo.mirror import Mirror
from pullwright.repo.profile import Profile

# A set-up that builds or copies the source leaves the base's code in the prepared environment.
_BUILDS = re.compile(
    r"\b(?:build|compile|make|cmake|tsc)\b|\binstall\b(?![^\n;&]*\s(?:-e|--editable)\b)[^\n;&]*\s['\"]?\.(?![\w/])"
)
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

        names = [name for name, check in profile.checks.items() if _applies(check, change)]
        moved = {file.paths[0]: file.path for file in change.files}
        builds = bool(_BUILDS.search(profile.setup or ""))
        set_up = builds or any(map(is_dependency_file, change.paths))
        head = await self._trials.on_the_change(commit, names, moved, set_up=set_up)
        tests = [name for name in names if runs_tests(name, profile.checks[name]) or head[name].tests]
        base = await self._trials.on_the_base([name for name in names if name in tests or not head[name].passed])
        results = [
            judge(name, check, head[name], base.get(name), moved)
            if name in names
            else _not_run(name, check, "none of its paths changed")
            for name, check in profile.checks.items()
        ]

        weakenings = await asyncio.to_thread(Weakenings, sides.tests)
        for name in tests:
            weakenings.from_head(name, base[name], head[name], moved)
        # The other two trees say something only about checks that hold on the change.
        holding = [each.name for each in results if each.name in tests and each.status in ("passed", "already_failing")]
        before = {name: base[name] for name in holding}
        if sides.tests and holding:
            laid = await self._mirror.overlay(profile.commit, sides.new_tests_on_old_code())
            before = await self._trials.confirmed(laid, "the base with the new tests", holding, set_up=builds)
            laid = await self._mirror.overlay(commit, sides.old_tests_on_new_code())
            had_tests = [name for name in holding if base[name].started and not base[name].found_no_tests]
            old = await self._trials.confirmed(
                laid, "the change with the old tests", had_tests, set_up=set_up, like=head
            )
            for name, outcome in old.items():
                weakenings.from_old_tests(name, outcome, base[name], head[name])
        proving = [
            test
            for name in holding
            if not (set_up and _lacks_a_package(before[name], base[name], change))
            for test in proving_tests(name, before[name], head[name], base[name], new_tests=sides.adds_test_code)
        ]
        if not proving and any(gained_tests(head[name], base[name]) for name in holding):
            proving = sides.new_rust_modules()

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
            "checks": tuple(results),
            "fails_before": bool(proving),
            "proving_tests": tuple(proving[:50]),
            "weakened": (*tampering, *weakenings.found),
            "problems": tuple(problems),
        }
        return verdict.model_copy(update=update)


def _applies(check: Check, change: Change) -> bool:
    patterns = [each for pattern in map(posixpath.normpath, check.paths) for each in (pattern, f"{pattern}/**")]
    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE
    return not patterns or any(glob.globmatch(path, patterns, flags=flags) for path in change.paths)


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
        if result.status == "failed":
            which = f": {listing(list(result.failures))}" if result.failures else ""
            yield Problem(text=f"the check `{result.name}` failed ({result.detail}{which})", advice="Make it pass.")
        elif result.name in head and head[result.name].error:
            yield Problem(text=f"the check `{result.name}` could not run ({result.detail})")


def _no_tests(results: list[CheckResult], tests: list[str]) -> Problem:
    if tests:
        return Problem(text="no test ran and passed", advice="Add a test that the repository's test command finds.")
    if any(runs_tests(each.name, Check(run=each.command)) for each in results):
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
