"""Which versions of its toolchains a repository asks for."""

from collections.abc import Iterator, Sequence

from pullwright.core.repository.files import Files, dig, table
from pullwright.core.repository.versions import LONGEST_REQUIREMENT
from pullwright.ecosystems import ECOSYSTEMS, TOOLS, used_by
from pullwright.ecosystems.jobs import Wanted

_MISE_FILES = (".mise.toml", "mise.toml", ".config/mise.toml")
_OUR_NAMES = {alias: name for name, tool in TOOLS.items() for alias in tool.aliases.split()}


def tools_for(files: Files, in_ci: Sequence[Wanted]) -> dict[str, str]:
    """A pinned version outranks those that CI tests, and they outrank a manifest's range."""
    declared = [*_managed(files), *(wanted for each in used_by(files.paths) for wanted in each.versions(files))]
    ranked = [*(each for each in declared if each.pinned), *in_ci, *(each for each in declared if not each.pinned)]
    asked = {tool: [each.versions.strip() for each in ranked if each.tool == tool] for tool in TOOLS}
    for tool, words in (pair for each in ECOSYSTEMS for pair in each.preferred_versions.items()):
        asked[tool] += [words] * any(each.tool == tool and "||" in each.versions for each in in_ci)
    return {tool: _together(tool, texts) for tool, texts in asked.items() if texts}


def tools_of_set_up(files: Files, named: Sequence[Wanted]) -> dict[str, str]:
    """For a dev container and the like. No test keeps its versions current, so one that a manifest rules out goes."""
    declared = tools_for(files, ())
    allowed = [each for each in named if overlap(each.tool, each.versions, declared.get(each.tool, "*"))]
    found = tools_for(files, allowed)
    return {each.tool: found[each.tool] for each in allowed if each.tool in found}


def overlap(tool: str, first: str, second: str) -> bool:
    """Whether one version could meet both. What names no version contradicts nothing."""
    one, other = (TOOLS[tool].parse(each) for each in (first, second))
    return not (one and other) or bool(one.within(*other.spans).spans)


def _together(tool: str, texts: Sequence[str]) -> str:
    """The first, narrowed by each later one that it does not contradict. Its own words stay where they can."""
    readable = [(text, found) for text in texts if (found := TOOLS[tool].parse(text))]
    if not readable:
        return texts[0][: LONGEST_REQUIREMENT + 1]  # The report will say that it names no version.
    words, kept = readable[0]
    for text, other in readable[1:]:
        common = kept.within(*other.spans)
        if common.spans and common != kept and not kept.flavour and len(str(common)) <= LONGEST_REQUIREMENT:
            words, kept = text if common == other else str(common), common
    return words or "*"


def _managed(files: Files) -> Iterator[Wanted]:
    """What mise and asdf would choose. Of several versions of a tool, the first is the one on PATH."""
    found = [(path, *each) for path in _MISE_FILES for each in table(files.toml(path), "tools").items()]
    for line in files.text(".tool-versions").splitlines():
        if len(words := line.partition("#")[0].split()) > 1:
            found.append((".tool-versions", words[0], words[1]))
    for path, name, value in found:
        first = value[0] if isinstance(value, list) and value else value
        version = (dig(first, "version") or dig(first, "prefix")) if isinstance(first, dict) else first
        tool = _OUR_NAMES.get(name, name.removeprefix("core:"))
        if tool in TOOLS and type(version) in (str, int):
            yield Wanted(tool, str(version), path, pinned=True)
