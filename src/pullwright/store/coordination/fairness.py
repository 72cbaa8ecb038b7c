"""People take turns, so that one person's hundred tasks do not hold up another's one."""

import sqlalchemy as sa

from pullwright.core.access.identity import Identity
from pullwright.core.threads.thread import UNFINISHED
from pullwright.store.database.schema import runs


def next_priority(connection: sa.Connection, asker: Identity) -> int:
    """A priority is the round in which a run starts, and each person has one run in a round. Lower goes first."""
    # A stopped run is taken out of its turn, so it says nothing of the rounds.
    counts = sa.and_(runs.c.served, ~runs.c.stop_requested)
    under_way = sa.func.max(runs.c.priority).filter(runs.c.status == "running")
    busy = sa.select(sa.func.coalesce(under_way, sa.func.min(runs.c.priority)), sa.func.min(runs.c.number))
    current_round, oldest = connection.execute(busy.where(counts, runs.c.status.in_(UNFINISHED))).one()
    if oldest is None:
        return 1
    # Their finished runs count too, or they could take turn after turn in one round.
    theirs = sa.select(sa.func.max(runs.c.priority)).where(runs.c.request["asker"].as_string() == asker)
    their_last_round = connection.scalar(theirs.where(counts, runs.c.number >= oldest)) or 0
    return int(max(current_round, their_last_round + 1))
