"""What a channel is given when it looks for what was said while we could not hear."""

import contextlib
import logging
import math
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime

from tenacity import RetryCallState, retry_base, retry_if_exception

from pullwright.core.errors import ChannelError, Unavailable
from pullwright.core.threads.channels import Trigger
from pullwright.store.messaging.missed import Missed
from pullwright.store.messaging.outbox import MARK_LENGTH

# From reading a payload or an answer that we do not know.
MISSHAPEN = (LookupError, TypeError, ValueError, AttributeError, OverflowError)
OVERLAP = 600  # seconds, for clocks that differ, and for what is listed late
SAME_MOMENT = 2  # seconds, between a label's event and the change of its issue

log = logging.getLogger(__name__)


def as_asked(state: RetryCallState) -> float:
    """For tenacity: the wait that the error names, or else one that doubles."""
    wait: float | None = getattr(state.outcome and state.outcome.exception(), "wait", None)
    return 2.0 ** (state.attempt_number - 1) if wait is None else wait


def is_rate_limit(longest: float = math.inf) -> retry_base:
    """A look back waits one out, since starting over would spend the next calls on the same pages."""
    return retry_if_exception(lambda error: isinstance(error, Unavailable) and 0 < (error.wait or 0) <= longest)


class Absence:
    def __init__(self, store: Missed, since: float, restored: float) -> None:
        self.store, self.since, self._restored = store, since, restored
        self._posts: list[tuple[str, float, str | None]] = []
        self._answered: dict[str, float] = {}  # by place
        self.failure: Unavailable | None = None

    def saw_ours(self, place: str, at: datetime, mark: str | None) -> None:
        """`mark` is the post's mark or id, if it went through an outbox."""
        self._posts.append((place, at.timestamp(), mark))

    async def has_label(self, prefix: str, at: datetime) -> bool:
        """Whether that labelling was delivered. Its key ends in the issue's time, since our own clock may be behind."""
        for key, came in (await self.store.heard(prefix)).items():
            stamp = key.removeprefix(prefix)
            if max(came, datetime.fromisoformat(stamp).timestamp() + SAME_MOMENT if stamp else 0) >= at.timestamp():
                return True
        return False

    async def found(self, triggers: Iterable[Trigger | None], as_id: Callable[[str], str] = str) -> None:
        """All that was said in some places, each with its `said_at`. What has been delivered is left out here.

        `as_id` is for a channel that makes a post's id from its mark.
        """
        await self._note_answers(as_id)
        await self.store.add(
            [
                each.model_copy(update={"late": True})
                for each in triggers
                if each
                and each.said_at
                and self.since <= each.said_at.timestamp() > self._answered.get(each.place.key, 0)
            ]
        )

    @contextlib.contextmanager
    def reading(self, what: str) -> Iterator[None]:
        """One part that cannot be read holds up no other. If it may be read later, the whole look is made again."""
        try:
            yield
        except Unavailable as error:
            self.failure = error
        except ChannelError as error:
            log.info("%s cannot be read for what we missed: %s", what, error)
        except MISSHAPEN as error:
            log.warning("%s has a shape that we do not know (%s)", what, type(error).__name__)

    async def _note_answers(self, as_id: Callable[[str], str]) -> None:
        """If a post of ours is not in this store, the store is an older copy, such as a restored backup.

        The original made that post, so it has already answered what was said before it.
        """
        posts, self._posts = self._posts, []
        known = await self.store.posted(self.since - OVERLAP, as_id) if posts else set()
        for place, at, mark in posts:
            if at <= self._restored or (mark and not known & {mark, mark[:MARK_LENGTH]}):
                self._answered[place] = max(at, self._answered.get(place, 0))
