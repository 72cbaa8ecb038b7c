"""Threads, runs, events and the agent's checkpoints, on SQLite or Postgres."""
