"""How the agent that works out a repository's set-up ends its turn."""

from typing import Annotated

from langchain_core.tools import tool


@tool(return_direct=True)
async def propose_configuration(
    toml: Annotated[str, "The whole configuration."],
    path: Annotated[str, "A source file that the tests exercise, from the repository's root."],
    old: Annotated[str, "Text that occurs exactly once in that file."],
    new: Annotated[str, "What replaces it, so that the code still loads but gives a wrong result."],
) -> str:
    """Hand in a configuration, and a deliberate break of the source with which to try it. Call it alone."""
    return "Handed in. It is being tried in a fresh sandbox."
