"""The scripts of a package.json."""

import re
from collections.abc import Mapping


def reached_scripts(commands: str, scripts: Mapping[str, object]) -> set[str]:
    """The scripts that the commands may run, directly or through each other."""
    reached: set[str] = set()
    text = commands if re.search(r"\b(?:npm|pnpm|yarn|bun|turbo|nx|lerna|run-[sp]|node --run)\b", commands) else ""
    while text:
        words = {hook + word for word in re.findall(r"[\w:.-]+", text) for hook in ("", "pre", "post")}
        stems = tuple(re.findall(r"(?<![\w:-])([\w:-]++)\.?\*", text))  # `run-s test:*`, `pnpm run /^test:.*/`
        fresh = {name for name in scripts if name in words or name.startswith(stems)} - reached
        reached |= fresh
        text = " ".join(str(scripts[name]) for name in fresh)
    return reached
