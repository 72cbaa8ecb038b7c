"""A person's model, effort, instructions and keys."""

from collections.abc import Awaitable
from urllib.parse import urlsplit

from fastapi import APIRouter, Response
from pydantic import SecretStr

from pullwright.core.errors import UsageError
from pullwright.service.service import Service
from pullwright.web.pages.rendering import page, see
from pullwright.web.pages.settings.forms import EFFORTS, Typed, refusal
from pullwright.web.viewer import SignedIn, Viewer

PROVIDERS = {"anthropic": "Anthropic", "openai": "OpenAI", "google": "Google"}


def router(service: Service) -> APIRouter:
    routes, store, settings = APIRouter(), service.store, service.settings
    preferences = service.preferences
    gateways = " ".join(
        f"The operator sends calls for {title} to {urlsplit(url).hostname}."
        for name, title in PROVIDERS.items()
        if (url := getattr(settings, f"{name}_base_url"))
    )

    async def show(viewer: Viewer, typed: Typed, error: UsageError | None = None, saved: bool = False) -> Response:
        owner = await store.choices.owner(viewer.id)
        return page(
            "settings/own.html",
            viewer,
            typed=await store.choices.of(owner) | typed,
            keys={name: bool(key) for name, key in (await store.own_keys.stored(owner, settings)).items()},
            team=settings,
            efforts=EFFORTS,
            providers=PROVIDERS,
            gateways=gateways,
            saved=saved,
            **refusal(error),
        )

    @routes.get("/settings")
    async def own_settings(viewer: SignedIn, saved: bool = False) -> Response:
        return await show(viewer, {}, saved=saved)

    async def save(viewer: Viewer, typed: Typed, change: Awaitable[None]) -> Response:
        try:
            await change
        except UsageError as error:
            return await show(viewer, typed, error)
        return see("/settings?saved=1")

    @routes.post("/settings")
    async def change_own(viewer: SignedIn, typed: Typed) -> Response:
        return await save(viewer, typed, preferences.change_own(viewer.id, typed))

    @routes.post("/settings/key")
    async def keep_key(viewer: SignedIn, typed: Typed) -> Response:
        key = SecretStr(typed.pop("key", ""))
        return await save(viewer, typed, preferences.keep_key(viewer.id, typed.get("provider", ""), key))

    @routes.post("/settings/key/remove")
    async def remove_key(viewer: SignedIn, typed: Typed) -> Response:
        return await save(viewer, typed, preferences.remove_key(viewer.id, typed.get("provider", "")))

    return routes
