"""`pullwright doctor --repo`: tries a repository's set-up, services and checks as a run would."""

import time
from collections.abc import Mapping
from pathlib import Path

from pullwright.app import open_app
from pullwright.cli.terminal.progress import Progress, spending
from pullwright.cli.terminal.reading import read_config
from pullwright.core.repository.config import FILE_NAME, Check, as_toml
from pullwright.core.settings import Settings
from pullwright.core.text.plain import count, listing, one_line
from pullwright.core.threads.events import Event
from pullwright.core.verdicts.evidence import AWAITS_CI
from pullwright.gates.checks.outcome import Outcome
from pullwright.gates.configuration.health import Health, mostly_failing, no_report, why_unusable
from pullwright.models.roles import check_models
from pullwright.repo.profile.patterns import matching
from pullwright.repo.profile.profile import Profile
from pullwright.store.threads.ledger import new_id
from pullwright.workflows.preparing.checking import open_gates
from pullwright.workflows.preparing.configuring import outside_a_run

LOG_LINES = 15


class _Findings:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.failed = False

    def add(self, state: str, name: str, text: str, seconds: float | None = None, log: str = "") -> None:
        self.failed |= state == "FAIL"
        took = "" if seconds is None else f"{seconds:.1f} s"
        self.lines.append(f"{state:<5} {one_line(name):<12} {took:>8}  {text}")
        self.lines += [f"      │ {line[:200]}" for line in log.strip().splitlines()[-LOG_LINES:]]


async def examine_repository(
    settings: Settings,
    environ: Mapping[str, str],
    repo: str,
    base: str | None,
    config_file: Path | None,
    *,
    agent: bool,
) -> int:
    config = read_config(config_file)
    async with open_app(settings, environ) as app:
        services, findings = app.services, _Findings()
        if agent:
            check_models(settings)
        await app.git.check()
        await services.disk.sandboxes.check()
        repository = await services.forges.locate(repo)
        with Progress() as progress:

            async def emit(event: Event) -> None:
                progress.show(event)

            environments, name, started = services.disk.environments(repository, emit), new_id(), time.monotonic()
            branch, commit = await environments.mirror.fetch_base(base)
            helper = outside_a_run(services, repository, environments, name, emit) if agent else None
            gates = await open_gates(
                services.settings,
                services.store,
                services.secrets,
                environments,
                name,
                emit,
                branch=branch,
                base=commit,
                config=config,
                helper=helper,
                afresh=True,
            )
            profile = gates.profile
            outcomes = await gates.baseline.of(name for name, check in profile.checks.items() if not check.ci_only)
        configured = str(config_file) if config_file else FILE_NAME if profile.files.has(FILE_NAME) else None
        source = f"as {configured} says" if configured else f"detected, from {profile.source}"
        print(f"{repository.address}, {branch} at {commit[:10]}: {source}")
        for warning in [*await services.forges.open(repository).warnings(), *profile.warnings, *profile.notes]:
            findings.add("note", "files", warning)
        seconds = max(time.monotonic() - started - sum(each.seconds for each in outcomes.values()), 0)
        _judge_setup(findings, profile, outcomes, seconds)
        print(services.secrets.redact("\n".join(findings.lines)))
        if progress.usage.calls:
            print(f"Used {spending(progress.usage)}.")
    if not configured:
        print(f"\nTo pin or correct this, save it as {FILE_NAME}. Try it first with --config FILE.\n")
        excused = Health(profile, outcomes).excused
        checks = {name: check for name, check in profile.checks.items() if name not in excused} or {
            "test": Check(run="YOUR TEST COMMAND")
        }
        print(as_toml(profile.configuration.config.model_copy(update={"checks": checks})), end="")
        if findings.failed and not agent:
            print("\n# With --agent, a model tries to work out a configuration that passes.")
    return int(findings.failed)


def _judge_setup(findings: _Findings, profile: Profile, outcomes: Mapping[str, Outcome], seconds: float) -> None:
    name = "set-up and services" if profile.services else "set-up"
    if failure := next((each for each in outcomes.values() if each.unprepared), None):
        findings.add("FAIL", name, failure.error, seconds, failure.log)
    else:
        findings.add("ok", name, one_line(profile.setup or "nothing to install", 100), seconds)
        _judge(findings, profile, outcomes)


def _judge(findings: _Findings, profile: Profile, outcomes: Mapping[str, Outcome]) -> None:
    health = Health(profile, dict(outcomes))
    for name, check in profile.checks.items():
        command = one_line(check.run, 80) + ("" if check.cwd == "." else f" in {check.cwd}")
        if check.paths and not matching(check.paths, profile.files.paths):
            findings.add("FAIL", name, "Its `paths` match no file, so it would never run. Give them from the root.")
        if not (outcome := outcomes.get(name)):
            findings.add("note", name, AWAITS_CI)
            continue
        state, text = _grade(name, outcome, health)
        warning = "" if name in health.excused else mostly_failing(name, outcome, outcome)
        log = outcome.log if state == "FAIL" or warning else ""
        findings.add(state, name, f"{command}: {text}", outcome.seconds, log)
        if warning:
            findings.add("FAIL", name, warning)
    suites = health.suites.values()
    if any(each.passed_tests for each in suites):
        return
    if health.unreported:
        findings.add("FAIL", "tests", no_report(health.unreported))
    else:
        why = "No test passed" if suites else "No check runs tests"
        findings.add("FAIL", "tests", f"{why}, so no change can be verified. Name a test command in {FILE_NAME}.")


def _grade(name: str, outcome: Outcome, health: Health) -> tuple[str, str]:
    """A check that fails on the base can still serve, if its failures can be told from new ones."""
    if name in health.excused:
        return "note", f"left out, since it does not work ({why_unusable(outcome)})"
    if outcome.error:
        return "FAIL", outcome.error
    if outcome.found_no_tests:
        return "note", "it found no test to run"
    if name in health.unreported:
        return "note", "passed, with no report of its tests"
    if outcome.passed:
        return "ok", outcome.counts or "passed"
    if outcome.comparable:
        failing = count(outcome.failures.total(), "failing test" if outcome.tests else "finding")
        names = listing([one_line(each, 80) for each in outcome.failures])
        return "note", f"{outcome.counts}{outcome.counts and ', '}{failing} on the base: {names}"
    if outcome.why_partial and (outcome.failures or not outcome.exit_code):
        return "FAIL", outcome.why_partial
    return "FAIL", f"exit code {outcome.exit_code}, with failures that cannot be told from new ones"
