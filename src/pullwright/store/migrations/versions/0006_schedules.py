"""Schedules, and the wake-ups that agents set themselves."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "schedules",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("due", sa.Double),
        sa.Column("uncounted", sa.String),
        sa.Column("data", sa.JSON, nullable=False),
    )
    op.create_table(
        "wakes",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("thread", sa.String, sa.ForeignKey("threads.id"), nullable=False, index=True),
        sa.Column("since", sa.String, nullable=False),
        sa.Column("due", sa.Double, index=True),
        sa.Column("data", sa.JSON, nullable=False),
    )
