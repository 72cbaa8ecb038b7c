"""What GitHub knows of a pull request and its CI: Actions, other apps' check runs, and commit statuses."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from typing import Any

from pullwright.core.errors import ApiError
from pullwright.core.text.plain import one_line, printable
from pullwright.core.threads.thread import ForgeId
from pullwright.forges.ci import Ci, Job, JobState
from pullwright.forges.github.api import GitHubApi
from pullwright.forges.github.job_logs import Excerpt
from pullwright.forges.github.remote import STATUS_CONTEXT
from pullwright.forges.github.reviews import as_pull
from pullwright.forges.reviews import Pull

MOST_JOBS = 1000
# Any other is undecided: it was cancelled, or waits for a person.
_STATES: dict[str, JobState] = {
    "pending": "running",
    "success": "passed",
    "neutral": "skipped",
    "skipped": "skipped",
    "failure": "failed",
    "error": "failed",
    "timed_out": "failed",
    "startup_failure": "failed",
}

log = logging.getLogger(__name__)


class GitHubCi(Ci):
    def __init__(self, api: GitHubApi, repository: str) -> None:
        self._api, self._name, self._route = api, repository, f"/repos/{repository}"

    async def pull(self, address: str) -> Pull:
        return as_pull(await self._call("GET", f"/pulls/{address.rpartition('/')[2]}"), self._name)

    async def jobs(self, commit: str) -> list[Job]:
        """A commit keeps the runs that later ones have replaced."""
        runs = await self._all(f"/actions/runs?head_sha={commit}", "workflow_runs")
        jobs = []
        for run in {(each["workflow_id"], each["event"]): each for each in runs}.values():
            jobs += await self._jobs_of(run)
        suites = {each.get("check_suite_id") for each in runs} - {None}
        checks = await self._all(f"/commits/{commit}/check-runs", "check_runs")
        for check in {((each.get("app") or {}).get("id"), each["name"]): each for each in checks}.values():
            if (check.get("check_suite") or {}).get("id") not in suites:
                words = "\n".join(filter(None, map((check.get("output") or {}).get, ("title", "summary", "text"))))
                app = (check.get("app") or {}).get("slug") or ""
                jobs.append(Job(one_line(check["name"]), _state(check), "check", check["id"], words=words, app=app))
        for status in await self._all(f"/commits/{commit}/status", "statuses"):
            if status["context"] != STATUS_CONTEXT:
                state, words = _STATES.get(status["state"], "undecided"), status.get("description") or ""
                jobs.append(Job(one_line(status["context"]), state, "status", status["id"], words=words))
        return jobs

    async def report(self, job: Job, redact: Callable[[str], str]) -> str:
        if job.kind == "job":
            excerpt = Excerpt()
            download = self._api.download(self._name, f"{self._route}/actions/jobs/{job.id}/logs")
            async with contextlib.aclosing(download) as chunks:
                async for chunk in chunks:
                    await asyncio.to_thread(excerpt.feed, chunk)
            return excerpt.text(redact)
        notes = await self._all(f"/check-runs/{job.id}/annotations") if job.kind == "check" else []
        notes.sort(key=lambda each: each.get("annotation_level") != "failure")
        lines = [f"{each['path']}:{each['start_line']}: {each.get('message') or ''}" for each in notes[:50]]
        return redact(printable("\n".join([job.words, *lines])))

    async def token_may_write(self) -> bool:
        try:
            found = await self._call("GET", "/actions/permissions/workflow")
        except ApiError as error:
            if not error.refused:
                raise
            return error.status != 404  # A server without Actions has no such route.
        return bool(found["default_workflow_permissions"] != "read")

    async def rerun(self, run: ForgeId) -> bool:
        try:
            await self._call("POST", f"/actions/runs/{run}/rerun-failed-jobs", json={})
        except ApiError as error:
            if not error.refused:
                raise
            log.warning("The failed jobs were not run again. %s That needs write access to actions.", error)
            return False
        return True

    async def _jobs_of(self, run: Any) -> list[Job]:
        """A run stands for its jobs unless they are needed. Until it has ended, none of them can be run again."""
        name, attempt = one_line(run.get("name") or "workflow"), run.get("run_attempt") or 1
        whole = Job(name, _state(run), "workflow", run["id"], words=f"The workflow ended as {run.get('conclusion')}.")
        if whole.state in ("passed", "skipped") and attempt == 1:
            return [whole]
        jobs = [
            Job(one_line(f"{name} / {each['name']}"), _state(each), "job", each["id"], run["id"], attempt)
            for each in await self._all(f"/actions/runs/{run['id']}/jobs", "jobs")
        ]
        if whole.state == "passed":  # Its failures are ones that the workflow allows.
            return [each for each in jobs if each.state == "passed"] or [whole]
        told = any(each.state == whole.state for each in jobs)
        return jobs if told else [*jobs, whole]

    async def _all(self, path: str, key: str = "") -> list[Any]:
        """The oldest first. Empty if the credentials may not read it, or the server has no such thing."""
        found: list[Any] = []
        try:
            found = await self._api.all(self._name, self._route + path, MOST_JOBS, key, once=True)
        except ApiError as error:
            if not error.refused:
                raise
            self.blind = self.blind or error.status == 403
            log.info("Part of CI cannot be read. %s", error)
        return sorted(found, key=lambda each: each.get("id", 0))

    async def _call(self, method: str, path: str, **options: Any) -> Any:
        return await self._api.call(self._name, method, self._route + path, once=True, **options)


def _state(item: Any) -> JobState:
    return _STATES.get(item.get("conclusion"), "undecided") if item.get("status") == "completed" else "running"
