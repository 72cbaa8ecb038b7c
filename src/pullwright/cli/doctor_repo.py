"""`pullwright doctor --repo`: tries a repository's set-up, services and checks as a run would, with no model."""

import json
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from pullwright.app import open_app
from pullwright.cli.progress import Progress
from pullwright.cli.reading import read_config
from pullwright.core.events import Event
from pullwright.core.evidence import AWAITS_CI
from pullwright.core.repo_config import FILE_NAME, Check
from pullwright.core.settings import Settings
from pullwright.core.text import count, listing, one_line
from pullwright.gates.commands import runs_tests
from pullwright.gates.gates import mostly_failing
from pullwright.gates.outcome import Outcome
from pullwright.gates.runner import Runner
from pullwright.repo.patterns import matching
from pullwright.repo.profile import Profile, load_profile
from pullwright.store.ledger import new_id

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
    settings: Settings, environ: Mapping[str, str], repo: str, base: str | None, config_file: Path | None
) -> int:
    config = read_config(config_file)
    async with open_app(settings, environ) as app:
        services, findings = app.services, _Findings()
        await app.git.check()
        await services.sandboxes.check()
        repository = await services.forges.locate(repo)
        with Progress() as progress:

            async def emit(event: Event) -> None:
                progress.show(event)

            environments = services.environments(repository, emit)
            branch, commit = await environments.mirror.fetch_base(base)
            profile = await load_profile(environments.mirror, branch, commit, settings.conventions, config)
            configured = str(config_file) if config_file else FILE_NAME if profile.files.has(FILE_NAME) else None
            source = f"as {configured} says" if configured else "detected"
            print(f"{repository.address}, {branch} at {commit[:10]}: {source}", flush=True)
            for warning in [*await services.forges.open(repository).warnings(), *profile.warnings]:
                findings.add("note", "files", warning)

            started, was_prepared = time.monotonic(), await environments.is_prepared(profile)
            async with Runner(f"doctor-{new_id()}", environments, profile, emit).on(commit, "the base") as bench:
                name = "set-up and services" if profile.services else "set-up"
                if bench.failure:
                    findings.add("FAIL", name, bench.failure.what, time.monotonic() - started, bench.failure.log)
                else:
                    how = (
                        "from the kept environment"
                        if was_prepared
                        else one_line(profile.setup or "nothing to install", 100)
                    )
                    findings.add("ok", name, how, time.monotonic() - started)
                    outcomes = {
                        name: await bench.run(name) for name, check in profile.checks.items() if not check.ci_only
                    }
                    _judge(findings, profile, outcomes)
        print(services.secrets.redact("\n".join(findings.lines)))
    if not configured:
        print(f"\nTo pin or correct this, save it as {FILE_NAME}. Try it first with --config FILE.\n")
        print("\n".join(_as_toml(profile)))
    return int(findings.failed)


def _judge(findings: _Findings, profile: Profile, outcomes: Mapping[str, Outcome]) -> None:
    """A check that fails on the base can still serve, if its failures can be told from new ones."""
    for name, check in profile.checks.items():
        command = one_line(check.run, 80) + ("" if check.cwd == "." else f" in {check.cwd}")
        if check.paths and not matching(check.paths, profile.files.paths):
            findings.add("FAIL", name, "Its `paths` match no file, so it would never run. Give them from the root.")
        if not (outcome := outcomes.get(name)):
            findings.add("note", name, AWAITS_CI)
            continue
        passed = f"{outcome.tests.passed_count:,} passed" if outcome.tests else ""
        if outcome.error:
            state, text = "FAIL", outcome.error
        elif outcome.found_no_tests:
            state, text = "note", "it found no test to run"
        elif outcome.passed:
            state, text = "ok", passed or "passed"
        elif outcome.comparable:
            failing = count(outcome.failures.total(), "failing test" if outcome.tests else "finding")
            names = listing([one_line(each, 80) for each in outcome.failures])
            state, text = "note", f"{passed}{passed and ', '}{failing} on the base: {names}"
        else:
            state, text = "FAIL", f"exit code {outcome.exit_code}, with failures that cannot be told from new ones"
        warning = mostly_failing(name, outcome, outcome)
        findings.add(
            state, name, f"{command}: {text}", outcome.seconds, outcome.log if state == "FAIL" or warning else ""
        )
        if warning:
            findings.add("FAIL", name, warning)
    suites = [each for name, each in outcomes.items() if each.tests or runs_tests(name, profile.checks[name])]
    if not any(each.tests.passed_count if each.tests else each.passed for each in suites):
        why = "No test passed" if suites else "No check runs tests"
        findings.add("FAIL", "tests", f"{why}, so no change can be verified. Name a test command in {FILE_NAME}.")


def _as_toml(profile: Profile) -> Iterator[str]:
    def value(given: object) -> str:
        return json.dumps(given, ensure_ascii=False)  # For strings and lists of them, JSON is TOML.

    yield f"setup = {value(profile.setup or '')}\n\n[checks]"
    for name, check in (profile.checks or {"test": Check(run="YOUR TEST COMMAND")}).items():
        fields = ", ".join(f"{key} = {value(each)}" for key, each in check.model_dump(exclude_defaults=True).items())
        key = name if name.isascii() and name.replace("-", "_").isidentifier() else value(name)
        yield f"{key} = {value(check.run) if check == Check(run=check.run) else f'{{ {fields} }}'}"
    yield '\n# [env]\n# DATABASE_URL = "…"\n\n# [services.database]\n# start = "…"\n# ready = "…"'
