"""A thread's diff, a bounded part at a time."""

import asyncio
from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Query, Response
from markupsafe import Markup

from pullwright.core.errors import GitError
from pullwright.core.secrets import Secrets
from pullwright.engine.service import Service
from pullwright.web.pages.diffs import File, files_of
from pullwright.web.pages.rendering import macro, page
from pullwright.web.pages.state import state_of
from pullwright.web.viewer import SignedIn

BYTES_A_PAGE = 130_000
LINES_AT_ONCE = 250
GONE = "The service's copy of the repository no longer has these commits. Read the branch or the pull request."

Position = Annotated[int, Query(ge=0, le=10**9)]


def router(service: Service) -> APIRouter:
    routes, services = APIRouter(), service.services

    @routes.get("/threads/{id}/changes")
    async def changes(viewer: SignedIn, id: str, file: Position = 0, line: Position = 0) -> Response:
        state, patch, error = await state_of(service, viewer, id), b"", ""
        start, end = state.thread.change
        try:
            if start and end:
                patch = await (await services.mirror_of(state.thread)).patch(start, end, binary=False)
        except GitError:
            error = GONE
        files = await asyncio.to_thread(lambda: files_of(patch.decode(errors="replace")))
        shown, more = await asyncio.to_thread(_part, files, file, line, services.secrets)
        return page(
            "changes.html",
            viewer,
            state=state,
            regions=await state.regions(viewer),
            files=len(files),
            shown=shown,
            more=more,
            continued=file or line,
            error=error,
        )

    return routes


def _part(
    files: Sequence[File], first: int, start: int, secrets: Secrets
) -> tuple[list[Markup], tuple[int, int] | None]:
    """The files that fit on a page, and the file and line at which the next page goes on."""
    draw_line, draw_file = macro("diff.html", "line"), macro("diff.html", "file")
    shown: list[Markup] = []
    room = BYTES_A_PAGE
    for index, file in enumerate(files[first:], first):
        if room <= 0:
            return shown, (index, 0)
        room -= len(draw_file(file, [], False).encode())
        rows: list[Markup] = []
        while room > 0 and (at := start + len(rows)) < len(file.body):
            for line in file.lines(at, at + LINES_AT_ONCE, secrets):
                rows.append(draw_line(line))
                if (room := room - len(rows[-1].encode())) <= 0:
                    break
        shown.append(draw_file(file, rows, start > 0))
        if start + len(rows) < len(file.body):
            return shown, (index, start + len(rows))
        start = 0
    return shown, None
