"""The dashboard's pages. Each listed module has a `router(service)`."""

from fastapi import APIRouter

from pullwright.engine.service import Service
from pullwright.web.pages import assets


def routers(service: Service) -> list[APIRouter]:
    modules = [
        assets,
    ]
    return [module.router(service) for module in modules]
