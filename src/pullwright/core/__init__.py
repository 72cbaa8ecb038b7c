"""Types, events, errors and settings. Nothing here does I/O."""
