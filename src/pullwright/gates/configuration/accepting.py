"""Decides on a configuration that a model proposes. Nothing that the model says of it counts."""

import re
from dataclasses import dataclass

from pullwright.core.errors import UsageError
from pullwright.core.repository.config import Configuration, RepoConfig
from pullwright.core.text.plain import as_data, listing
from pullwright.ecosystems import is_dependency_file
from pullwright.gates.configuration.choosing import Attempt, Chooser
from pullwright.gates.configuration.health import FEW_OF_A_SUITE
from pullwright.gates.proof.sides import is_docs, is_test_path
from pullwright.repo.profile.patterns import matching
from pullwright.repo.profile.written import parse_repo_config

SOURCE = "a configuration that a model worked out, and that passed our trial"
_KEYS = ("setup", "setup_inputs", "checks", "env", "services", "tools")


class Refused(Exception):
    """The message is for the model."""


@dataclass(frozen=True)
class Break:
    """An edit of the source that a test must notice."""

    path: str
    old: str
    new: str


async def accept(chooser: Chooser, toml: str, fault: Break) -> Attempt:
    """Raises `Refused` unless, in fresh sandboxes, named tests pass on the base and one fails with the break."""
    config = _parsed(toml)
    broken = await _broken_commit(chooser, config, fault)
    attempt = await chooser.attempt(chooser.rules.completed(Configuration(source=SOURCE, config=config, by_model=True)))
    try:
        _check_the_base(attempt)
        await _check_the_break(chooser, attempt, broken, fault)
    except Refused:
        await chooser.environments.discard(attempt.health.profile)
        raise
    return attempt


def _parsed(toml: str) -> RepoConfig:
    try:
        config = parse_repo_config(toml.encode(), "Your configuration")
        for check in (config.checks or {}).values():
            matching(check.paths, ())
    except UsageError as error:
        raise Refused(str(error)) from None
    if others := sorted(config.model_fields_set - set(_KEYS)):
        raise Refused(f"Leave out {listing(others)}. You may give only {', '.join(_KEYS)}.")
    if not config.checks or any(check.ci_only for check in config.checks.values()):
        raise Refused("Give at least one check under [checks], and none that is `ci_only`.")
    return config.model_copy(update={"setup": config.setup or ""})


async def _broken_commit(chooser: Chooser, config: RepoConfig, fault: Break) -> str:
    mirror, commit, path = chooser.environments.mirror, chooser.rules.commit, fault.path.removeprefix("./")
    commands = " ".join([config.setup or "", *(check.run for check in (config.checks or {}).values())])
    named = path in {word.removeprefix("./") for word in re.findall(r"[\w./-]+", commands)}
    if is_test_path(path) or is_docs(path) or is_dependency_file(path) or named:
        raise Refused(f"Break the code under test. {path} is a test, a document, a manifest or part of a command.")
    content = (await mirror.files(commit, [path])).contents.get(path)
    if content is None:
        raise Refused(f"The repository has no file {path}. Give the path from its root.")
    if not fault.old or fault.old == fault.new or content.count(fault.old.encode()) != 1:
        raise Refused(f"`old` must occur exactly once in {path}, and `new` must differ from it.")
    return await mirror.overlay(commit, {path: content.replace(fault.old.encode(), fault.new.encode())})


def _check_the_base(attempt: Attempt) -> None:
    health = attempt.health
    for name, outcome in health.outcomes.items():
        few_fail = outcome.comparable and len(outcome.failed_tests) <= len(outcome.passed_tests) * FEW_OF_A_SUITE
        if not (outcome.passed or (outcome.tests and few_fail)):
            summary = "; ".join(filter(None, [outcome.as_evidence().summary, outcome.why_partial]))
            raise Refused(f"The check `{name}` does not pass ({summary}).\n{as_data('its output', outcome.log)}")
    if health.unreported:
        raise Refused(
            f"We saw no test pass in {listing([f'`{name}`' for name in health.unreported])}, only an exit code. "
            "Have it print TAP, or name a JUnit report in `junit`. If it runs no tests, name it `lint` or `types`."
        )
    if not health.passing:
        raise Refused("We saw no test pass. Use a runner that we know, print TAP, or name a JUnit report in `junit`.")


async def _check_the_break(chooser: Chooser, attempt: Attempt, broken: str, fault: Break) -> None:
    profile, suites = attempt.health.profile, attempt.health.suites
    runner, log = chooser.baseline(profile).runner, ""
    async with runner.on(broken, "the deliberate break", set_up=profile.needs_setup([fault.path])) as bench:
        for name, base in suites.items():
            outcome = await bench.run(name)
            if outcome.tests and set(outcome.tests.failed) & set(base.passed_tests):
                return
            log = outcome.log
    raise Refused(
        "With your break, no test that had passed ran and failed. Either the tests do not run the repository's own "
        f"files, or the break is one that they miss, or it keeps them from loading.\n{as_data('the output', log)}"
    )
