"""Threads, runs, events, triggers, the outbox and the agent's checkpoints, on SQLite or Postgres."""
