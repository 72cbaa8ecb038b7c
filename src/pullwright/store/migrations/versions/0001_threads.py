"""Threads, runs, messages, events and cached base results."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    def number() -> sa.Column[int]:
        return sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True)

    def thread() -> sa.Column[str]:
        return sa.Column("thread", sa.String, sa.ForeignKey("threads.id"), nullable=False, index=True)

    op.create_table(
        "threads",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("repository", sa.String, nullable=False, index=True),
        sa.Column("data", sa.JSON, nullable=False),
    )
    op.create_table(
        "runs",
        number(),
        sa.Column("id", sa.String, nullable=False, unique=True),
        thread(),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("stop_requested", sa.Boolean, nullable=False),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("result", sa.JSON),
    )
    op.create_table(
        "messages",
        number(),
        sa.Column("id", sa.String, nullable=False, unique=True),
        thread(),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("delivered", sa.Boolean, nullable=False),
    )
    op.create_table(
        "events",
        number(),
        thread(),
        sa.Column("run", sa.String, nullable=False),
        sa.Column("type", sa.String, nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("data", sa.JSON, nullable=False),
    )
    op.create_table(
        "base_results",
        sa.Column("key", sa.String, primary_key=True),
        sa.Column("data", sa.JSON, nullable=False),
    )
