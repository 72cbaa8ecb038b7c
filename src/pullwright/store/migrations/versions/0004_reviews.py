"""The reviewer's findings, and each repository's review style."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "findings",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("id", sa.String, nullable=False, unique=True),
        sa.Column("thread", sa.String, sa.ForeignKey("threads.id"), nullable=False, index=True),
        sa.Column("repository", sa.String, nullable=False, index=True),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("posted", sa.Boolean, nullable=False),
        sa.Column("reproduced", sa.Boolean, nullable=False),
        sa.Column("fate", sa.String, nullable=False),
        sa.Column("data", sa.JSON, nullable=False),
    )
    op.create_table(
        "review_styles",
        sa.Column("repository", sa.String, primary_key=True),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("author", sa.String, nullable=False),
        sa.Column("updated", sa.Double, nullable=False),
    )
