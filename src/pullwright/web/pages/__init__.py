"""The dashboard's pages. Each listed module has a `router(service)`."""

from fastapi import APIRouter

from pullwright.engine.service import Service


def routers(service: Service) -> list[APIRouter]:
    # Imported here, since the pages use `web/refusals.py`, which uses `rendering.py` of this package.
    from pullwright.web.pages import assets, changes, conversation, evidence, insight, settings, stream, threads

    modules = [assets, threads, conversation, stream, changes, evidence, settings, insight]
    return [module.router(service) for module in modules]
