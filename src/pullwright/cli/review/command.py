"""The commands `review` and `review-style`."""

import sys
from collections.abc import Mapping
from pathlib import Path

from pullwright.app import App, open_app
from pullwright.channels.hidden import shown
from pullwright.cli.run.running import check_machine, execute, terminal_author
from pullwright.cli.terminal.progress import spending
from pullwright.cli.terminal.pull_names import PullName, on_its_forge
from pullwright.cli.terminal.reading import read_text
from pullwright.core.errors import NotFound, UsageError
from pullwright.core.settings import Settings
from pullwright.core.text.plain import as_data, clip, one_line
from pullwright.core.threads.events import Event, ModelReplied
from pullwright.core.threads.thread import Person, Request, Thread
from pullwright.core.verdicts.reviews import Reviewing
from pullwright.models.roles import check_models
from pullwright.repo.mirrors.mirror import DETACHED
from pullwright.workflows.review import style
from pullwright.workflows.review.requests import REVIEW
from pullwright.workflows.review.subjects import fetch, review_thread
from pullwright.workflows.verify.revisions import USUAL_BASES


async def review(
    settings: Settings,
    environ: Mapping[str, str],
    target: str | None,
    *,
    repo: str | None,
    base: str | None,
    model: str | None,
    post: bool,
    as_json: bool,
) -> int:
    async with open_app(settings, environ) as app:
        check_models(app.services.settings, model)
        await check_machine(app)
        if named := PullName.parse(target or ""):
            thread, description = await _pull_request(app, named, repo, base, post=post)
        elif post:
            raise UsageError("Only a pull request's review can be posted. Name one, or leave out --post.")
        else:
            thread, description = await _branch(app, target, repo, base), ""
        try:
            thread = await app.services.store.thread(thread.id)
        except NotFound:
            await app.services.store.add_thread(thread)
        request = Request(author=await terminal_author(app, thread), model=model)
        return await execute(app, thread, request, REVIEW, as_json=as_json, context=description)


async def review_style(
    settings: Settings, environ: Mapping[str, str], repo: str | None, *, draft: bool, file: Path | None, clear: bool
) -> int:
    if draft + bool(file) + clear > 1:
        raise UsageError("Give one of --draft, --set and --clear.")
    async with open_app(settings, environ) as app:
        services, repository = app.services, await on_its_forge(app.services.forges, repo)
        person = await services.forges.open(repository).person() or Person(name="the operator", email="")
        if draft:
            check_models(app.services.settings)
            print(await style.draft(services, repository, Request(author=person), _show_cost))
            print(f"Edit it, then commit it as {style.FILES[0]} or store it with --set FILE.", file=sys.stderr)
        elif file or clear:
            await services.store.styles.set(repository.key, read_text(file, "The style") if file else "", person.name)
            print(f"The review style of {repository.address} is {'stored' if file else 'removed'}.", file=sys.stderr)
        elif stored := await services.store.styles.get(repository.key):
            print(stored.text)
        else:
            print(f"{repository.address} has no stored review style. Try --draft, or --set FILE.", file=sys.stderr)
    return 0


async def _show_cost(event: Event) -> None:
    if isinstance(event, ModelReplied):
        print(f"Used {spending(event.usage)}.", file=sys.stderr)


async def _pull_request(
    app: App, named: PullName, repo: str | None, base: str | None, *, post: bool
) -> tuple[Thread, str]:
    """Its thread, and its description."""
    repository, pull = await named.find(app.services.forges, repo, base)
    if pull.ending:
        raise UsageError(f"{pull.address} is {pull.ending}. To review it anyway, check it out and name its branch.")
    description = as_data(
        "the pull request's title and description", clip(f"{pull.title}\n\n{shown(pull.body)}", 10_000)
    )
    return review_thread(repository, Reviewing(number=named.number, posts=post), pull.base), description


async def _branch(app: App, branch: str | None, repo: str | None, base: str | None) -> Thread:
    repository = await app.services.forges.locate("." if repo is None else repo)
    if repository.forge == "local":
        folder = Path(repository.address)
        if not await app.git.maybe(folder, "rev-parse", "--verify", "HEAD") and not branch:
            raise UsageError(f"The current branch of {folder} has no commits yet. Commit the change first.")
        branch = branch or await app.git.maybe(folder, "symbolic-ref", "--short", "HEAD") or DETACHED
        heads = (await app.services.disk.mirror(repository).branches()).heads
        base = base or await app.git.maybe(folder, "symbolic-ref", "--short", "refs/remotes/origin/HEAD")
        if not (base := base or next((each for each in USUAL_BASES if each in heads), None)):
            raise UsageError(f"It is not plain which branch {one_line(branch)} is to be compared with. Give --base.")
    elif not branch:
        raise UsageError(f"Name the pull request or the branch of {repository.address} to review.")
    thread = review_thread(repository, subject := Reviewing(branch=branch), base or "")
    scope = await fetch(app.services.disk, thread, subject)
    if scope.start == scope.head:
        raise UsageError(
            f"{one_line(branch)} has no commit that {scope.base_branch} lacks. "
            "Commit the change on a branch, or give another --base."
        )
    return thread.model_copy(update={"base_branch": scope.base_branch})
