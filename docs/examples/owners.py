"""A tool: a typed function, whose docstring tells the model when to use it."""

from typing import Annotated

TEAMS = {"billing/": "payments", "web/": "frontend"}


def owner_of(path: Annotated[str, "From the repository's root."]) -> str:
    """Find the team that owns a file. Name them in your notes if you change its behaviour."""
    return next((team for folder, team in TEAMS.items() if path.startswith(folder)), "platform")
