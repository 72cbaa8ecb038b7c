"""Which model does which job."""

from pullwright.core.settings import Settings
from pullwright.core.settings.models import ROLES, Role, Roles
from pullwright.core.threads.thread import Repository, Request
from pullwright.models.catalog import choose_models

MANAGER = "anthropic:claude-haiku-5-5"  # for handing the coding to Claude Code


def model_for(settings: Settings, role: Role, request: Request, repository: Repository) -> str | None:
    """The repository's choice, else the channel's, else the team's. None stands for the default."""
    name = repository.address.casefold()
    by_repository = {key.casefold(): roles for key, roles in settings.repo_models.items()}
    tables = [
        Roles(code=request.model),
        *map(by_repository.get, repository.listed_as(settings.default_forge)),
        by_repository.get(f"{name.partition('/')[0]}/*") if repository.is_on_a_forge else None,
        settings.channel_models.get(request.channel),
        _team(settings),
    ]
    named = (getattr(table, each) for each in (role, "code") for table in tables if table)
    manages = role == "code" and settings.delegate != "off" and settings.anthropic_api_key
    return next(filter(None, named), MANAGER if manages else None)


def check_models(settings: Settings, asked: str | None = None) -> None:
    """Raises `UsageError` unless every model that the settings name can be called."""
    for name in (asked, *other_models(settings)):
        choose_models(settings, name)


def other_models(settings: Settings) -> list[str]:
    """All that the settings name besides the team's model for `code`."""
    team = _team(settings).model_copy(update={"code": None})
    tables = [team, *settings.channel_models.values(), *settings.repo_models.values()]
    return list(filter(None, [*(getattr(table, role) for table in tables for role in ROLES), settings.fallback_model]))


def _team(settings: Settings) -> Roles:
    return Roles(
        plan=settings.plan_model, code=settings.model, review=settings.review_model, advise=settings.advise_model
    )
