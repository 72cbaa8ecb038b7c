"""Which waiting run goes next, and on which worker."""

import time
from collections import Counter
from collections.abc import Callable, Sequence

from pullwright.store.processes import Process
from pullwright.store.store import Queued

FIRST_REFUSAL_SECONDS = 2


class Turns:
    """People take turns, so that one's hundred tasks do not hold up another's one."""

    def __init__(self, most_runs: Callable[[], int]) -> None:
        self._most_runs = most_runs
        self._served: dict[str, float] = {}  # when each person last had a run under way
        self._waiting: dict[str, float] = {}  # since when each run has been left to another worker

    def next(self, queue: Sequence[Queued], workers: Sequence[Process], me: str | None) -> Queued | None:
        """Interrupted runs first. Then whoever has the fewest under way, and has gone longest without one."""
        now, under_way = time.monotonic(), [each for each in queue if each.holder]
        running, loads = Counter(each.asker for each in under_way), Counter(each.holder for each in under_way)
        self._served = {each.asker: self._served.get(each.asker, 0) for each in queue} | dict.fromkeys(running, now)
        free = [each for each in queue if not each.holder]
        self._waiting = {each.id: self._waiting.get(each.id, now) for each in free}
        with_room = [each for each in workers if loads[each.id] < self._most_runs()]

        def is_ours(run: Queued) -> bool:
            """A worker that has the thread's sandbox has the first refusal, and else the least busy ones."""
            best = [each.id for each in with_room if each.disk == run.disk] or [
                each.id for each in with_room if loads[each.id] <= min(loads[one.id] for one in with_room)
            ]
            return not best or me in best or now - self._waiting[run.id] > FIRST_REFUSAL_SECONDS

        ranked = sorted(free, key=lambda each: (not each.begun, running[each.asker], self._served[each.asker]))
        return next(filter(is_ours, ranked), None)
