"""Spares the runs of one process from asking git the same question again."""

import asyncio
import re
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast
from weakref import WeakValueDictionary

from pullwright.core.errors import GitError

MOST_ANSWERS, LARGEST_ANSWER = 256, 32 << 10

T = TypeVar("T")
is_hash = re.compile(r"[0-9a-f]{40}").fullmatch


@dataclass
class _Question:
    """It exists while someone waits for the answer."""

    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    asked_at: float = 0
    answer: Any = None


class Memo:
    def __init__(self) -> None:
        self._answers: OrderedDict[Hashable, bytes] = OrderedDict()
        self._questions: WeakValueDictionary[Hashable, _Question] = WeakValueDictionary()

    def recall(self, mirror: Path, key: Hashable) -> bytes | None:
        if (key := (_identity(mirror), key)) in self._answers:
            self._answers.move_to_end(key)
        return self._answers.get(key)

    def remember(self, mirror: Path, key: Hashable, answer: bytes = b"yes") -> None:
        """Only for what stays true as long as the mirror exists."""
        if identity := _identity(mirror):
            self._answers[identity, key] = answer
        if len(self._answers) > MOST_ANSWERS:
            self._answers.popitem(last=False)

    async def together(self, key: Hashable, ask: Callable[[], Awaitable[T]]) -> T:
        """Callers who wait at the same time share one answer. It is never older than the call, and it is not kept."""
        called_at, question = time.monotonic(), self._questions.setdefault(key, _Question())
        async with question.turn:
            if question.asked_at <= called_at:
                asked_at = time.monotonic()
                try:
                    question.answer = await ask()
                except GitError as error:  # Otherwise each would wait in turn for a remote that is silent.
                    question.answer = error
                question.asked_at = asked_at
        if isinstance(question.answer, GitError):
            raise question.answer
        return cast(T, question.answer)


def _identity(mirror: Path) -> Hashable:
    """It changes when the mirror is deleted and made again, since only `git init` writes its HEAD."""
    try:
        return mirror, (mirror / "HEAD").stat().st_mtime_ns
    except FileNotFoundError:
        return None
