"""Attachments, encrypted credentials, and each day's spending."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "attachments",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("thread", sa.String, sa.ForeignKey("threads.id"), nullable=False, index=True),
        sa.Column("media_type", sa.String, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "credentials", sa.Column("name", sa.String, primary_key=True), sa.Column("sealed", sa.Text, nullable=False)
    )
    op.create_table(
        "spending",
        sa.Column("day", sa.String, primary_key=True),
        sa.Column("asker", sa.String, primary_key=True),
        sa.Column("usd", sa.Double, nullable=False),
    )
