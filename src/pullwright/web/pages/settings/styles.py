"""Each repository's stored review style."""

from datetime import UTC, datetime

from fastapi import APIRouter, Response

from pullwright.core.errors import NotAllowed, UsageError
from pullwright.core.text.plain import printable
from pullwright.service.service import Service
from pullwright.web.pages.rendering import page, see
from pullwright.web.pages.settings.forms import Typed, refusal
from pullwright.web.viewer import Admin, Viewer
from pullwright.workflows.review.style import known_as

PATH = "/settings/styles"


def router(service: Service) -> APIRouter:
    routes, store, services = APIRouter(), service.store, service.services

    async def show(
        viewer: Viewer, repo: str, text: str | None, error: UsageError | NotAllowed | None = None, saved: bool = False
    ) -> Response:
        stored = await store.styles.all()
        found = {services.forges.spelled(key): each for key, each in stored.items() if await viewer.may_read(key)}
        styles = [(name, each, datetime.fromtimestamp(each.updated, UTC)) for name, each in found.items()]
        text = found[repo].text if text is None and repo in found else text
        return page("settings/styles.html", viewer, styles=styles, repo=repo, text=text, saved=saved, **refusal(error))

    @routes.get(PATH)
    async def review_styles(viewer: Admin, repo: str = "", saved: bool = False) -> Response:
        return await show(viewer, repo, None, saved=saved)

    @routes.post(PATH)
    async def change_style(viewer: Admin, typed: Typed) -> Response:
        repo, text = printable(typed.get("repo", "")).strip(), typed.get("text", "")
        try:
            repository = await known_as(services.forges, await viewer.locate(repo))
            old = await store.styles.get(repository.key)
            await store.styles.set(repository.key, text, viewer.signature)
        except (UsageError, NotAllowed) as error:
            return await show(viewer, repo, text, error)
        texts = [each.text if each else "" for each in (old, await store.styles.get(repository.key))]
        if texts[0] != texts[1]:
            name = repository.spelled(service.settings.default_forge)
            await store.audit.record(viewer.id, f"Changed the review style of {name}", *texts)
        return see(f"{PATH}?saved=1")

    return routes
