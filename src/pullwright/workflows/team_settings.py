"""Lays the team's stored choices under the operator's settings, in a process that is running."""

import asyncio
import logging

from pullwright.core.settings import Settings
from pullwright.core.settings.choices import TEAM, BadValue, fixed_by, of_the_team, parse
from pullwright.store.people.choices import Choices

POLL_SECONDS = 5

log = logging.getLogger(__name__)


class Team:
    """`settings` is the process's one `Settings`, and this is the one place that changes it.

    So no component can hold an outdated one. Work that must see no change, as a run must, takes a copy.
    """

    def __init__(self, operators: Settings, choices: Choices) -> None:
        self.settings, self.fixed = operators.model_copy(), fixed_by(operators)
        self._choices, self._stored, self._turn = choices, dict[str, str](), asyncio.Lock()

    async def refresh(self) -> None:
        async with self._turn:  # or an earlier read could overwrite a later one
            if (stored := await self._choices.of(TEAM)) == self._stored:
                return
            texts = {field: stored.get(field, "") for field in of_the_team(self.settings) if field not in self.fixed}
            while True:
                try:
                    vars(self.settings).update(parse(texts, type(self.settings)))  # in one step, although it is frozen
                    break
                except BadValue as error:  # Another release has stored it.
                    log.warning("The stored setting %s is ignored: %s", error.field, error)
                    texts[error.field] = ""
            self._stored = stored

    async def follow(self) -> None:
        """For changes that another service makes in the same database."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await self.refresh()
