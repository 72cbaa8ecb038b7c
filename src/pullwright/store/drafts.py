"""What a model is writing right now, for whoever watches its thread. It is kept in memory, and never stored."""

import contextlib
import re
import time
from collections.abc import Iterator

from pullwright.core.secrets import Secrets
from pullwright.core.text import printable

WATCHED_SECONDS = 10  # It outlasts a page's reload.
LONGEST = 8000


class Drafts:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._watched: dict[str, float] = {}
        self._parts: dict[str, list[str]] = {}

    def watch(self, thread_id: str) -> None:
        now = time.monotonic()
        self._watched = {each: until for each, until in self._watched.items() if until > now}
        self._watched[thread_id] = now + WATCHED_SECONDS

    def watched(self, thread_id: str) -> bool:
        return self._watched.get(thread_id, 0) > time.monotonic()

    @contextlib.contextmanager
    def writing(self, thread_id: str) -> Iterator[list[str]]:
        try:
            yield self._parts.setdefault(thread_id, [])
        finally:
            self._parts.pop(thread_id, None)

    def read(self, thread_id: str) -> str:
        """Whole words only, since half a credential cannot be recognised."""
        text = self._secrets.redact(printable("".join(self._parts.get(thread_id, ()))))[:LONGEST]
        return text[: len(text) - len(re.split(r"\s", text)[-1])]
