"""Changes to the team's settings and to a person's. Each is checked whole, and stored whole or not at all."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import SecretStr

from pullwright.core.access.identity import Identity
from pullwright.core.access.sandbox import REPOSITORY
from pullwright.core.errors import NotAllowed, UsageError
from pullwright.core.settings import Settings, variable_name
from pullwright.core.settings.choices import MODELS, OF_A_PERSON, TEAM, BadValue, as_text, of_the_team, parse
from pullwright.core.text.plain import one_line, printable
from pullwright.forges.registry import Forges
from pullwright.identity.access import Viewer
from pullwright.models.built import with_keys
from pullwright.models.catalog import DEFAULTS, choose_models
from pullwright.models.roles import check_models
from pullwright.store.store import Store
from pullwright.workflows.personal_keys import PersonalKeys
from pullwright.workflows.team_settings import Team

LONGEST_VALUE = 20_000
LONGEST_INSTRUCTIONS = 4000
# A key is redacted from its owner's runs and kept out of their commits, so a word should not pass for one.
_KEY = re.compile(r"(?:sk-|AIza|AQ\.)[\w.-]{20,400}", re.ASCII)


class Preferences:
    def __init__(self, store: Store, forges: Forges, team: Team, keys: PersonalKeys) -> None:
        self._store, self._forges, self._team, self._keys = store, forges, team, keys

    async def change_team(self, admin: Viewer, typed: Mapping[str, str]) -> None:
        """Only the fields in `typed` change. An empty one goes back to its default."""
        await self._team.refresh()
        values = self._parse({field: typed[field] for field in of_the_team(self._team.settings) if field in typed})
        for field in self._team.fixed.intersection(values):
            raise BadValue(field, f"The operator has fixed this, with {variable_name(field)}. Unset that first.")
        now = self._team.settings
        changed = {field: value for field, value in values.items() if value != getattr(now, field)}
        _check_models(now, changed)
        for field, value in changed.items():
            with _blaming(field):
                for _, name in sorted(_named(field, value) - _named(field, getattr(now, field))):
                    await self._check_repository(admin, name)
                for pattern in value if field == "enabled_repos" else ():
                    forge, path = self._forges.split(pattern)
                    forge.check(forge.repository(path), to_read=True)
        texts = {field: as_text(value) for field, value in changed.items()}
        entries = [
            self._store.audit.recording(admin.id, f"Changed {field}", as_text(getattr(now, field)), text)
            for field, text in texts.items()
        ]
        await self._store.choices.keep(TEAM, texts, *entries)
        await self._team.refresh()

    async def change_own(self, person: Identity, typed: Mapping[str, str]) -> None:
        texts = {field: typed.get(field, "") for field in OF_A_PERSON}
        values = {field: value for field, value in self._parse(texts).items() if value}
        owner = await self._store.choices.owner(person)
        stored = await self._store.own_keys.stored(owner, self._team.settings)
        _check_models(with_keys(self._team.settings, {name: key for name, key in stored.items() if key}), values)
        secrets = await self._keys.secrets_of(person)
        instructions = secrets.redact(printable(typed.get("instructions", ""))).strip()
        if len(instructions) > LONGEST_INSTRUCTIONS:
            raise BadValue("instructions", f"These are over {LONGEST_INSTRUCTIONS:,} characters. Shorten them.")
        texts = {field: as_text(values.get(field)) for field in texts}
        await self._store.choices.keep(owner, {**texts, "instructions": instructions})

    async def keep_key(self, person: Identity, provider: str, key: SecretStr) -> None:
        if not _KEY.fullmatch(text := key.get_secret_value().strip()):
            raise BadValue("key", "That is no model key: one starts with sk-, AIza or AQ., and is long. Copy it again.")
        owner = await self._store.choices.owner(person)
        await self._store.own_keys.keep(owner, _known(provider), text, self._team.settings)

    async def remove_key(self, person: Identity, provider: str) -> None:
        await self._store.own_keys.remove(await self._store.choices.owner(person), _known(provider))

    def _parse(self, typed: Mapping[str, str]) -> dict[str, Any]:
        texts = {field: re.sub(r"(?<!\s)\s*\n\s*", ", ", printable(text).strip()) for field, text in typed.items()}
        for field, text in texts.items():
            if len(text) > (limit := 200 if field in MODELS else LONGEST_VALUE):
                raise BadValue(field, f"This is over {limit:,} characters. Shorten it.")
            if self._keys.secrets.redact(text) != text:
                raise BadValue(field, "This holds a credential, which others could then read. Take it out.")
        return parse(texts, type(self._team.settings))

    async def _check_repository(self, admin: Viewer, name: str) -> None:
        """Chats and trackers reach whatever is named here, so it is never a folder or a plain git URL."""
        forges = self._forges
        forge, path = forges.split(name)
        if not forge.configured:
            raise UsageError(f"{forge.title} is not connected. Run `pullwright setup {forge.name}`.")
        if not (re.fullmatch(REPOSITORY, name) and forge.name_in(path) and (await forges.locate(name)).is_on_a_forge):
            raise UsageError(f"'{one_line(name, 80)}' is no repository on {forge.title}. Write it as owner/name.")
        forge.check(forge.repository(path.casefold().removesuffix(".git")), to_read=True)
        await admin.check_steers(forge.repository(path.removesuffix(".git")))


def _named(field: str, value: Any) -> set[tuple[str, str]]:
    """Each place that a setting opens a repository to, with that repository."""
    if isinstance(value, dict):  # routes
        return set(value.items())
    return {("", value)} if field == "default_repo" and value else set()


def _known(provider: str) -> str:
    if provider not in DEFAULTS:
        raise BadValue("provider", f"Choose one of {', '.join(DEFAULTS)}.")
    return provider


def _check_models(now: Settings, changed: Mapping[str, object]) -> None:
    named = {field: str(changed[field]) for field in MODELS if changed.get(field)}
    for field, name in named.items():
        with _blaming(field):
            choose_models(now.model_copy(update={"effort": None, "fallback_model": None}), name)
    if (then := now.model_copy(update=changed)).effort and changed.keys() & {*MODELS, "effort"}:
        with _blaming("effort"):
            check_models(then)


@contextlib.contextmanager
def _blaming(field: str) -> Iterator[None]:
    try:
        yield
    except (UsageError, NotAllowed) as error:
        raise BadValue(field, str(error)) from None
