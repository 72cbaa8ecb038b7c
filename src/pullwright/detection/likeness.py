"""Tells configurations apart. Each one that is tried costs a set-up and a run of its checks."""

from collections.abc import Sequence

from pullwright.core.repository.config import Configuration, RepoConfig
from pullwright.core.text.plain import one_line
from pullwright.detection.versions import overlap


def are_same(first: RepoConfig, second: RepoConfig) -> bool:
    """Whether they are equal, ignoring their checks' names and `paths`."""
    return are_alike(first, second) and (first.env, first.tools) == (second.env, second.tools)


def are_alike(first: RepoConfig, second: RepoConfig) -> bool:
    """Whether they run the same commands, and one set of toolchains could serve both."""
    fitting = (overlap(tool, versions, second.tools.get(tool, "*")) for tool, versions in first.tools.items())
    return _commands(first) == _commands(second) and all(fitting)


def told_apart(found: Sequence[Configuration]) -> list[Configuration]:
    """Makes repeated sources distinct, by appending the words in which each differs from the first."""
    firsts, named = dict[str, Configuration](), list[Configuration]()
    for each in found:
        usual, own = _words(firsts.setdefault(each.source, each).config), _words(each.config)
        added, lacking = [word for word in own if word not in usual], [word for word in usual if word not in own]
        how = f", {'with' if added else 'without'} `{one_line(' '.join(added or lacking), 60)}`"
        named.append(each.model_copy(update={"source": each.source + how}) if added or lacking else each)
    return named


def _commands(config: RepoConfig) -> tuple[object, ...]:
    return config.setup or "", {(each.cwd, each.run) for each in (config.checks or {}).values()}, config.services


def _words(config: RepoConfig) -> dict[str, None]:
    commands = [*(each.run for each in (config.checks or {}).values()), config.setup or ""]
    return dict.fromkeys(" ".join(commands).split())
