"""The set-up and checks that were found to work for a repository."""

from dataclasses import dataclass

from pullwright.core.repo_config import Configuration
from pullwright.store.choices import Choices

_WORKED_OUT = "worked-out"


@dataclass(frozen=True)
class Stored:
    """A choice holds for one list of candidates. What an agent has worked out is kept when that list changes."""

    choices: Choices
    owner: str
    candidates: str

    async def chosen(self) -> Configuration | None:
        return await self._read(f"chosen-{self.candidates}")

    async def keep_chosen(self, configuration: Configuration) -> None:
        await self.choices.keep(
            self.owner, {f"chosen-{self.candidates}": configuration.model_dump_json(), "doubted": ""}
        )

    async def doubt(self) -> None:
        """Have the next run choose again."""
        await self.choices.keep(self.owner, {"doubted": self.candidates})

    async def is_doubted(self) -> bool:
        return (await self.choices.of(self.owner)).get("doubted") == self.candidates

    async def worked_out(self) -> Configuration | None:
        return await self._read(_WORKED_OUT)

    async def keep_worked_out(self, configuration: Configuration) -> None:
        await self.choices.keep(self.owner, {_WORKED_OUT: configuration.model_dump_json(), "gave-up": ""})

    async def gave_up(self) -> bool:
        """Whether an agent has been paid for these very files, in vain."""
        return (await self.choices.of(self.owner)).get("gave-up") == self.candidates

    async def give_up(self) -> None:
        await self.choices.keep(self.owner, {"gave-up": self.candidates})

    async def forget_giving_up(self) -> None:
        await self.choices.keep(self.owner, {"gave-up": ""})

    async def _read(self, name: str) -> Configuration | None:
        text = (await self.choices.of(self.owner)).get(name)
        return Configuration.model_validate_json(text) if text else None


class Configurations:
    def __init__(self, choices: Choices) -> None:
        self._choices = choices

    def of(self, repository: str, candidates: str) -> Stored:
        """Both are digests."""
        return Stored(self._choices, f"repository#{repository}", candidates)
