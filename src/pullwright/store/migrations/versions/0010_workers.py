"""What processes share when they have no common disk."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "processes",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("role", sa.String, nullable=False),
        sa.Column("disk", sa.String, nullable=False),
        sa.Column("client", sa.String, nullable=False),
        sa.Column("seen", sa.Double, nullable=False),
    )
    op.create_table(
        "leases",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("token", sa.String, nullable=False, unique=True),
        sa.Column("process", sa.String, sa.ForeignKey("processes.id", ondelete="CASCADE"), nullable=False, index=True),
    )
    op.create_table(
        "drafts",
        sa.Column("thread", sa.String, primary_key=True),
        sa.Column("watched", sa.Double, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
    )
    op.create_table(
        "saved_work",
        sa.Column("thread", sa.String, sa.ForeignKey("threads.id"), primary_key=True),
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("part", sa.Integer, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("needs", sa.String, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.execute("INSERT INTO bookmarks (key, at) SELECT 'work in a home', 0 WHERE EXISTS (SELECT 1 FROM threads)")
