"""CI on GitHub, and the state of pull requests as git has it, checked against GitHub's schemas."""

import hmac
import json
import re
import subprocess
import uuid
from urllib.parse import parse_qs

from tests.fakes.github import _error, _sent, conforming
from tests.fakes.github_talk import EVENTS, PAGE, SECRET, FakeGitHubTalk, now, user
from tests.fakes.server import Response, Webhook
from tests.projects import git


def job_log(command, output):
    steps = ["##[group]Run actions/checkout@v4", "Fetching the repository", f"##[group]Run {command}", output]
    lines = [*steps, "##[error]Process completed with exit code 1.", "Post job cleanup.", "Removing credentials"]
    return "".join(f"2026-01-31T12:00:00.0000000Z {line}\n" for line in lines)


def _progress(conclusion):
    return {"status": "completed" if conclusion else "in_progress", "conclusion": conclusion}


class FakeGitHubCi(FakeGitHubTalk):
    """A conclusion of None is a job that still runs."""

    def __init__(self, root):
        super().__init__(root)
        self.runs, self.jobs, self.checks, self.annotations, self.logs = [], {}, [], {}, {}
        self.reruns, self.may_rerun = [], True
        self.events = EVENTS
        self.may_read_checks = True
        self.workflow_token = "read"  # None if we lack the permission to read the repository's administration
        self.undecided = 0  # how often it will say that it has not worked out whether a pull request can be merged

    def head(self, number=1):
        return git(self.root / f"{self.home}.git", "rev-parse", self.pulls[number - 1]["head"]["ref"])

    def workflow(self, commit, logs=None, **conclusions):
        """A run of the workflow `CI`, or the end of the attempt that is under way."""
        run = next((each for each in self.runs if each["head_sha"] == commit and not each["conclusion"]), None)
        if not run:
            run = {"id": next(self._ids), "name": "CI", "workflow_id": 1, "event": "pull_request", "run_attempt": 1}
            self.runs.append(run := run | {"head_sha": commit, "check_suite_id": next(self._ids)})
        ends = set(conclusions.values())
        run |= _progress(None if None in ends else "failure" if "failure" in ends else "success")
        self._set_jobs(run, conclusions)
        for job in self.jobs[run["id"]]:
            self.logs[job["id"]] = (logs or {}).get(job["name"], job_log("make", f"{job['name']} went wrong"))
        done = [
            each for each in self.checks if each["check_suite"]["id"] == run["check_suite_id"] and each["conclusion"]
        ]
        hooks = [self.webhook("check_run", "github-actions[bot]", action="completed", check_run=each) for each in done]
        if run["conclusion"]:
            hooks.append(self.webhook("workflow_run", "github-actions[bot]", action="completed", workflow_run=run))
        return hooks

    def check(self, commit, name, conclusion, summary="", annotations=()):
        check = {"id": next(self._ids), "name": name, "head_sha": commit, "check_suite": {"id": next(self._ids)}}
        check |= {"app": {"id": 9, "slug": "scanner"}, "output": {"title": name, "summary": summary}}
        self.checks.append(check := check | _progress(conclusion))
        self.annotations[check["id"]] = [conforming("CheckAnnotation", each) for each in annotations]
        return self.webhook("check_run", "scanner[bot]", action="completed", check_run=check)

    def status(self, commit, context, state, description=""):
        status = {"id": next(self._ids), "context": context, "state": state, "description": description}
        self.statuses.setdefault(commit, []).append(status)
        return self._event("status", sha=commit, **status)

    def pushed(self, branch):
        return self._event("push", ref=f"refs/heads/{branch}", deleted=False)

    def synchronized(self, number=1):
        return self.webhook("pull_request", "ada", action="synchronize", pull_request=self._subject(number))

    def close(self, number=1, *, merged, at="2030-01-31T12:00:00Z"):
        self.pulls[number - 1] |= {
            "state": "closed",
            "merged": merged,
            "closed_at": at,
            "merged_at": at if merged else None,
        }
        return self.webhook("pull_request", "ada", action="closed", pull_request=self._subject(number))

    def reopen(self, number=1):
        self.pulls[number - 1] |= {"state": "open", "closed_at": None}
        return self.webhook("pull_request", "ada", action="reopened", pull_request=self._subject(number))

    def _event(self, event, **payload):
        payload |= {"repository": self.sending(), "sender": user("ada")}
        body = json.dumps(conforming(f"Webhook{event.title()}", payload))
        signature = "sha256=" + hmac.new(SECRET.encode(), body.encode(), "sha256").hexdigest()
        headers = {"x-github-event": event, "x-github-delivery": str(uuid.uuid4()), "x-hub-signature-256": signature}
        return Webhook("/webhooks/github", headers, body)

    def _set_jobs(self, run, conclusions):
        jobs = [
            {"id": next(self._ids), "name": name, "head_sha": run["head_sha"], **_progress(conclusion)}
            for name, conclusion in conclusions.items()
        ]
        suite = {"check_suite": {"id": run["check_suite_id"]}, "app": {"id": 15368, "slug": "github-actions"}}
        others = [each for each in self.checks if each["check_suite"] != suite["check_suite"]]
        self.checks = others + [each | suite for each in jobs]
        self.jobs[run["id"]] = [each | {"run_id": run["id"], "started_at": now()} for each in jobs]

    def _listed(self, request, schema, key, items):
        page = self._page(request, items)
        query = request.target.partition("?")[2]
        if page.headers:
            page.headers["link"] = page.headers["link"].replace("?", f"?{re.sub(r'(^|&)page=[0-9]+', '', query)}&")
        assert len(page.body) <= PAGE
        return Response(conforming(schema, {"total_count": len(items), key: page.body}), headers=page.headers)

    def _answer(self, request):
        if found := re.fullmatch(r"/log-storage/(\d+)", request.path):
            return Response(status=400) if "authorization" in request.headers else Response(self.logs[int(found[1])])
        return super()._answer(request)

    def _app(self, route, request):
        response = super()._app(route, request)
        for holder in {"GET /app": [response.body], "GET /app/installations": response.body}.get(route, ()):
            holder["events"] = self.events
        return response

    def _repository(self, route, name, request):
        if found := re.fullmatch(r"GET /pulls/(\d+)", route):
            return Response(conforming("PullRequest", self._as_it_stands(int(found[1]))))
        if route == "GET /actions/permissions/workflow":
            if not self.workflow_token:
                return _error(403, "Resource not accessible by integration")
            settings = {"default_workflow_permissions": self.workflow_token, "can_approve_pull_request_reviews": False}
            return Response(conforming("ActionsGetDefaultWorkflowPermissions", settings))
        if route == "GET /actions/runs":
            [commit] = parse_qs(request.target.partition("?")[2])["head_sha"]
            runs = [each for each in reversed(self.runs) if each["head_sha"] == commit]
            return self._listed(request, "ReposOwnerRepoActionsRunsGetResponse200", "workflow_runs", runs)
        if found := re.fullmatch(r"GET /actions/runs/(\d+)/jobs", route):
            jobs = self.jobs[int(found[1])]
            return self._listed(request, "ReposOwnerRepoActionsRunsRunIdJobsGetResponse200", "jobs", jobs)
        if found := re.fullmatch(r"GET /actions/jobs/(\d+)/logs", route):
            if self.logs[int(found[1])] is None:
                return _error(410, "Gone")
            return Response(status=302, headers={"location": f"{self.url}/log-storage/{found[1]}?signature=s"})
        if found := re.fullmatch(r"POST /actions/runs/(\d+)/rerun-failed-jobs", route):
            _sent("ReposOwnerRepoActionsRunsRunIdRerunFailedJobsPostBody", request)
            return self._rerun(next(each for each in self.runs if each["id"] == int(found[1])))
        if found := re.fullmatch(r"GET /commits/(\w+)/check-runs", route):
            if not self.may_read_checks:
                return _error(403, "Resource not accessible by integration")
            checks = [each for each in reversed(self.checks) if each["head_sha"] == found[1]]
            return self._listed(request, "ReposOwnerRepoCommitsRefCheckRunsGetResponse200", "check_runs", checks)
        if found := re.fullmatch(r"GET /check-runs/(\d+)/annotations", route):
            return self._page(request, self.annotations[int(found[1])])
        if found := re.fullmatch(r"GET /commits/(\w+)/status", route):
            latest = {each["context"]: {"id": 1} | each for each in self.statuses.get(found[1], [])}
            return self._listed(request, "CombinedCommitStatus", "statuses", list(latest.values()))
        return super()._repository(route, name, request)

    def _rerun(self, run):
        if not (self.may_rerun and run["conclusion"]):
            return _error(403, "This workflow is already running" if self.may_rerun else "Resource not accessible")
        ends = {job["name"]: job["conclusion"] for job in self.jobs[run["id"]]}
        self._set_jobs(run, {name: None if end == "failure" else end for name, end in ends.items()})
        run |= _progress(None) | {"run_attempt": run["run_attempt"] + 1}
        self.reruns.append(run["id"])
        return Response({}, 201)

    def _as_it_stands(self, number):
        pull, head = self.pulls[number - 1], self.head(number)
        merge = ["git", "-C", self.root / f"{self.home}.git", "merge-tree", "--write-tree", head, pull["base"]["ref"]]
        mergeable = None if self.undecided else subprocess.run(merge, capture_output=True).returncode == 0
        self.undecided = max(self.undecided - 1, 0)
        return pull | {"head": pull["head"] | {"sha": head}, "mergeable": mergeable}
