"""Which versions of its toolchains a repository asks for."""

from collections.abc import Sequence

from pullwright.core.files import Files
from pullwright.ecosystems import used_by
from pullwright.ecosystems.jobs import Wanted


def tools_for(files: Files, in_ci: Sequence[Wanted]) -> dict[str, str]:
    """A pinned version outranks those that CI tests, and they outrank a manifest's range."""
    declared = [wanted for each in used_by(files.paths) for wanted in each.versions(files)]
    ranked = [*(each for each in declared if each.pinned), *in_ci, *declared]
    return {each.tool: each.versions for each in reversed(ranked)}
