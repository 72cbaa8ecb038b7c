"""All that is under `/settings`, but for the pages about logins."""

import re
from typing import Annotated

from fastapi import APIRouter, Query, Response

from pullwright.forges.registry import Forges
from pullwright.service.service import Service
from pullwright.store.people.audit import Action
from pullwright.web.pages.rendering import page
from pullwright.web.pages.settings import credentials, own, schedules, styles, team
from pullwright.web.viewer import Admin, Viewer

ACTIONS_A_PAGE = 50
HIDDEN = "(a repository that you cannot read)"
_ABOUT_ONE = re.compile(r"(?s)(Changed the review style of|\w+ schedule \w+ of) (.+)")
# Not a route's team/project, which stands before a =.
_LISTED = re.compile(r"(?<![\w./:-])[\w.:-]+(?:/[\w.-]+)+(?=,|$)")


def router(service: Service) -> APIRouter:
    routes = APIRouter()
    for module in (own, team, styles, schedules, credentials):
        routes.include_router(module.router(service))

    @routes.get("/settings/audit")
    async def audit_log(viewer: Admin, before: Annotated[int | None, Query(gt=0, lt=1 << 62)] = None) -> Response:
        actions = await service.store.audit.latest(ACTIONS_A_PAGE + 1, before)
        shown = await _as_seen_by(viewer, actions[:ACTIONS_A_PAGE], service.forges)
        return page("settings/audit.html", viewer, actions=shown, more=actions[ACTIONS_A_PAGE:])

    return routes


async def _as_seen_by(viewer: Viewer, actions: list[Action], forges: Forges) -> list[Action]:
    """Being an admin opens no repository. Entries are stored as text, so their repositories are read from that."""
    listing = {f"Changed {field}" for field in ("default_repo", "enabled_repos", *viewer.access.settings.route_forms())}
    named = {name: forges.split(name) for each in actions for name in _repositories_in(each, listing)}
    keys = {name: forge.repository(path).key for name, (forge, path) in named.items()}
    if (readable := await viewer.readable(set(keys.values()))) is None:
        return actions

    def name_or_hidden(found: re.Match[str]) -> str:
        return found[0] if keys[found[0]] in readable else HIDDEN

    def seen(action: Action) -> Action:
        if (about := _ABOUT_ONE.fullmatch(action.what)) and keys[about[2]] not in readable:
            return action._replace(what=f"{about[1]} {HIDDEN}", old="", new="")
        if action.what in listing:
            old, new = (_LISTED.sub(name_or_hidden, each) for each in (action.old, action.new))
            return action._replace(old=old, new=new)
        return action

    return list(map(seen, actions))


def _repositories_in(action: Action, listing: set[str]) -> list[str]:
    if about := _ABOUT_ONE.fullmatch(action.what):
        return [about[2]]
    return _LISTED.findall(f"{action.old}, {action.new}") if action.what in listing else []
