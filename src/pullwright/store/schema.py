"""Our tables. A change here needs a migration in `migrations/versions/`; a test compares the two."""

import sqlalchemy as sa

metadata = sa.MetaData()
_Sequence = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

threads = sa.Table(
    "threads",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("repository", sa.String, nullable=False, index=True),
    sa.Column("data", sa.JSON, nullable=False),
)

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("number", _Sequence, primary_key=True),
    sa.Column("id", sa.String, nullable=False, unique=True),
    sa.Column("thread", sa.ForeignKey("threads.id"), nullable=False, index=True),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("stop_requested", sa.Boolean, nullable=False, default=False),
    sa.Column("request", sa.JSON, nullable=False),
    sa.Column("result", sa.JSON),
)

messages = sa.Table(
    "messages",
    metadata,
    sa.Column("number", _Sequence, primary_key=True),
    sa.Column("id", sa.String, nullable=False, unique=True),
    sa.Column("thread", sa.ForeignKey("threads.id"), nullable=False, index=True),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("delivered", sa.Boolean, nullable=False, default=False),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("number", _Sequence, primary_key=True),
    sa.Column("thread", sa.ForeignKey("threads.id"), nullable=False, index=True),
    sa.Column("run", sa.String, nullable=False),
    sa.Column("type", sa.String, nullable=False),
    sa.Column("at", sa.DateTime(timezone=True), nullable=False),
    sa.Column("data", sa.JSON, nullable=False),
)

# What a check gave on a base commit. Any row may be deleted.
base_results = sa.Table(
    "base_results",
    metadata,
    sa.Column("key", sa.String, primary_key=True),
    sa.Column("data", sa.JSON, nullable=False),
)
