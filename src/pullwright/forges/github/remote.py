"""A repository on GitHub or GitHub Enterprise Server."""

import contextlib
import logging
import re
import time
from dataclasses import replace
from typing import Any, Literal, Protocol
from urllib.parse import quote

from pullwright.core.errors import ApiError, ForgeError, PullwrightError, UsageError, unless_refused
from pullwright.core.text.plain import whole_lines
from pullwright.core.threads.thread import Person, Repository
from pullwright.forges.bodies import revised
from pullwright.forges.git import Git
from pullwright.forges.github.api import GitHubApi, ending_of
from pullwright.forges.github.marks import mark_of, marked
from pullwright.forges.github.proxy.access import GitHubAccess
from pullwright.forges.github.proxy.rules import basic_credential, sandbox_host
from pullwright.forges.remote import Address, Asker, CommitState, Issue, PullRequest, Remote

LONGEST_BODY = 65_536
NAME_HOLDS_FOR = 1  # seconds, so that calls which come together share one look at where the repository is
STATUS_CONTEXT = "pullwright/verdict"
TO_READY = "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }"
_TO_DRAFT = "mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }"

log = logging.getLogger(__name__)


class Follow(Protocol):
    async def __call__(self, repository: Repository, *, sure: bool) -> Repository: ...


class GitHubRemote(Remote):
    def __init__(
        self, repository: Repository, git: Git, api: GitHubApi, follow: Follow, fork: str | None = None
    ) -> None:
        super().__init__(repository, git)
        self._api, self._name, self._fork = api, repository.address, fork
        self._follow, self._now, self._holds_until = follow, repository, 0.0

    async def address(self, *, renew: bool = False) -> Address:
        await self._locate()
        token = await self._api.token(self._name, "write", renew=renew)
        header = f"Authorization: Basic {basic_credential(token)}"
        url = f"{self._api.server_url}/{self._fork or self._name}.git"
        # For this address alone: Git LFS would add it to the server's storage links, which bring their own.
        config = {f"http.{url}.extraHeader": header, "credential.helper": ""}
        config[f"http.{url}.followRedirects"] = "false"  # git would send the header on to any host.
        return Address(url, config, fetch_options=("--no-tags",) if self._fork else ())  # Other threads trust the tags.

    async def check(self) -> None:
        credentials = "the App" if self._api.is_app else "GITHUB_TOKEN"
        try:
            found = await self._call("GET", "")
        except ApiError as error:
            if error.status == 401:
                fix = "GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY" if self._api.is_app else "that it has not expired"
                raise UsageError(f"GitHub does not accept {credentials}. Check {fix}.") from None
            if error.status in (403, 404, 422):
                raise UsageError(
                    f"The repository {self._name} does not exist on GitHub, or {credentials} has no access to it. "
                    "Check the name. For a folder on this machine, give its path."
                ) from None
            raise
        if found.get("archived"):
            raise UsageError(f"{self._name} is archived, so nothing can be pushed to it. Unarchive it first.")
        if not self._api.is_app and found.get("permissions", {}).get("push") is False:
            raise UsageError(f"GITHUB_TOKEN cannot write to {self._name}. Use a token that can, or your own fork.")

    async def check_branch(self, branch: str) -> None:
        await self._locate(sure=True)

    def explain_push(self, complaint: str) -> str:
        if not re.search(r"without .workflows?. (?:permission|scope)", complaint):
            return ""
        needs = "the App needs write access to them" if self._api.is_app else "GITHUB_TOKEN needs the workflow scope"
        return f" To change workflows, {needs}."

    async def fate(self, pull_request: str) -> Literal["open", "merged", "closed"]:
        await self._locate()
        with unless_refused(404):  # Publishing then looks for it by its branch.
            return ending_of(await self._pull(pull_request)) or "open"
        return "open"

    async def base_of(self, pull_request: str) -> str | None:
        with contextlib.suppress(ApiError):  # git can still tell whether the base is there.
            return (await self._pull(pull_request)).get("base", {}).get("ref") or None
        return None

    async def renamed(self, branch: str) -> str | None:
        """GitHub redirects a branch's old name to its new one."""
        with unless_refused():
            return str((await self._call("GET", f"/branches/{quote(branch)}"))["name"])
        return None

    def fork(self, name: str) -> "GitHubRemote":
        return GitHubRemote(self.repository, self.git, self._api, self._follow, fork=name)

    async def person(self) -> Person | None:
        if (configured := await super().person()) or self._api.is_app:
            return configured
        try:
            user = await self._api.call(self._name, "GET", "/user")
        except ApiError:  # The token of a workflow has no user.
            return None
        return self._api.person(user)

    async def open_pull_request(self, request: PullRequest) -> str | None:
        await self._locate()
        fields = {"title": request.title, "body": request.body, "draft": request.draft or not request.ready}
        try:
            if not (pull := await self._find(request.branch)):
                if not request.opens:
                    return None
                asker = request.asker if request.asker and await request.asker.is_known() else None
                return await self._create({**fields, "head": request.branch, "base": request.base}, asker)
            await self._update(pull, request)
        except ApiError as error:
            fix = " The credentials need write access to pull requests." if error.status in (403, 404) else ""
            if "no commits between" in error.detail.lower():
                raise ForgeError(
                    f"{request.base} already has every commit of {request.branch}, so there is no pull request to open."
                ) from None
            raise ForgeError(
                f"The branch {request.branch} is pushed, but its pull request could not be written. {error}{fix} "
                "A follow-up tries again."
            ) from None
        return str(pull["html_url"])

    async def post_status(self, commit: str, *, state: CommitState, description: str, link: str | None) -> bool:
        await self._locate()
        status = {"context": STATUS_CONTEXT, "state": state, "target_url": link}
        status["description"] = re.sub("[^\0-\uffff]", "?", description)  # GitHub refuses characters of four bytes.
        try:
            with contextlib.suppress(ApiError):
                posted = await self._api.all(self._name, f"/repos/{self._name}/commits/{commit}/statuses", once=True)
                ours = [each for each in posted if each["context"] == STATUS_CONTEXT]
                # The newest is first, and it alone is shown.
                if ours and all(ours[0].get(key) == status[key] for key in ("state", "description")):
                    return True
            await self._call("POST", f"/statuses/{commit}", json=status)
        except ApiError as error:  # The pull request has the verdict anyway.
            log.warning("The verdict was not posted as a status. %s That needs write access to statuses.", error)
            return error.refused
        return True

    async def mark_ready(self, pull_request: str) -> bool:
        if not (pull := await self._pull(pull_request)).get("draft"):
            return True
        with unless_refused():
            return not (await self._api.query(self._name, TO_READY, id=pull.get("node_id"))).get("errors")
        return False

    async def write_issue(self, issue: Issue) -> int:
        await self._locate()
        body = marked(whole_lines(issue.body, LONGEST_BODY - 100), issue.mark)
        if not (number := issue.number):
            route = f"/repos/{self._name}/issues?state=all&since={issue.since:%Y-%m-%dT%H:%M:%SZ}"
            issues = await self._api.all(self._name, route, once=True)
            found = [each["number"] for each in issues if mark_of(each) == issue.mark]
            if not (number := min(found, default=None)):
                made = await self._call("POST", "/issues", json={"title": issue.title, "body": body}, once=True)
                return int(made["number"])
        state = {"state": issue.state} if issue.state else {}
        await self._call("PATCH", f"/issues/{number}", json={"body": body, **state}, once=True)
        return number

    def sandbox_access(self) -> GitHubAccess:
        async def token(name: str) -> str:
            return await self._api.sandbox_access(self._name).token(name)  # by the name that it has by then

        access = self._api.sandbox_access(self._name)
        return replace(access, token=token, now=self._locate, granted_as=tuple(self._now.listed_as("github")))

    async def origin(self) -> str:
        return f"https://{sandbox_host(self._api.server_url)}/{self._name}.git"

    async def _locate(self, *, sure: bool = False) -> Repository:
        """It may move during a run, and another repository may then take its name."""
        if sure or time.monotonic() > self._holds_until:
            self._now = await self._follow(self._now, sure=sure)
            if self._fork:
                with contextlib.suppress(ApiError):  # It may be private.
                    found = await self._api.call(self._now.address, "GET", f"/repos/{self._fork}", once=True)
                    self._fork = found.get("full_name") or self._fork
            self._name, self._holds_until = self._now.address, time.monotonic() + NAME_HOLDS_FOR
        return self._now

    async def _update(self, pull: Any, request: PullRequest) -> None:
        """The title stays while its work is on the branch."""
        changes = {"title": request.title} if request.retitles else {}
        if body := revised(pull.get("body") or "", request):
            changes["body"] = body[:LONGEST_BODY]
        if pull.get("base", {}).get("ref", request.base) != request.base and request.opens:
            changes["base"] = request.base
        if changes:
            await self._call("PATCH", f"/pulls/{pull['number']}", json=changes)
        if not request.ready and pull.get("draft") is False:
            with contextlib.suppress(ApiError):  # Not every repository has drafts. The first line still warns.
                await self._api.query(self._name, _TO_DRAFT, id=pull.get("node_id"))

    async def _create(self, fields: dict[str, Any], asker: Asker | None) -> str:
        try:
            if asker:  # With a person as its author, only the mark keeps its text from being taken for their request.
                route = f"/repos/{self._name}/pulls"
                theirs = {**fields, "body": marked(fields["body"].rstrip(), "pull-request")}
                made = await asker.act(lambda token: self._api.call_as(token, "POST", route, json=theirs))
                return str(made["html_url"])
            return str((await self._call("POST", "/pulls", json=fields))["html_url"])
        except PullwrightError as error:
            detail = error.detail if isinstance(error, ApiError) else ""
            if fields["draft"] and "draft pull requests are not supported" in detail.lower():
                return await self._create({**fields, "draft": False}, asker)
            if pull := await self._find(fields["head"]):  # The write worked and its reply was lost.
                return str(pull["html_url"])
            if not asker:
                raise
            log.warning("A pull request in %s could not be opened as its asker: %s", self._name, error)
            return await self._create({**fields, "body": f"{fields['body']}\n{await asker.give_up()}"}, None)

    async def _find(self, branch: str) -> Any:
        head = f"{self._name.partition('/')[0]}:{branch}"
        pulls = await self._call("GET", "/pulls", params={"head": head, "state": "open"})
        return next((pull for pull in pulls if pull.get("head", {}).get("ref", branch) == branch), None)

    async def _pull(self, address: str) -> Any:
        return await self._call("GET", f"/pulls/{address.rpartition('/')[2]}")

    async def _call(self, method: str, path: str, **options: Any) -> Any:
        return await self._api.in_repository(self._name, method, path, **options)
