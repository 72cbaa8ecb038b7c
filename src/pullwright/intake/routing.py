"""Which repository a request from a chat or a tracker is for, and whether it may reach it."""

import re
from collections.abc import Sequence

from pullwright.core.errors import UsageError
from pullwright.core.text.plain import listing, one_line
from pullwright.core.threads.thread import Repository
from pullwright.forges.registry import Forges

_LAST_PART = re.compile(r"(?!\.+$)[\w.-]{1,100}", re.ASCII)
LONGEST_NAME = 255


class Routing:
    """A person whom no forge has vouched for reaches only what the operator has mapped or listed."""

    def __init__(self, forges: Forges) -> None:
        self._settings, self._forges = forges.settings, forges
        allowed = [forge.spelled(name) for forge in forges for name in forge.allowed_repositories]
        self._listed = [*forges.settings.routed_repositories, *allowed]

    async def choose(self, named: Sequence[str], default: str | None) -> Repository | None:
        """None when nothing says. Raises `UsageError` for a name that is unclear or out of reach."""
        if not named:
            default = default or self._settings.team_repo
            return await self._find(default) if default else None
        found = {(each := await self._find(name)).key: each for name in named}
        if len(found) > 1:
            names = [each.spelled(self._settings.default_forge) for each in found.values()]
            raise UsageError(f"A task is for one repository, and this names {listing(names)}.")
        return found.popitem()[1]

    async def check(self, repository: Repository) -> None:
        """The operator's lists may have changed since a thread began."""
        if {self._shorten(each) for each in self._listed} & set(repository.earlier):
            return  # It is a listed repository that has moved.
        name = repository.spelled(self._settings.default_forge)
        if (await self._find(name, key=repository.key)).key != repository.key:
            raise self._out_of_reach(name)

    def answer(self, text: str) -> str | None:
        """The repository, if the text is nothing but its name."""
        name = self._shorten(re.sub(r"(?i)^repo:\s*", "", text.strip("`*<> \n.!")))
        return name if self._is_a_name(name) and ("/" in name or self._ending_in(name)) else None

    async def _find(self, given: str, key: str | None = None) -> Repository:
        forge, path = self._forges.split(given)
        name = self._shorten(forge.spelled(forge.repository_path(path)) if given.startswith(f"{forge.url}/") else given)
        name = name if "/" in name or name in self._listed else self._with_owner(name)
        for listed in self._listed:
            if self._shorten(listed).casefold() == name.casefold():
                return await self._forges.locate(listed)
        if repository := await self._on_a_forge(name):
            return await self._forges.identified(repository)
        for listed in self._listed if key else ():  # A folder or a URL has many spellings.
            if not self._is_a_name(listed) and (found := await self._forges.locate(listed)).key == key:
                return found
        raise self._out_of_reach(name)

    async def _on_a_forge(self, name: str) -> Repository | None:
        """If its owner is listed, or a name that it had before. `locate` could take a person's words for a folder."""
        forge, path = self._forges.split(name)
        if self._is_a_name(name) and forge.has_allowed_owner(path):
            return forge.repository(path)
        await forge.moves.refresh()
        listed, repository = {self._shorten(each).casefold() for each in self._listed}, forge.repository(path)
        return repository if listed.intersection(map(forge.spelled, repository.earlier_names)) else None

    def _with_owner(self, name: str) -> str:
        owner, allowed = self._settings.default_owner, self._forges.default.allowed_owners
        if not owner and "/" in (team := self._shorten(self._settings.team_repo or "")) and self._is_a_name(team):
            owner = team.rpartition("/")[0]
        if len(matches := self._ending_in(name)) == 1:
            return matches[0]
        if owner := owner or (allowed[0] if len(allowed) == 1 else None):
            return f"{owner}/{name}"
        raise UsageError(f"It is not clear whose repository `{one_line(name, 100)}` is.")

    def _ending_in(self, name: str) -> list[str]:
        listed = {self._shorten(each).casefold(): self._shorten(each) for each in self._listed}
        return [each for folded, each in listed.items() if folded.rpartition("/")[2] == name.casefold()]

    def _is_a_name(self, name: str) -> bool:
        """A repository's on a forge, or the last part of one."""
        forge, path = self._forges.split(name)
        return len(name) <= LONGEST_NAME and bool(_LAST_PART.fullmatch(name) or forge.name_in(path) == path)

    def _shorten(self, name: str) -> str:
        forge, path = self._forges.split(name)
        return forge.spelled(path).rstrip("/").removesuffix(".git")

    def _out_of_reach(self, name: str) -> UsageError:
        return UsageError(
            f"`{one_line(name, 140)}` is not among the repositories that can be reached from here. "
            "The operator can map it to a channel or a team, or list it with all the others "
            f"in {self._forges.split(name)[0].repositories_setting}."
        )
