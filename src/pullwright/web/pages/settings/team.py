"""The team's defaults, repositories, routing and budgets: one form each, over fields of `Settings`."""

from collections.abc import Sequence
from typing import NamedTuple

from fastapi import APIRouter, Response

from pullwright.channels.registry import titles
from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings, variable_name
from pullwright.core.settings.choices import as_text
from pullwright.service.service import Service
from pullwright.web.pages.rendering import page, see
from pullwright.web.pages.settings.forms import EFFORTS, Typed, refusal
from pullwright.web.viewer import Admin, Viewer


class Field(NamedTuple):
    name: str
    label: str
    hint: str
    empty: str = ""  # what an empty one means, or an example
    options: Sequence[tuple[str, str]] = ()
    lines: bool = False


class Sheet(NamedTuple):
    title: str
    about: str
    fields: Sequence[Field]
    names_repositories: bool = False


_PLANNING = [("off", "When asked"), ("auto", "When the agent sees fit"), ("on", "Always")]
_REVIEWING = [("on", "Always"), ("off", "Never")]
SHEETS = {
    "defaults": Sheet(
        "Defaults",
        "For every run, in the service and in a terminal.",
        [
            Field("model", "Model", "As provider:model.", "The provider's default"),
            Field("effort", "Effort", "How long the model thinks.", options=[("", "The model's default"), *EFFORTS]),
            Field("plan_model", "Model for plans", "Reads the code and writes the plan.", "The same"),
            Field("review_model", "Model for reviews", "Judges a change with fresh eyes.", "The same"),
            Field("advise_model", "Model for advice", "The agent may ask it when it is stuck.", "None"),
            Field("fallback_model", "Fallback model", "Takes over when a model fails.", "None"),
            Field("plan", "Plan first", "A repository's own setting comes first.", options=_PLANNING),
            Field("self_review", "Challenge", "A fresh context tries to break each change.", options=_REVIEWING),
            Field("repair_rounds", "Repair rounds", "How often the agent may mend failed checks.", "2"),
        ],
    ),
    "repositories": Sheet(
        "Repositories",
        "Where the agent works.",
        [
            Field("default_repo", "Default repository", "For a task that names none.", "owner/name"),
            Field(
                "enabled_repos",
                "Enabled repositories",
                "One on each line, as owner/name or owner/*. Work in any other is refused.",
                "All that the operator allows",
                lines=True,
            ),
        ],
        names_repositories=True,
    ),
    "budgets": Sheet(
        "Budgets",
        "In US dollars, for model calls. A run that reaches one keeps its work, and waits.",
        [
            Field("budget_usd", "For each run", "It asks before it spends as much again.", "10"),
            Field("person_daily_budget_usd", "For each person, a day", "Days end at midnight UTC.", "No limit"),
            Field("team_daily_budget_usd", "For the team, a day", "Calls on people's own keys count too.", "No limit"),
        ],
    ),
}


def router(service: Service) -> APIRouter:
    routes = APIRouter()
    for name, sheet in (SHEETS | {"routing": _routing(service.settings)}).items():
        _add(routes, service, f"/settings/{name}", sheet)
    return routes


def _routing(settings: Settings) -> Sheet:
    fields = [
        Field(name, form.label, f"One on each line: {form.place}, then = and the repository.", form.example, lines=True)
        for name, form in settings.route_forms().items()
    ]
    about = (
        f"Where a request goes when it names no repository. Whoever may ask in {titles('or')} can reach each of these."
    )
    return Sheet("Routing", about, fields, names_repositories=True)


def _add(routes: APIRouter, service: Service, path: str, sheet: Sheet) -> None:
    team, settings = service.services.team, service.settings
    allowed = [
        forge.spelled(name)
        for forge in service.forges
        for name in (*(f"{owner}/*" for owner in forge.allowed_owners), *forge.allowed_repositories)
    ]

    def show(viewer: Viewer, typed: Typed, error: UsageError | None = None, saved: bool = False) -> Response:
        values = dict(settings) | {"default_repo": settings.team_repo}
        texts = {each.name: as_text(values[each.name], "\n") for each in sheet.fields}
        return page(
            "settings/team.html",
            viewer,
            here=path,
            sheet=sheet,
            typed=texts | {name: text for name, text in typed.items() if name not in team.fixed},
            fixed={name: variable_name(name) for name in team.fixed},
            limits=allowed if sheet.names_repositories else (),
            saved=saved,
            **refusal(error),
        )

    @routes.get(path)
    async def team_settings(viewer: Admin, saved: bool = False) -> Response:
        await team.refresh()
        return show(viewer, {}, saved=saved)

    @routes.post(path)
    async def change_team(viewer: Admin, typed: Typed) -> Response:
        ours = {each.name: typed[each.name] for each in sheet.fields if each.name in typed}
        try:
            await service.preferences.change_team(viewer, ours)
        except UsageError as error:
            return show(viewer, ours, error)
        return see(f"{path}?saved=1")
