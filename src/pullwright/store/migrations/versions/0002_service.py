"""The service: its queue, triggers, the outbox, places and bookmarks."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    def in_lanes() -> list[sa.Column[Any]]:
        return [
            sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
            sa.Column("channel", sa.String, nullable=False),
            sa.Column("lane", sa.String, nullable=False),
            sa.Column("pending", sa.Boolean, nullable=False, index=True),
            sa.Column("due", sa.Double, nullable=False),
            sa.Column("failures", sa.Integer, nullable=False),
        ]

    op.add_column("runs", sa.Column("served", sa.Boolean, nullable=False, server_default=sa.false()))
    op.add_column("runs", sa.Column("next_request", sa.JSON))
    op.create_index("ix_runs_status", "runs", ["status"])
    op.add_column("messages", sa.Column("run", sa.String))
    op.add_column("messages", sa.Column("details", sa.JSON))
    op.create_table(
        "triggers",
        *in_lanes(),
        sa.Column("key", sa.String, nullable=False, index=True),
        sa.Column("created", sa.Double, nullable=False, index=True),
        sa.Column("data", sa.JSON),
        sa.Column("handled", sa.String, unique=True),
        sa.Column("asker", sa.String),
        sa.Column("thread", sa.String),
    )
    op.create_table(
        "outbox",
        *in_lanes(),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("data", sa.JSON, nullable=False),
        sa.Column("status_of", sa.String, index=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("tried", sa.Boolean, nullable=False),
        sa.Column("receipt", sa.String),
    )
    op.create_table("places", sa.Column("key", sa.String, primary_key=True), sa.Column("data", sa.JSON, nullable=False))
    op.create_table(
        "bookmarks", sa.Column("key", sa.String, primary_key=True), sa.Column("at", sa.Double, nullable=False)
    )
