"""All that is kept, on SQLite or Postgres. `schema.py` has the tables, and `store.py` leads to the rest."""
