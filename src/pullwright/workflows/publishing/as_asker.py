"""Opens a pull request in the name of whoever asked for it."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from pullwright.core.access.identity import NOBODY
from pullwright.core.access.people import SignedOut
from pullwright.core.threads.events import Emit, Notice
from pullwright.core.threads.thread import Run
from pullwright.forges.registry import Forges
from pullwright.store.store import Store
from pullwright.workflows.publishing.grants import Grants

T = TypeVar("T")


class AsAsker:
    def __init__(self, store: Store, forges: Forges, run: Run, emit: Emit) -> None:
        self._store, self._request, self._thread, self._emit = store, run.request, run.thread, emit
        self._forge, self._login = forges.get(run.request.asker.service) or forges.default, run.request.asker.id
        self._grants = Grants(store, self._forge)

    async def is_known(self) -> bool:
        """Whether the work is theirs alone. A schedule's owner only pays, and may have been named by someone else."""
        request, store = self._request, self._store
        if request.firing or request.mapped or not self._forge.login.configured:
            return False
        if (await store.thread(self._thread)).repository.forge != request.asker.service:
            return False  # Their token goes only to their own forge.
        said = [each for each in await store.messages(self._thread) if not (each.ours or each.upkeep)]
        senders = {request.asker, *(each.sender.id if each.sender else NOBODY for each in said)}
        owners = {await store.choices.owner(each) for each in senders}
        return len(owners) == 1 and bool(await store.people.account(request.asker))

    async def act(self, call: Callable[[str], Awaitable[T]]) -> T:
        if await self._grants.call(self._request.asker, self._forge.login.login_of) != self._login:
            raise SignedOut("The login has passed to someone else.")
        return await self._grants.call(self._request.asker, call)

    async def give_up(self) -> str:
        text = (
            f"This pull request is opened with Pullwright's own identity, because {self._forge.title} did not let it "
            f"act as {self._login}. Signing in to the dashboard again may mend that for the next one."
        )
        await self._emit(Notice(text=text))
        return text
