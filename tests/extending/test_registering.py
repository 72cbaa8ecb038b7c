"""A forge and a channel that are registered by one line each work beside the built-in ones."""

import asyncio
from urllib.parse import urlsplit

import httpx
import pytest

from pullwright.agent.tools.replies import note_tools
from pullwright.app import open_app
from pullwright.channels.registry import CHANNELS
from pullwright.cli.configuration import load_settings
from pullwright.cli.terminal.pull_names import PullName
from pullwright.core.access.sandbox import is_among
from pullwright.core.errors import UsageError
from pullwright.core.repository.config import Conventions
from pullwright.core.settings.choices import TEAM
from pullwright.forges.login import CALLBACK
from pullwright.forges.registry import FORGES
from pullwright.intake.routing import Routing
from pullwright.repo.conventions.naming import references
from pullwright.service.channels import open_channels
from pullwright.service.service import Service
from pullwright.web.app import web_app
from pullwright.web.login import BEGIN
from tests.extending.lab import HOST, Chat, ChatChannel, Lab, LabLogin
from tests.fakes.github_people import github as github
from tests.fakes.github_talk import user

NESTED = f"{HOST}/acme/tools/calc"


@pytest.fixture(autouse=True)
def registered(environ, hosted):
    environ |= {"LAB_URL": f"https://{HOST}", "LAB_TOKEN": "the-labs-own-token", "ALLOWED_LAB_GROUPS": "acme"}
    FORGES.append(Lab)
    CHANNELS["chat"] = Chat()
    yield
    FORGES.remove(Lab)
    del CHANNELS["chat"]
    ChatChannel.posts.clear()


class Site:
    def __init__(self, service, github):
        self.store, self._github, self._app = service.store, github, web_app(service)

    def browser(self):
        return httpx.AsyncClient(transport=httpx.ASGITransport(self._app), base_url="http://localhost")

    async def sign_in(self, forge, login):
        browser = self.browser()
        redirect = await browser.get(BEGIN, params={"forge": forge})
        if forge == "github":
            back = self._github.consent(redirect, login)
        else:
            back = f"{CALLBACK}?code={login}&{urlsplit(redirect.headers['location']).query}"
        assert (await browser.get(back)).status_code == 303
        return browser

    async def say(self, room, text, person="ada"):
        """Returns the repository of the room's thread, or else our reply."""
        before = len(ChatChannel.posts)
        await self.browser().post("/webhooks/chat", json={"room": room, "person": person, "text": text})
        async with asyncio.timeout(60):
            while len(ChatChannel.posts) == before:
                if await self._is_taken(f"chat:{room} {text}"):
                    memory = await self.store.triggers.memory(f"chat:{room}")
                    return (await self.store.thread(memory.thread)).repository
                await asyncio.sleep(0.05)
        return ChatChannel.posts[-1]

    async def _is_taken(self, key):
        return (await self.store.triggers.handled(key))[1]


@pytest.fixture
async def site(environ, github, registered):
    environ["CHAT_ROOMS"] = f"hub=acme/calc,lab={HOST}/acme/calc,tools={NESTED}"
    github.emails["ada"] = {"ada@example.com": True}
    async with open_app(load_settings(environ), environ) as app, open_channels(app.services) as channels:
        service = Service(app.services, app.database, channels, works=False)
        async with service.running():
            yield Site(service, github)


async def repositories_seen_by(browser):
    return sorted(each["repo"] for each in (await browser.get("/api/v1/threads")).json())


async def test_rooms_route_to_both_forges_and_each_sign_in_sees_only_its_own(site):
    login_page = (await site.browser().get("/login")).text
    assert "Sign in with GitHub" in login_page
    assert "Sign in with Lab" in login_page
    on_the_lab, on_github = await site.sign_in("lab", "ada"), await site.sign_in("github", "ada")

    assert (await site.say("hub", "Fix it")).forge == "github"
    assert (await site.say("lab", "Fix it")).key == f"{HOST}/acme/calc"
    assert (await site.say("tools", "Fix it")).id == "id of acme/tools/calc"
    assert (await site.say("lobby", f"Fix it in repo:https://{NESTED}")).key == NESTED
    assert "Start a new one for acme/calc" in await site.say("lab", "Now in repo:acme/calc")

    assert await repositories_seen_by(on_github) == ["acme/calc"]
    assert await repositories_seen_by(on_the_lab) == [f"{HOST}/acme/calc", NESTED, NESTED]
    assert NESTED in (await on_the_lab.get("/")).text


async def test_permission_on_one_forge_is_none_on_the_other(site):
    await site.sign_in("github", "ada")
    assert "Your Lab account needs write permission" in await site.say("lab", "Fix it")


async def test_a_login_or_an_id_on_one_forge_is_nobody_on_the_other(site, monkeypatch):
    monkeypatch.setattr(LabLogin, "number", user("grace")["id"])
    admin, namesake = await site.sign_in("github", "grace"), await site.sign_in("lab", "grace")
    assert (await namesake.get("/settings/routing")).status_code == 403
    assert "Chat rooms" in (await admin.get("/settings/routing")).text


async def test_a_list_means_the_default_forge_unless_it_names_a_host(open_services):
    forges = (await open_services(PULLWRIGHT_ENABLED_REPOS=f"acme/calc,{HOST}/acme/tools/*")).forges
    assert forges.is_enabled(await forges.locate("acme/calc"))
    assert forges.is_enabled(await forges.locate(NESTED))
    assert not forges.is_enabled(namesake := await forges.locate(f"https://{HOST}/acme/calc.git"))
    assert not any(is_among(each, ["acme/*"]) for each in namesake.listed_as(forges.default.name))
    assert forges["lab"].listed_here(["acme/calc", f"{HOST}/acme/tools/*"]) == ("acme/tools/*",)


async def test_a_route_to_one_forge_opens_nothing_on_the_other(open_services):
    forges = (await open_services(ALLOWED_LAB_GROUPS="", CHAT_ROOMS="hub=acme/calc")).forges
    with pytest.raises(UsageError, match="ALLOWED_LAB_REPOS"):
        await Routing(forges).check(forges["lab"].repository("acme/calc"))


async def test_a_move_on_one_forge_leaves_the_routes_to_the_other(open_services):
    services = await open_services()
    await services.store.choices.keep(TEAM, {"chat_rooms": f"hub=acme/calc, lab={HOST}/acme/calc"})
    lab = services.forges["lab"]
    await lab.moves.move(lab.repository("acme/calc"), lab.repository("acme/sums"))
    assert (await services.store.choices.of(TEAM))["chat_rooms"] == f"hub=acme/calc, lab={HOST}/acme/sums"


async def test_the_only_forge_with_credentials_needs_no_host(open_services):
    forges = (await open_services(GITHUB_TOKEN="")).forges
    assert (await forges.locate("acme/tools/calc")).key == NESTED


def test_they_bring_their_settings_addresses_and_tools(environ):
    assert "the-labs-own-token" in load_settings(environ).secret_values()
    assert PullName.parse(f"https://{NESTED}/-/merge_requests/7/diffs") == PullName(7, "acme/tools/calc", HOST)
    assert references(f"Fix https://{NESTED}/-/issues/7", NESTED, Conventions(), closes=True) == ["Closes #7"]
    assert [(each.name, list(each.args)) for each in note_tools("chat", None)] == [("chat_reply", ["text"])]
