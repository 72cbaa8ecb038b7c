"""What has become of each pull request that a thread opened."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "outcomes",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("lane", sa.String, nullable=False, unique=True),
        sa.Column("thread", sa.String, sa.ForeignKey("threads.id"), nullable=False, index=True),
        sa.Column("repository", sa.String, nullable=False, index=True),
        sa.Column("base", sa.String, nullable=False),
        sa.Column("head", sa.String, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("opened", sa.Double, nullable=False),
        sa.Column("ended", sa.Double),
        sa.Column("changed", sa.Boolean, nullable=False),
        sa.Column("channel", sa.String, nullable=False),
        sa.Column("pending", sa.Boolean, nullable=False, index=True),
        sa.Column("due", sa.Double, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("seen", sa.JSON(none_as_null=True)),
    )
