"""The list of threads, the form for a new one, and what an empty dashboard shows."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel, Field

from pullwright.core.access.identity import OPERATOR
from pullwright.core.errors import PullwrightError, UsageError
from pullwright.core.text.plain import printable
from pullwright.core.threads.thread import UNFINISHED, Status
from pullwright.models.catalog import DEFAULTS
from pullwright.service.service import Service
from pullwright.store.threads.ledger import new_id
from pullwright.store.threads.listing import Listed, Search
from pullwright.web.pages.rendering import page, repository_name, see
from pullwright.web.refusals import status_of
from pullwright.web.viewer import SignedIn, Viewer

ROWS = 50
LONGEST_NAME = 1000
NEEDS_ME = "needs-me"
VIEWS: dict[str, tuple[str, tuple[Status, ...]]] = {
    "": ("Any status", ()),
    NEEDS_ME: ("Needs you", ()),
    "active": ("Running", UNFINISHED),
    "waiting": ("Waiting", ("waiting",)),
    "verified": ("Verified", ("verified",)),
    "checked": ("Checked", ("checked",)),
    "unverified": ("Unverified", ("unverified",)),
    "answered": ("Answered", ("answered",)),
    "reviewed": ("Reviewed", ("reviewed",)),
    "failed": ("Failed", ("failed",)),
    "cancelled": ("Stopped", ("cancelled",)),
}


class Filters(BaseModel):
    q: str = Field(default="", max_length=200)
    show: str = ""
    repo: str = ""
    mine: bool = False
    before: int | None = Field(default=None, ge=0, le=10**18)


class TaskForm(BaseModel):
    task: str = ""
    repo: str = ""
    base: str = ""
    model: str = ""
    plan: Literal["", "yes", "no"] = ""
    key: str = Field(default="", max_length=200)


def router(service: Service) -> APIRouter:
    routes, store = APIRouter(), service.store

    async def repositories(viewer: Viewer) -> list[str]:
        known = await store.listing.repositories()
        readable = await viewer.readable(known)
        return known if readable is None else readable

    async def task_form(viewer: Viewer, form: TaskForm, error: str = "") -> dict[str, Any]:
        settings, forges = await service.services.personal_keys.keyed_for(viewer.id), service.forges
        keys = [key for key in await repositories(viewer) if key.startswith("/") or forges.at(key)]
        return {
            "form": form,
            "key": new_id(),
            "error": error,
            "default_repo": settings.team_repo and repository_name(settings.team_repo, forges),
            "addresses": [forges.spelled(key) for key in keys[:200]],
            "models": [f"{each}:{name}" for each, name in DEFAULTS.items() if getattr(settings, f"{each}_api_key")],
        }

    @routes.get("/")
    async def threads(request: Request, viewer: SignedIn, asked: Annotated[Filters, Query()]) -> Response:
        if asked.show not in VIEWS:
            raise UsageError(f"`show` must be one of: {', '.join(filter(None, VIEWS))}.")
        if not ((readable := await repositories(viewer)) or viewer.unchecked):
            examine = getattr(request.app.state, "examine", None)  # `doctor` is a layer above, so `serve` hands it in.
            findings = await examine() if examine and viewer.is_admin else []
            return page("welcome.html", viewer, findings=findings, **await task_form(viewer, TaskForm()))
        search = Search(
            # A terminal's run names no asker.
            me=("", *OPERATOR)
            if viewer.is_operator
            else [viewer.id, *(each.identity for each in await store.people.links(viewer.id))],
            repositories=[key for key in readable if asked.repo in ("", key)],
            words=printable(asked.q),
            statuses=VIEWS[asked.show][1],
            mine=asked.mine,
        )

        async def find(*, needs_me: bool, **onward: str) -> tuple[list[Listed], dict[str, object] | None]:
            rows = await store.listing.find(search, needs_me=needs_me, before=asked.before, limit=ROWS + 1)
            kept = asked.model_dump(exclude_defaults=True) | onward
            return rows[:ROWS], kept | {"before": rows[ROWS - 1].number} if len(rows) > ROWS else None

        leads = asked.show == NEEDS_ME or (asked.before is None and asked.show in ("", "waiting"))
        urgent, more_urgent = await find(needs_me=True, show=NEEDS_ME) if leads else ([], None)
        others, older = await find(needs_me=False) if asked.show != NEEDS_ME else ([], None)
        groups = {"urgent": urgent, "more_urgent": more_urgent, "others": others, "older": older}
        return page("threads.html", viewer, status=200, asked=asked, views=VIEWS, repositories=readable, **groups)

    @routes.get("/threads/new")
    async def new_thread(viewer: SignedIn) -> Response:
        return page("new_thread.html", viewer, **await task_form(viewer, TaskForm()))

    @routes.post("/threads")
    async def start(viewer: SignedIn, form: Annotated[TaskForm, Form()]) -> Response:
        try:
            if not form.task.strip():
                raise UsageError("The task is empty. Say what should change.")
            if not (form.repo.strip() or service.services.settings.team_repo):
                raise UsageError("Name the repository, as owner/name. There is no default one.")
            repo, base, model = _name("repository", form.repo), _name("base", form.base), _name("model", form.model)
            plan = form.plan == "yes" if form.plan else None
            run = await service.orders.start(viewer, form.task, repo, base, model, printable(form.key), plan)
        except PullwrightError as error:
            return page("new_thread.html", viewer, status=status_of(error), **await task_form(viewer, form, str(error)))
        store.drafts.watch(run.thread)
        return see(f"/threads/{run.thread}")

    return routes


def _name(what: str, typed: str) -> str | None:
    if len(name := typed.strip()) > LONGEST_NAME or not name.isprintable():
        raise UsageError(f"The {what} must be one line of at most {LONGEST_NAME:,} characters. Type it again.")
    return name or None
