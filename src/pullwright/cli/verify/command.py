"""`pullwright verify`: the gates on uncommitted work, a commit, a branch, a pull request or recent history."""

import asyncio
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pullwright.app import App, open_app
from pullwright.cli.run.running import EXIT_CODES, check_machine
from pullwright.cli.run.summary import print_verification
from pullwright.cli.terminal.interrupts import on_interrupt
from pullwright.cli.terminal.progress import Progress
from pullwright.cli.terminal.pull_names import PullName, on_its_forge
from pullwright.cli.terminal.reading import read_config
from pullwright.cli.terminal.screen import json_line
from pullwright.cli.verify.history import Row, print_table, rate
from pullwright.core.errors import PullwrightError, UsageError
from pullwright.core.settings import Settings
from pullwright.core.threads.events import Event
from pullwright.core.threads.thread import Repository, Result
from pullwright.workflows.reports.verdict import job_summary
from pullwright.workflows.verify import subjects
from pullwright.workflows.verify.history import MOST_SEARCHED, Commit, with_code_and_tests
from pullwright.workflows.verify.judging import judge
from pullwright.workflows.verify.pull_requests import pull_request
from pullwright.workflows.verify.revisions import Revisions, open_revisions
from pullwright.workflows.verify.subjects import Subject

SHORT_HASH = 7  # digits. Fewer are more likely to be a pull request's number.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    target: str | None
    repo: str | None
    base: str | None
    config: Path | None
    history: int | None
    as_json: bool
    markdown: Path | None


async def verify(settings: Settings, environ: Mapping[str, str], options: Options) -> int:
    if options.history is not None and options.history < 1:
        raise UsageError("--history takes a number of commits, 1 or more.")
    if options.history and (options.target is not None or options.base is not None):
        raise UsageError("--history compares each recent commit with its parent. Give it no revision or --base.")
    if options.history and options.markdown:
        raise UsageError("--markdown reports on one change. Give it without --history.")
    config = read_config(options.config)
    async with open_app(settings, environ) as app:
        await app.git.check()
        verifier = _Verifier(app, options, config)
        work = asyncio.create_task(verifier.history(options.history) if options.history else verifier.one())

        def stop() -> None:
            work.cancel()

        on_interrupt(stop)
        return await work


def _append(path: Path | None, text: str) -> None:
    if not path:
        return
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}. Name another file.") from None


class _Verifier:
    def __init__(self, app: App, options: Options, config: str | None) -> None:
        self._app, self._services, self._options, self._config = app, app.services, options, config
        self._progress = Progress(spends=False)

    async def one(self) -> int:
        try:
            subject = await self._subject()
            await check_machine(self._app)
        except asyncio.CancelledError:
            raise PullwrightError("Stopped before anything was verified.") from None
        _append(self._options.markdown, "")  # Better to learn before the checks that it cannot be written.
        with self._progress:
            result = await self._result(subject)
        if self._options.as_json:
            print(json_line(result.public()))
        else:
            print_verification(result, self._described(subject), self._progress.elapsed)
        _append(self._options.markdown, job_summary(result, self._described(subject)))
        return EXIT_CODES.get(result.status, 1)

    async def history(self, wanted: int) -> int:
        try:
            revisions = await self._revisions()
            commits = await with_code_and_tests(revisions, wanted)
            searched = f"of {revisions.repository.address} (up to {MOST_SEARCHED:,} are searched)"
            if not commits:
                raise UsageError(f"Of the latest commits {searched}, none changed both code and tests.")
            await check_machine(self._app)
        except asyncio.CancelledError:
            raise PullwrightError("Stopped before anything was verified.") from None
        rows: list[Row] = []
        with self._progress as progress:
            if len(commits) < wanted:
                progress.say(f"Of the latest commits {searched}, only {len(commits)} changed both code and tests.")
            for commit in commits:
                progress.say(f"Commit {len(rows) + 1} of {len(commits)}")
                began = progress.elapsed
                rows.append(Row(commit, await self._result_in_history(revisions, commit), progress.elapsed - began))
                if rows[-1].result.status == "cancelled":
                    break
        if self._options.as_json:
            self._progress.say(rate(rows))
            print(json_line([row.result.public() for row in rows]))
        else:
            print_table(rows)
        return max(EXIT_CODES.get(row.result.status, 1) for row in rows)

    async def _subject(self) -> Subject:
        target, repo, base = self._options.target, self._options.repo, self._options.base
        if target is None:
            return await subjects.uncommitted(await self._revisions(), base)
        if (name := PullName.parse(target)) and not (target.isdigit() and await self._is_revision(target)):
            repository, pull = await name.find(self._services.forges, repo, base)
            return await pull_request(self._services.disk, await self._revisions(repository), name.number, pull)
        return await subjects.named(await self._revisions(), target, base)

    async def _is_revision(self, number: str) -> bool:
        """Digits alone may be a pull request or a short hash."""
        home = await on_its_forge(self._services.forges, self._options.repo)
        if home.is_on_a_forge:
            return len(number) >= SHORT_HASH and bool(await (await self._revisions()).commit(number))
        if not await (await self._revisions()).commit(number):
            forge = self._services.forges.default
            raise UsageError(
                f"The revision '{number}' does not exist in {home.address}. "
                f"A pull request's number needs a repository on {forge.title}. {forge.how_to_connect}"
            )
        return True

    async def _revisions(self, repository: Repository | None = None) -> Revisions:
        repo = self._options.repo
        repository = repository or await self._services.forges.locate("." if repo is None else repo)
        return await open_revisions(repository, self._services.disk.mirror(repository), self._app.git)

    async def _result(self, subject: Subject) -> Result:
        commit = subject.head if subject.committed else None
        self._progress.say(f"Verifying {subject.repository.address}: {self._described(subject)}")
        try:
            return await judge(self._services, subject, self._config, self._emit)
        except asyncio.CancelledError:
            return Result(thread="", status="cancelled", reason="Stopped before a verdict.", commit=commit)
        except UsageError:
            raise
        except PullwrightError as error:
            return self._failed(commit, str(error))

    async def _result_in_history(self, revisions: Revisions, commit: Commit) -> Result:
        """Whatever is wrong with one commit, the others are still judged."""
        try:
            return await self._result(await subjects.between(revisions, commit.parent, commit.id, []))
        except asyncio.CancelledError:
            return Result(thread="", status="cancelled", reason="Stopped before a verdict.", commit=commit.id)
        except UsageError as error:
            return self._failed(commit.id, str(error))
        except Exception as error:
            log.exception("Verifying %s failed", commit.id)
            return self._failed(commit.id, f"Unexpected failure ({type(error).__name__}). See pullwright.log.")

    def _failed(self, commit: str | None, why: str) -> Result:
        self._progress.say(f"Failed: {(why := self._services.secrets.redact(why))}")
        return Result(thread="", status="failed", reason=why, commit=commit)

    def _described(self, subject: Subject) -> str:
        name = f"{subject.head[:10]} ({subject.title})" if subject.committed else subject.title
        return self._services.secrets.redact(f"{name}, against {subject.start[:10]}")

    async def _emit(self, event: Event) -> None:
        self._progress.show(event)
