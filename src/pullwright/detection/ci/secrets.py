"""Whether a push to a branch, or its pull request, starts CI that holds secrets. What we cannot tell counts as yes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pullwright.core.repository.files import Files, Table, dig, table
from pullwright.core.text.plain import named
from pullwright.detection.ci import gitlab
from pullwright.detection.ci.documents import listed, load, text_of
from pullwright.detection.ci.expressions import Partial, may_hold
from pullwright.detection.ci.github import WORKFLOWS, events_of
from pullwright.detection.shell.syntax import Unreadable

_DEEPEST = 10  # GitHub's own limit for workflows that call each other
# These give each build the secrets in their settings, so their files show none.
_OTHER_SYSTEMS = r"""(?ix)
      \.(?:circleci|buildkite|woodpecker|semaphore|teamcity|tekton|azure-pipelines|(?:gitea|forgejo)/workflows)/.+
    | \.(?:travis|drone|woodpecker|cirrus)\.(?:ya?ml|star|jsonnet) | vercel\.json | netlify\.toml
    | (?:\.?\w+/)?(?:azure-pipelines[^/]*|bitbucket-pipelines|\.?appveyor|cloudbuild|buildspec|bitrise|codemagic)\.ya?ml
    | (?:\.?\w+/)?Jenkinsfile[^/]*
"""
# These need no file at all. They are known by what they report on a commit.
_BUILDERS = re.compile(
    r"(?i)continuous-integration|\b(?:ci/circleci|jenkins|buildkite|teamcity|travis|drone|semaphore|appveyor|bamboo"
    r"|azure.pipelines|codebuild|cloud.build|xcode.cloud|bitrise|codemagic|harness|concourse"
    r"|vercel|netlify|cloudflare|amplify|railway|heroku)\b"
)
_BY_DEFAULT = "by default"  # stands for the permissions of a token that may write unless its job says otherwise
_OF_A_PULL_REQUEST = ("pull_request", "pull_request_target")
# GitHub requests the code owners' reviews by itself.
_OUR_ACTIONS = "opened synchronize reopened edited ready_for_review converted_to_draft review_requested"
_ACTIONS = dict.fromkeys(_OF_A_PULL_REQUEST, _OUR_ACTIONS.split()) | {
    "workflow_run": ["requested", "in_progress", "completed"],
    "deployment": ["created"],
    "deployment_status": ["created"],
}
# With these a token changes code or releases, or logs in to a cloud. The others only comment and report.
_POWERS = ("id-token", "contents", "packages", "actions", "deployments", "pages")
# GitHub's own runners
_HOSTED = re.compile(r"(?i)(?:ubuntu|windows|macos)-(?:latest|slim|[\d.]+)(?:-(?:arm|arm64|intel|x?large))?")
_SECRET = re.compile(r"(?i)(?<![\w.-])secrets(?![\w-])(?:\s*(?:\.\s*|\[\s*')([\w-]+))?")
_TAKES_THE_CHANGE = re.compile(r"head[._](?:sha|ref|branch)|refs/pull|pull/.*/(?:head|merge)|merge_commit|pr checkout")
# The evaluator takes these as they are in a build that goes well, and `a || 'b'` as 'b'.
_GUESSED = re.compile(r"(?i)\b(?:success|failure|cancelled)\s*\(\s*\)|cache-hit|\|\|\s*'[^']*'(?!\s*[=!]=)")


@dataclass(frozen=True)
class Push:
    branch: str
    base: str  # of its pull request
    default: str  # the repository's default branch
    token_may_write: bool = False  # in a job that names no permissions


def secrets_for(files: Files, push: Push) -> str:
    """Which file gives the push's builds what, in words for a reply. Empty if none does."""
    return next(_reasons(files, push), "")


def builder_among(reporters: Iterable[str]) -> str:
    """The same, from the names of the checks and statuses that other systems have put on a commit."""
    found = next(filter(None, map(_BUILDERS.search, reporters)), None)
    return f"{named(found[0])} builds this repository, and keeps them in its own settings" if found else ""


def _reasons(files: Files, push: Push) -> Iterator[str]:
    workflows = {}
    for path in files.matching(WORKFLOWS):
        try:
            workflows[path] = load(files, path)
        except Unreadable:
            yield f"{named(path)} cannot be read"
    granted = _BY_DEFAULT if push.token_may_write else None
    for path, event in _started(workflows, push):
        for action in _ACTIONS.get(event, [""]):
            if held := _Build(workflows, event, _contexts(event, action, push)).holds(workflows[path], granted):
                yield f"{named(path)} {held}"
    others = files.matching(_OTHER_SYSTEMS)
    if files.has(gitlab.MAIN_FILE) and gitlab.Pipeline(files).may_build(push.branch, push.base, push.default):
        others.insert(0, gitlab.MAIN_FILE)
    yield from (f"{named(path)} is for a system that keeps them in its own settings" for path in others)


def _started(workflows: dict[str, Table], push: Push) -> list[tuple[str, str]]:
    """Each workflow with the event that starts it. Filters on paths are taken to let it through."""
    started = [
        (path, event)
        for path, workflow in workflows.items()
        for event, filters in events_of(workflow).items()
        if _starts(event, table(filters), push)
    ]
    for path, _ in started:  # The list grows, since one that follows a workflow can be followed too.
        name = text_of(workflows[path].get("name")) or path
        for other, workflow in workflows.items():
            if "workflow_run" in (events := events_of(workflow)) and (other, "workflow_run") not in started:
                filters = table(events, "workflow_run")
                names = [text_of(each) for each in listed(filters.get("workflows"))] or [name]
                if (name in names or _matches(name, names)) and _lets_through(filters, push.branch):
                    started.append((other, "workflow_run"))
    return started


def _starts(event: str, filters: Table, push: Push) -> bool:
    if event == "push":
        only_tags = filters.keys() & {"tags", "tags-ignore"} and not filters.keys() & {"branches", "branches-ignore"}
        return not only_tags and _lets_through(filters, push.branch)
    if event in _OF_A_PULL_REQUEST:
        types = set(map(text_of, listed(filters.get("types"))))
        return bool(not types or types.intersection(_ACTIONS[event])) and _lets_through(filters, push.base)
    return event in ("create", "deployment", "deployment_status")


def _lets_through(filters: Table, branch: str) -> bool:
    wanted, ignored = ([text_of(each) for each in listed(filters.get(key))] for key in ("branches", "branches-ignore"))
    return (not wanted or _matches(branch, wanted)) and not _matches(branch, ignored)


def _matches(name: str, patterns: list[str]) -> bool:
    """GitHub's filters, in which the last pattern that matches decides."""
    last = next((each for each in reversed(patterns) if _fits(name, each.removeprefix("!"))), "!")
    return not last.startswith("!")


def _fits(name: str, pattern: str) -> bool:
    """Follows all positions at once, since a regular expression with many stars can take for ever."""
    reached = {0}
    for part, repeat in re.findall(r"(\*\*/?|\*|\[[\w-]+\]|\\.|.)([?+]?)", pattern):
        if part == "**/":
            reached |= {end for end in range(min(reached) + 1, len(name) + 1) if name[end - 1] == "/"}
            continue
        many, optional = part[0] == "*" or repeat == "+", part[0] == "*" or repeat == "?"
        following = set(reached) if optional else set[int]()
        for at, character in enumerate(name):
            if (at in reached or (many and at in following)) and _stands_for(part, character):
                following.add(at + 1)
        if not (reached := following):
            return False
    return len(name) in reached


def _stands_for(part: str, character: str) -> bool:
    if part[0] == "*":
        return part == "**" or character != "/"
    if part[0] == "[" and len(part) > 1:
        return any(low <= character <= (high or low) for low, high in re.findall(r"(\w)(?:-(\w))?", part))
    return character == part[-1]


def _contexts(event: str, action: str, push: Push) -> Table:
    payload = Partial(action=action, repository=Partial(default_branch=push.default))
    github = Partial(event_name=event, event=payload, ref_type="branch")
    if event == "push":
        github |= {"ref": f"refs/heads/{push.branch}", "ref_name": push.branch, "base_ref": "", "head_ref": ""}
        payload |= {"ref": github["ref"], "pull_request": None}
    elif event in _OF_A_PULL_REQUEST:
        github |= {"base_ref": push.base, "head_ref": push.branch}
        payload["pull_request"] = Partial(merged=False, base=Partial(ref=push.base), head=Partial(ref=push.branch))
        if event == "pull_request":
            github |= {"ref": "refs/pull/1/merge", "ref_name": "1/merge"}
    elif event == "workflow_run":
        payload["workflow_run"] = Partial(head_branch=push.branch)
    return {"github": github}


@dataclass(frozen=True)
class _Build:
    """A runner is sent all that its job names, so a step's own `if` protects nothing.

    An action, local or not, sees only what its job has.
    """

    workflows: dict[str, Table]
    event: str
    contexts: Table

    def holds(self, workflow: Table, granted: Any = None, *, passed: bool = True, depth: int = 0) -> str:
        """A called workflow has the permissions that were `granted` to it, and secrets only if some were `passed`."""
        for job in self._running(table(workflow, "jobs")):
            permissions = job.get("permissions", workflow.get("permissions", granted))
            gets_secrets = passed or "environment" in job
            secret = _secret_in([workflow.get("env"), job]) if gets_secrets else ""
            if gets_secrets and job.get("secrets") == "inherit":
                secret = "passes on all secrets"
            called = text_of(job.get("uses")).removeprefix("./")
            if called in self.workflows and depth < _DEEPEST and self.workflows[called] is not workflow:
                held = self.holds(self.workflows[called], permissions, passed=bool(secret), depth=depth + 1)
            else:
                held = secret or (self._power_of(job, permissions) if self._runs_the_change(job) else "")
            if held:
                return held
        return ""

    def _running(self, jobs: Table) -> list[Table]:
        """A job with no condition of its own is skipped with any that it needs."""
        skipped = [name for name, job in jobs.items() if not self._may_hold(dig(job, "if"))]
        for gone in skipped:
            for name, job in jobs.items():
                if name not in skipped and gone in listed(dig(job, "needs")) and dig(job, "if") is None:
                    skipped.append(name)
        return [table(job) for name, job in jobs.items() if name not in skipped]

    def _may_hold(self, condition: Any) -> bool:
        if isinstance(condition, str):
            condition = _GUESSED.sub(lambda found: "|| unknown" if found[0][0] == "|" else "unknown", condition)
        return may_hold(condition, self.contexts)

    def _runs_the_change(self, job: Table) -> bool:
        """Two events check out the base unless they are told otherwise. Mostly they label or comment."""
        if self.event not in ("pull_request_target", "workflow_run") or "uses" in job:
            return True
        used = [text_of(dig(step, "uses")) for step in listed(job.get("steps"))]
        return any(each.startswith("./") or "download-artifact" in each for each in used) or any(
            map(_TAKES_THE_CHANGE.search, _texts(job))
        )

    def _power_of(self, job: Table, permissions: Any) -> str:
        if permissions == _BY_DEFAULT:
            return "names no `permissions`, so its token may be able to write"
        if permissions == "write-all":
            return "grants write-all"
        if power := next((each for each in _POWERS if dig(permissions, each) == "write"), None):
            return f"grants {power}: write"
        return "" if all(map(_HOSTED.fullmatch, _runners(job))) else "may use a self-hosted runner"


def _runners(job: Table) -> Iterator[str]:
    """The labels that it may run on."""
    matrix = table(job, "strategy", "matrix")
    for label in _texts(job.get("runs-on")):
        if not (found := re.fullmatch(r"\$\{\{ *matrix\.([\w.-]+) *\}\}", label)):
            yield label
            continue
        axis, *path = found[1].split(".")
        values = [*listed(matrix.get(axis)), *(dig(each, axis) for each in listed(matrix.get("include")))]
        yield from list(_texts([dig(each, *path) for each in values])) or [label]


def _secret_in(value: Any) -> str:
    for text in _texts(value):
        for expression in (each.partition("}}")[0] for each in text.split("${{")[1:]):
            for name in _SECRET.findall(expression):
                if name.upper() != "GITHUB_TOKEN":
                    return "uses a secret"
    return ""


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
