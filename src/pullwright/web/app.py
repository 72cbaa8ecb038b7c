"""The HTTP application."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from pullwright.core.errors import PullwrightError
from pullwright.core.text.plain import one_line
from pullwright.identity.logins import Logins
from pullwright.service.service import Service
from pullwright.web.account import account_routes
from pullwright.web.api import api
from pullwright.web.guard import Guard
from pullwright.web.login import login_routes
from pullwright.web.pages import assets, changes, conversation, evidence, insight, stream, threads
from pullwright.web.pages.settings import routes
from pullwright.web.probes import Timing, probes
from pullwright.web.refusals import refusal
from pullwright.web.webhooks import webhooks


def web_app(service: Service) -> FastAPI:
    # FastAPI's own pages load their scripts from a CDN.
    app = FastAPI(title="Pullwright", version=version("pullwright"), docs_url=None, redoc_url=None)
    logins = Logins(service.store, service.forges)
    app.add_middleware(Guard, settings=service.settings, logins=logins)
    app.add_middleware(Timing, monitor=service.services.monitor)
    app.include_router(probes(service))
    app.include_router(webhooks(service))
    app.include_router(api(service))
    pages = [
        each.router(service) for each in (assets, threads, conversation, stream, changes, evidence, routes, insight)
    ]
    for router in (login_routes(service, logins), account_routes(service), *pages):
        app.include_router(router, include_in_schema=False)

    for kind in (PullwrightError, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, refusal)

    @app.exception_handler(RequestValidationError)
    async def refuse_body(request: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        if problem["type"] == "json_invalid" or isinstance(problem.get("input"), bytes):
            status, detail = 400, "The body must be JSON, sent with `Content-Type: application/json`."
        else:
            where = ".".join(map(str, problem["loc"][1:])) or "body"
            status, detail = 422, one_line(f"{where}: {problem['msg'].removeprefix('Value error, ')}", 500)
        return refusal(request, HTTPException(status, detail))

    return app
