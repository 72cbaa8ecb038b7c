"""Our tables. A change here needs a migration in `migrations/versions/`; a test compares the two."""

from datetime import UTC, datetime

import sqlalchemy as sa

metadata = sa.MetaData()
_Sequence = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


class _Instant(sa.TypeDecorator[datetime]):
    """SQLite drops the time zone, which is always UTC."""

    impl, cache_ok = sa.DateTime(timezone=True), True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=value.tzinfo or UTC)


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
    sa.Column("status", sa.String, nullable=False, index=True),
    sa.Column("stop_requested", sa.Boolean, nullable=False, default=False),
    sa.Column("request", sa.JSON, nullable=False),
    sa.Column("result", sa.JSON),
    sa.Column("served", sa.Boolean, nullable=False, server_default=sa.false()),
    # Starts the next run, if this one ends without having heard a message that came while it was unfinished.
    sa.Column("next_request", sa.JSON(none_as_null=True)),
    sa.Column("priority", sa.Integer, nullable=False, server_default="1"),  # see `fairness.py`
)

messages = sa.Table(
    "messages",
    metadata,
    sa.Column("number", _Sequence, primary_key=True),
    sa.Column("id", sa.String, nullable=False, unique=True),
    sa.Column("thread", sa.ForeignKey("threads.id"), nullable=False, index=True),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("delivered", sa.Boolean, nullable=False, default=False),
    sa.Column("run", sa.String),  # the one that owes it a reply
    sa.Column("details", sa.JSON(none_as_null=True)),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("number", _Sequence, primary_key=True),
    sa.Column("thread", sa.ForeignKey("threads.id"), nullable=False, index=True),
    sa.Column("run", sa.String, nullable=False),
    sa.Column("type", sa.String, nullable=False),
    sa.Column("at", _Instant, nullable=False),
    sa.Column("data", sa.JSON, nullable=False),
    sa.Index("ix_events_thread_type", "thread", "type", "number"),
)

# Spelt out, since a database takes a partial index only for a condition that it can see.
ENDINGS = events.c.type == sa.literal_column("'run_finished'")
sa.Index("ix_events_endings", events.c.at, sqlite_where=ENDINGS, postgresql_where=ENDINGS)

# What a check gave on a base commit, and which thread first chose a branch's name for a commit. Any row may be deleted.
base_results = sa.Table(
    "base_results",
    metadata,
    sa.Column("key", sa.String, primary_key=True),
    sa.Column("data", sa.JSON, nullable=False),
)

# Times below are seconds since 1970. The pending rows of one lane are worked on in order, one at a time.
triggers = sa.Table(
    "triggers",
    metadata,
    sa.Column("number", _Sequence, primary_key=True),
    sa.Column("key", sa.String, nullable=False, index=True),
    sa.Column("channel", sa.String, nullable=False),
    sa.Column("lane", sa.String, nullable=False),
    sa.Column("pending", sa.Boolean, nullable=False, index=True),
    sa.Column("created", sa.Double, nullable=False, index=True),
    sa.Column("due", sa.Double, nullable=False),
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("data", sa.JSON(none_as_null=True)),  # emptied once it is handled
    sa.Column("handled", sa.String, unique=True),  # the key again: of all its deliveries, one is acted on
    sa.Column("asker", sa.String),  # set if it counts towards the rate limits
    sa.Column("thread", sa.String),
)

outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("number", _Sequence, primary_key=True),
    sa.Column("id", sa.String, nullable=False, unique=True),
    sa.Column("channel", sa.String, nullable=False),
    sa.Column("lane", sa.String, nullable=False),
    sa.Column("pending", sa.Boolean, nullable=False, index=True),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("due", sa.Double, nullable=False),
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("data", sa.JSON, nullable=False),
    sa.Column("status_of", sa.String, index=True),  # the run, for a status message
    sa.Column("version", sa.Integer, nullable=False),  # rises when a status message is outdated
    sa.Column("tried", sa.Boolean, nullable=False),  # it may have landed
    sa.Column("receipt", sa.String),  # the channel's id for it
)

places = sa.Table(
    "places",
    metadata,
    sa.Column("key", sa.String, primary_key=True),
    sa.Column("data", sa.JSON, nullable=False),
)

# How far a channel has caught up on what it missed, when a chore was last done, or that one is still to do.
bookmarks = sa.Table(
    "bookmarks",
    metadata,
    sa.Column("key", sa.String, primary_key=True),
    sa.Column("at", sa.Double, nullable=False),
)

# Files that a thread keeps as evidence.
attachments = sa.Table(
    "attachments",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("thread", sa.ForeignKey("threads.id"), nullable=False, index=True),
    sa.Column("media_type", sa.String, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

schedules = sa.Table(
    "schedules",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("due", sa.Double),
    sa.Column("uncounted", sa.String),
    sa.Column("data", sa.JSON, nullable=False),
)

wakes = sa.Table(
    "wakes",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("thread", sa.ForeignKey("threads.id"), nullable=False, index=True),
    sa.Column("since", sa.String, nullable=False),  # the last message that was not ours
    sa.Column("due", sa.Double, index=True),  # None once it has fired or been called off
    sa.Column("data", sa.JSON, nullable=False),
)

credentials = sa.Table(
    "credentials",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("sealed", sa.Text, nullable=False),  # a Fernet token
)

spending = sa.Table(
    "spending",
    metadata,
    sa.Column("day", sa.String, primary_key=True),  # in UTC, as in 2026-01-31
    sa.Column("asker", sa.String, primary_key=True),
    sa.Column("usd", sa.Double, nullable=False),
)

findings = sa.Table(
    "findings",
    metadata,
    sa.Column("number", _Sequence, primary_key=True),
    sa.Column("id", sa.String, nullable=False, unique=True),
    sa.Column("thread", sa.ForeignKey("threads.id"), nullable=False, index=True),
    sa.Column("repository", sa.String, nullable=False, index=True),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("posted", sa.Boolean, nullable=False),  # These three repeat `data`, for operators' queries.
    sa.Column("reproduced", sa.Boolean, nullable=False),
    sa.Column("fate", sa.String, nullable=False),
    sa.Column("data", sa.JSON, nullable=False),
)

review_styles = sa.Table(
    "review_styles",
    metadata,
    sa.Column("repository", sa.String, primary_key=True),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("author", sa.String, nullable=False),
    sa.Column("updated", sa.Double, nullable=False),
)

outcomes = sa.Table(
    "outcomes",
    metadata,
    sa.Column("number", _Sequence, primary_key=True),
    sa.Column("lane", sa.String, nullable=False, unique=True),  # the pull request's address
    sa.Column("thread", sa.ForeignKey("threads.id"), nullable=False, index=True),
    sa.Column("repository", sa.String, nullable=False, index=True),
    sa.Column("base", sa.String, nullable=False),
    sa.Column("head", sa.String, nullable=False),  # the last commit that we pushed
    sa.Column("state", sa.String, nullable=False),
    sa.Column("opened", sa.Double, nullable=False),
    sa.Column("ended", sa.Double),
    sa.Column("changed", sa.Boolean, nullable=False),
    sa.Column("channel", sa.String, nullable=False),
    sa.Column("pending", sa.Boolean, nullable=False, index=True),
    sa.Column("due", sa.Double, nullable=False),
    sa.Column("failures", sa.Integer, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),  # rises with each reason to look
    sa.Column("seen", sa.JSON(none_as_null=True)),  # what one look leaves for the next
)

people = sa.Table(
    "people",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("key", sa.String, nullable=False, unique=True),  # `Account.key`
    sa.Column("data", sa.JSON, nullable=False),
    sa.Column("sealed", sa.Text),  # a Fernet token; None once the forge has refused what it held
)

emails = sa.Table(
    "emails",
    metadata,
    sa.Column("email", sa.String, primary_key=True),
    sa.Column("person", sa.String, nullable=False),
)

links = sa.Table(
    "links",
    metadata,
    sa.Column("identity", sa.String, primary_key=True),
    sa.Column("person", sa.String),  # An admin may name someone who has never signed in.
    sa.Column("how", sa.String, nullable=False),
    sa.Column("label", sa.String, nullable=False),
)

passes = sa.Table(
    "passes",
    metadata,
    sa.Column("hash", sa.String, primary_key=True),
    sa.Column("id", sa.String, nullable=False),
    sa.Column("kind", sa.String, nullable=False),
    sa.Column("holder", sa.String, nullable=False, index=True),
    sa.Column("label", sa.String, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("expires", sa.Double),
)

choices = sa.Table(
    "choices",
    metadata,
    sa.Column("owner", sa.String, primary_key=True),  # `team`, or what `Choices.owner` gives
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)

audit = sa.Table(
    "audit",
    metadata,
    sa.Column("number", _Sequence, primary_key=True),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("who", sa.String, nullable=False),
    sa.Column("what", sa.Text, nullable=False),
    sa.Column("old", sa.Text, nullable=False),
    sa.Column("new", sa.Text, nullable=False),
)

# What `insight.py` counts of the threads that have been pruned.
pruned = sa.Table(
    "pruned",
    metadata,
    sa.Column("number", _Sequence, primary_key=True),
    sa.Column("kind", sa.String, nullable=False),
    sa.Column("at", sa.Double, nullable=False, index=True),
    sa.Column("repository", sa.String, nullable=False),
    sa.Column("asker", sa.String),
    sa.Column("status", sa.String, nullable=False),
    sa.Column("amount", sa.Double),  # a run's cost, or the seconds to a thread's first pull request
)

# Those that hold leases or execute runs. These three tables describe a moment, and belong in no backup.
processes = sa.Table(
    "processes",
    metadata,
    sa.Column("id", sa.String, primary_key=True),
    sa.Column("role", sa.String, nullable=False),
    sa.Column("disk", sa.String, nullable=False),
    sa.Column("client", sa.String, nullable=False),  # the application_name of its connections to Postgres
    sa.Column("seen", sa.Double, nullable=False),  # by the database's clock
)

leases = sa.Table(
    "leases",
    metadata,
    sa.Column("name", sa.String, primary_key=True),
    sa.Column("token", sa.String, nullable=False, unique=True),
    sa.Column("process", sa.ForeignKey("processes.id", ondelete="CASCADE"), nullable=False, index=True),
)

drafts = sa.Table(
    "drafts",
    metadata,
    sa.Column("thread", sa.String, primary_key=True),
    sa.Column("watched", sa.Double, nullable=False),  # until then
    sa.Column("text", sa.Text, nullable=False),
)

# A thread's own commits, each as a git pack, and their files for Git LFS.
saved_work = sa.Table(
    "saved_work",
    metadata,
    sa.Column("thread", sa.ForeignKey("threads.id"), primary_key=True),
    sa.Column("name", sa.String, primary_key=True),  # the commit's id, or the file's
    sa.Column("part", sa.Integer, primary_key=True),
    sa.Column("kind", sa.String, nullable=False),
    sa.Column("needs", sa.String, nullable=False),  # names, with spaces between them
    sa.Column("content", sa.LargeBinary, nullable=False),
)
