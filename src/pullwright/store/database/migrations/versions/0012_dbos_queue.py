"""DBOS queues the runs, in our own database, and a person's lasting id names their forge.

The steps that unfinished runs had recorded are dropped. A worker finds those runs without a workflow and queues them
again, and they go on from their work and their conversation.
"""

from pathlib import Path

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("runs", sa.Column("priority", sa.Integer, nullable=False, server_default="1"))
    with op.batch_alter_table("people") as people:
        people.alter_column("number", new_column_name="key", type_=sa.String, existing_nullable=False)
    op.execute("UPDATE people SET key = 'github#' || key")
    url = op.get_bind().engine.url
    if url.get_backend_name() == "sqlite":
        for suffix in ("db", "db-wal", "db-shm"):
            Path(url.database or "").with_suffix(f".workflows.{suffix}").unlink(missing_ok=True)
