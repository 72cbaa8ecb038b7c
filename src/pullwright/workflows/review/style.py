"""How a repository wants to be reviewed: what people have written, and a draft from their past reviews."""

import contextlib
import functools

from pullwright.agent.prompts import render
from pullwright.core.errors import UsageError
from pullwright.core.text.plain import as_data, clip, count, printable
from pullwright.core.threads.events import Emit
from pullwright.core.threads.thread import Repository, Request, Run
from pullwright.forges.registry import Forges
from pullwright.models.roles import model_for
from pullwright.repo.disk import Disk
from pullwright.store.repositories.reviews import LONGEST_STYLE
from pullwright.workflows.services import Services

FILES = ("REVIEW.md", ".github/REVIEW.md")
FEWEST_COMMENTS, MOST_COMMENTS = 5, 200


async def known_as(forges: Forges, repository: Repository) -> Repository:
    """A clone of a repository on a forge shares its style and its pull requests."""
    if repository.forge == "local":
        with contextlib.suppress(UsageError):
            origin = await forges.locate(await forges.open(repository).origin())
            return origin if origin.is_on_a_forge else repository
    return repository


async def styles(disk: Disk, repository: Repository, base: str) -> list[tuple[str, str]]:
    """Each with where it is from."""
    files = await disk.mirror(repository).files(base, FILES)
    stored = await disk.store.styles.get((await known_as(disk.forges, repository)).key)
    found = [("its stored style", stored.text)] if stored else []
    found += [(f"its {name}, which outweighs any other", printable(files.text(name)).strip()) for name in FILES]
    return [(name, clip(text, LONGEST_STYLE)) for name, text in found if text]


async def draft(services: Services, repository: Repository, request: Request, emit: Emit) -> str:
    """It is stored nowhere: a person reads it first."""
    from pullwright.agent.caller import Caller
    from pullwright.agent.meter import Meter

    if not repository.is_on_a_forge:
        raise UsageError(
            f"A style is drafted from reviews on {services.forges.default.title}. Give --repo as owner/name."
        )
    comments = await services.forges.reviews(repository).by_maintainers(MOST_COMMENTS)
    if len(comments) < FEWEST_COMMENTS:
        raise UsageError(
            f"{repository.address} has {count(len(comments), 'review comment')} by its maintainers, and a draft needs "
            f"{FEWEST_COMMENTS}. Write the style yourself, in {FILES[0]}."
        )
    settings = services.settings
    today = functools.partial(services.store.spending.today, Run(id="", thread="", request=request))
    models = services.models(model_for(settings, "review", request, repository))
    caller = Caller(models, Meter(settings, (), today, emit), settings.model_retries, emit)
    said = "\n".join(as_data(f"comment on {path}", clip(text, 800)) for path, text in comments)
    return printable(await caller.chat(render("review_style"), services.secrets.redact(said)))
