"""Who a person in a chat or a tracker is on the forge, and what follows from that."""

import re

from pullwright.channels.base import Channel
from pullwright.channels.registry import CHANNELS, is_member, member_example, member_form
from pullwright.core.access.identity import Identity
from pullwright.core.access.people import Link, Token
from pullwright.core.errors import Conflict, NotAllowed, NotFound, UsageError
from pullwright.core.text.markdown import plain
from pullwright.core.text.plain import one_line
from pullwright.core.threads.channels import Place, Post, Trigger
from pullwright.core.threads.thread import Person, Repository
from pullwright.forges.registry import Forges
from pullwright.identity.access import Viewer
from pullwright.store.store import Store

LINK_SECONDS = 3600
HOLD_SECONDS = 24 * 3600
_SPENT = "That link has been used, or has expired. For a new one, mention Pullwright with just the word “link”."


class Linking:
    def __init__(self, store: Store, forges: Forges) -> None:
        self._forges, self._settings = forges, forges.settings
        self._store, self._people = store, store.people

    def is_asked_for(self, text: str) -> bool:
        forge = "|".join(each.name for each in self._forges)
        return bool(re.fullmatch(rf"(?i)link(?: me| my (?:(?:{forge}) )?account| (?:{forge}))?[.!]?", text))

    @property
    def titles(self) -> str:
        """Of the forges to which a person can be linked."""
        return " or ".join(each.title for each in self._forges.with_login or [self._forges.default])

    async def known_as(self, identity: Identity) -> Identity:
        """The id under which they ask and spend."""
        link = await self._people.link(identity) if identity.service in CHANNELS else None
        return (link and link.person) or identity

    async def recognise(self, channel: Channel, trigger: Trigger, person: Person) -> Identity:
        """The same, after trying the address that both sides have verified."""
        link = await self._people.link(identity := trigger.identity)
        if channel.name in CHANNELS and (not link or (link.person and not link.proven)):
            email = await channel.verified_email(trigger, person)
            owner = await self._people.with_email(email.lower()) if email and email.isascii() else None
            if owner and (not link or link.person == owner):
                await self._people.set_link(Link(identity=identity, person=owner, how="email", label=_label(person)))
        return await self.known_as(identity)

    async def may_write(self, person: Identity, repository: Repository, email: str = "") -> bool:
        """Asked with our own credentials, since they may never have signed in.

        A link leads to one forge. On another, the account counts that has the `email` which their channel vouches for.
        """
        if not (forge := self._forges.get(repository.forge)):
            return True  # Only the operator can have listed it.
        if person.service != forge.name and email.isascii():
            there = (each for each in await self._people.accounts() if each.id.service == forge.name)
            person = next((each.id for each in there if email.lower() in each.emails), person)
        number = account.number if (account := await self._people.account(person)) else None
        return person.service == forge.name and await forge.may_write(repository.address, person.id, number, once=True)

    async def invitation(self, channel: Channel, trigger: Trigger, person: Person) -> tuple[str, list[Post]]:
        """What to tell them in public, and the private post. If their channel has none, another may carry it."""
        origin, by_admin = self._settings.dashboard_origin, f"An admin can link `{trigger.identity}` in the dashboard."
        if not (origin and self._forges.with_login):
            return by_admin, []

        def privately(through: str, to: dict[str, str]) -> list[Post]:
            address = {**to, "identity": trigger.identity, "label": _label(person), "origin": origin}
            place = Place(channel=through, key=f"link {trigger.identity}", address=address | {"forge": self.titles})
            return [Post(id=f"link {trigger.key}", kind="link", place=place)]

        if to := CHANNELS[channel.name].direct_address(member=trigger.person):
            return "I have sent you a link in a direct message.", privately(channel.name, to)
        sign_in = f"[Sign in]({origin}/settings/accounts) with a {self.titles} account"
        by_email = f"{sign_in} that has your email address here. {by_admin}"
        email = await channel.verified_email(trigger, person)
        for other in CHANNELS.values():
            if email and other.has_credentials(self._settings) and (to := other.direct_address(email=email)):
                words = f"If {other.title} knows you by the same address, a link is on its way there. Or: {by_email}"
                return words, privately(other.name, to)
        return by_email, []

    async def offered(self, viewer: Viewer, code: str) -> Token:
        if viewer.is_operator:
            raise NotAllowed(f"The operator is nobody on {self.titles}. Sign out, and open the link again.")
        if not (found := await self._people.tokens.find("link", code)):
            raise NotFound(_SPENT)
        return found

    async def confirm(self, viewer: Viewer, code: str) -> None:
        found = await self.offered(viewer, code)
        link = await self._people.link(found.holder)
        if link and link.how == "admin" and link.person not in (None, viewer.id):
            raise Conflict(f"An admin has mapped {found.holder} to someone else. Ask one to change that.")
        if not await self._people.tokens.spend("link", code):
            raise NotFound(_SPENT)
        await self._set(Link(identity=found.holder, person=viewer.id, how="link", label=found.label))

    async def unlink(self, viewer: Viewer, identity: Identity) -> None:
        if not (link := await self._find(identity)) or link.person != viewer.id:
            raise NotFound("That account is not linked to yours. Reload the page.")
        if link.how == "admin":
            await self._store.audit.record(viewer.id, f"Rejected the mapping of {identity}", viewer.id)
        await self._set(link.model_copy(update={"person": None}))

    async def assign(self, admin: Viewer, identity: Identity, login: str | None) -> None:
        """None removes the mapping."""
        if not is_member(identity):
            raise UsageError(f"Write the account as {member_form()} with the member's id, as in {member_example()}.")
        earlier, person = await self._find(identity), None if login is None else self._on_a_forge(login)
        if (was := earlier.person if earlier else None) or person:
            await self._store.audit.record(admin.id, f"Mapped {identity}", was or "", person or "")
            await self._set(Link(identity=identity, person=person, how="admin", label=earlier.label if earlier else ""))

    def _on_a_forge(self, typed: str) -> Identity:
        """A login, with its forge's name before it unless that is the default one."""
        name, _, login = typed.strip().removeprefix("@").lower().rpartition(":")
        forge = self._forges.get(name) if name else self._forges.default
        if not (forge and re.fullmatch(forge.login_pattern, login)):
            raise UsageError(f"Write the {self._forges.default.title} user as their login, as in octocat.")
        return Identity.of(forge.name, login)

    async def _find(self, identity: Identity) -> Link | None:
        return await self._people.link(identity) if is_member(identity) else None

    async def _set(self, link: Link) -> None:
        await self._people.set_link(link)
        await self._people.tokens.revoke(link.identity)
        await self._store.triggers.release()


async def link_message(store: Store, post: Post) -> str:
    """The link is made as it is sent, so that the outbox never holds it."""
    address = post.place.address
    identity, label = Identity(address["identity"]), address["label"]
    code = await store.people.tokens.issue("link", identity, LINK_SECONDS, label)
    forge = address.get("forge", "GitHub")  # Release c0161c3 stored none.
    return (
        f"[Link your {forge} account]({address['origin']}/link?code={code}) to {plain(label, 200)} in "
        f"{CHANNELS[identity.service].title}. The link works once, within an hour. Do not pass it on."
    )


def _label(person: Person) -> str:
    email = "" if person.email.endswith(".invalid") else f" ({one_line(person.email, 100)})"
    return one_line(person.name, 80) + email
