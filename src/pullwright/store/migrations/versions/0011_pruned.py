"""What the dashboard's figures need of threads that have been pruned."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "pruned",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("at", sa.Double, nullable=False, index=True),
        sa.Column("repository", sa.String, nullable=False),
        sa.Column("asker", sa.String),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("amount", sa.Double),
    )
