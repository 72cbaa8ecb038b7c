"""The parts that a run gets beyond the shell and the files."""

from pullwright.agent.kit import Extension, Kit


async def extend(kit: Kit) -> list[Extension]:
    return []
