"""A second forge, with nested groups and ids that are no numbers, and a third channel. Both live in memory."""

from typing import Annotated, ClassVar

from pydantic import SecretStr

from pullwright.channels.base import Channel
from pullwright.channels.kind import ChannelKind, ReplyTool
from pullwright.channels.mentions import Mentions
from pullwright.core.access.identity import Identity
from pullwright.core.access.people import Account, Grant
from pullwright.core.settings import Settings
from pullwright.core.settings.values import RouteForm, Routes, Words
from pullwright.core.threads.channels import Place, Trigger
from pullwright.core.threads.thread import Person
from pullwright.forges.base import Forge
from pullwright.forges.login import Login
from pullwright.forges.moves import Described
from pullwright.forges.remote import Remote

HOST = "lab.invalid"
REPOSITORIES = ("acme/calc", "acme/tools/calc")
WRITERS = ("ada",)


def unused(*_, **__):
    raise NotImplementedError


class LabSettings(Settings):
    lab_url: str = ""
    lab_token: SecretStr | None = None
    allowed_lab_groups: Words = ()
    allowed_lab_repos: Words = ()


class LabLogin(Login):
    """A code, and the token that it gives, are the person's login."""

    configured, needs = True, "LAB_TOKEN"
    number = "{uuid}"
    login_of = unused

    def authorize_url(self, callback, state, challenge):
        return f"https://{HOST}/authorize?state={state}"

    async def exchange(self, **proof):
        return Grant(token=f"lab-token-of-{proof['code']}")

    async def account(self, token):
        login = token.removeprefix("lab-token-of-")
        author = Person(name=login, email=f"{login}@example.com")
        return Account(id=Identity.of("lab", login), number=self.number, author=author, emails=(author.email,))

    async def is_member(self, token, organization):
        return True

    async def permission(self, token, name):
        assert token.startswith("lab-token-of-"), "a token goes only to its own forge"
        return "write", f"id of {name}"


class LabChannel(Channel):
    name = "lab"
    verify = parse = read = admit = brief = post = find = examine = unused


class Lab(Forge):
    name, title, how_to_connect = "lab", "Lab", "Set LAB_TOKEN."
    settings_class, url_setting, pull_path = LabSettings, "LAB_URL", "-/merge_requests"
    owners_setting, repositories_setting = "ALLOWED_LAB_GROUPS", "ALLOWED_LAB_REPOS"
    login_pattern, login, takes_webhooks, redelivers = "[a-z.]+", LabLogin(), False, False
    set_up = examine = lacks_commit = is_private = is_our_bot = issue = reviews = ci = unused
    is_a_bot = sandbox_access = shows_talk = unused

    @classmethod
    def has_credentials(cls, settings):
        return bool(settings.lab_token)

    async def aclose(self):
        pass

    def name_in(self, path):
        return path.removesuffix(".git") if "/" in path else None

    def remote(self, repository, *, to_read):
        return Remote(repository, self.git)

    async def describe(self, name_or_id, *, once):
        name = name_or_id.removeprefix("id of ")
        return Described(f"id of {name}", name, None) if name in REPOSITORIES else None

    async def may_write(self, name, login, number=None, *, once=False):
        return login in WRITERS

    def channel(self, bookmarks):
        return LabChannel()


class ChatSettings(Settings):
    chat_rooms: Annotated[Routes, RouteForm("Chat rooms", "a room's name", "lobby=acme/api")]


class ChatChannel(Channel):
    name, shows_status = "chat", False
    posts: ClassVar[list[str]] = []
    find = examine = unused

    def __init__(self, settings):
        self._settings = settings

    def verify(self, headers, body):
        return True

    def parse(self, headers, payload):
        place = Place(channel="chat", key=f"chat:{payload['room']}", address={"room": payload["room"]})
        return Trigger(
            key=f"{place.key} {payload['text']}", place=place, person=payload["person"], text=payload["text"]
        )

    async def read(self, trigger):
        return Mentions(self._settings.mention_tags).in_markdown(trigger.text, direct=True)

    async def admit(self, trigger):
        return Person(name=trigger.person, email=f"{trigger.person}@example.com")

    async def verified_email(self, trigger, person):
        return person.email

    async def brief(self, briefing):
        briefing.repository = self._settings.chat_rooms.get(briefing.trigger.place.address["room"])

    async def post(self, place, mark, markdown, *, again):
        self.posts.append(markdown)
        return mark


class Chat(ChannelKind):
    name, title, settings_class = "chat", "Chat", ChatSettings
    member_id, place_example = "[a-z]+", "lobby"
    reply_tool = ReplyTool("chat_reply", "text", "in the room")
    set_up = unused

    def has_credentials(self, settings):
        return True

    def ways_in(self, settings):
        return [self.title]

    def open(self, settings):
        return ChatChannel(settings)
