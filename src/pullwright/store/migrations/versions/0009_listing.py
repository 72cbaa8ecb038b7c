"""Finds a thread's latest event of a type without reading its history."""

from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_index("ix_events_thread_type", "events", ["thread", "type", "number"])
