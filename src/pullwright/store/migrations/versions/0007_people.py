"""People, their sessions and tokens, and their identities in Slack and Linear."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "people",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("number", sa.BigInteger, nullable=False, unique=True),
        sa.Column("data", sa.JSON, nullable=False),
        sa.Column("sealed", sa.Text),
    )
    op.create_table(
        "emails",
        sa.Column("email", sa.String, primary_key=True),
        sa.Column("person", sa.String, nullable=False),
    )
    op.create_table(
        "links",
        sa.Column("identity", sa.String, primary_key=True),
        sa.Column("person", sa.String),
        sa.Column("how", sa.String, nullable=False),
        sa.Column("label", sa.String, nullable=False),
    )
    op.create_table(
        "passes",
        sa.Column("hash", sa.String, primary_key=True),
        sa.Column("id", sa.String, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("holder", sa.String, nullable=False, index=True),
        sa.Column("label", sa.String, nullable=False),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("expires", sa.Double),
    )
