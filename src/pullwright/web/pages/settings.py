"""All that is under `/settings`, but for the pages about logins."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from pullwright.engine.service import Service
from pullwright.web.pages import settings_credentials, settings_own, settings_schedules, settings_styles, settings_team
from pullwright.web.pages.rendering import page
from pullwright.web.viewer import Admin

ACTIONS_A_PAGE = 50


def router(service: Service) -> APIRouter:
    routes = APIRouter()
    for module in (settings_own, settings_team, settings_styles, settings_schedules, settings_credentials):
        routes.include_router(module.router(service))

    @routes.get("/settings/audit")
    async def audit_log(viewer: Admin, before: Annotated[int | None, Query(gt=0, lt=1 << 62)] = None) -> Response:
        actions = await service.store.audit.latest(ACTIONS_A_PAGE + 1, before)
        return page("settings/audit.html", viewer, actions=actions[:ACTIONS_A_PAGE], more=actions[ACTIONS_A_PAGE:])

    return routes
