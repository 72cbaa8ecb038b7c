"""Opens a pull request in the name of whoever asked for it."""

from typing import Any

from pullwright.core.events import Emit, Notice
from pullwright.core.people import SignedOut
from pullwright.core.threads import Request
from pullwright.workflows.grants import Grants
from pullwright.workflows.services import Services


class AsAsker:
    def __init__(self, services: Services, request: Request, emit: Emit) -> None:
        self._services, self._request, self._emit = services, request, emit
        self._grants, self._login = Grants(services), request.asker.removeprefix("github:")

    async def is_known(self) -> bool:
        """A schedule's owner only pays, and may have been named by someone else."""
        if self._request.firing or not self._services.settings.has_oauth:
            return False
        return bool(await self._services.store.people.account(self._request.asker))

    async def post(self, path: str, fields: dict[str, Any]) -> Any:
        if (await self._grants.call(self._request.asker, "GET", "/user"))["login"].lower() != self._login:
            raise SignedOut("The login has passed to someone else.")
        return await self._grants.call(self._request.asker, "POST", path, json=fields)

    async def give_up(self) -> str:
        text = (
            f"This pull request is opened with Pullwright's own identity, because GitHub did not let it act as "
            f"{self._login}. Signing in to the dashboard again may mend that for the next one."
        )
        await self._emit(Notice(text=text))
        return text
