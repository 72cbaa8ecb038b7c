"""The HTTP application, and how errors become replies."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from pullwright.core.errors import Conflict, NotFound, PullwrightError, TooMany, UsageError
from pullwright.core.text import one_line
from pullwright.engine.limits import WINDOW
from pullwright.engine.service import Service
from pullwright.web.api import api
from pullwright.web.guard import Guard
from pullwright.web.webhooks import webhooks

_STATUSES = ((NotFound, 404), (Conflict, 409), (TooMany, 429), (UsageError, 400), (PullwrightError, 502))


def web_app(service: Service) -> FastAPI:
    # FastAPI's own pages load their scripts from a CDN.
    app = FastAPI(title="Pullwright", version=version("pullwright"), docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=service.settings.api_token)
    app.include_router(webhooks(service))
    app.include_router(api(service))

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "draining" if service.draining else "ok"}

    @app.exception_handler(PullwrightError)
    async def refuse(_: Request, error: PullwrightError) -> Response:
        status = next(status for kind, status in _STATUSES if isinstance(error, kind))
        return JSONResponse(
            {"detail": one_line(str(error), 2000)}, status, {"retry-after": str(WINDOW)} if status == 429 else None
        )

    @app.exception_handler(RequestValidationError)
    async def refuse_body(_: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        if problem["type"] == "json_invalid" or isinstance(problem.get("input"), bytes):
            return JSONResponse({"detail": "The body must be JSON, sent with `Content-Type: application/json`."}, 400)
        where = ".".join(map(str, problem["loc"][1:])) or "body"
        return JSONResponse({"detail": one_line(f"{where}: {problem['msg'].removeprefix('Value error, ')}", 500)}, 422)

    @app.exception_handler(ClientDisconnect)
    async def nobody_listens(_: Request, error: ClientDisconnect) -> Response:
        return Response(status_code=400)

    @app.exception_handler(Exception)
    async def fail(_: Request, error: Exception) -> Response:
        return JSONResponse({"detail": "An unexpected failure. The operator can read about it in pullwright.log."}, 500)

    return app
