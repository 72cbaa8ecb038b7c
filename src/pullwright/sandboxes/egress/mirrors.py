"""The mirrors in the operator's settings. Only their addresses are read, never what logs in to them."""

import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pullwright.core.text.plain import decode

_URL = re.compile(r"https?://[^\s,|\"'<>]+")
_HOST = re.compile(r"https?://(?:\[[^\]/]+\]|[^/:]+)(?::\d*)?(?:/|$)")
_MARK = "pullwright-egress"
# `own FILE TEXT` replaces a file. `add FILE LINES` replaces our lines, and keeps those that set-up has put there.
_FUNCTIONS = f"""
text_of() {{ text=; [ ! -f "$1" ] || IFS= read -rd '' text < "$1"; }}
own() {{ text_of "$1"; [[ $text == "$2"$'\\n' ]] || {{ rm -f "$1"; printf '%s\\n' "$2" > "$1"; }}; }}
add() {{
    local kept= ours=$'\\n# {_MARK}\\n'"$2"$'\\n# end'
    text_of "$1"; [[ $text != *"$ours"$'\\n' ]] || return 0
    [ -f "$1" ] && kept=$(sed '/^# {_MARK}$/,/^# end$/d' "$1")
    own "$1" "$kept$ours"
}}
cd || exit
"""


@dataclass(frozen=True)
class Operator:
    environ: Mapping[str, str]
    shown: Callable[[str], str]  # gives a mirror's address as a sandbox gets it, or "" if the sandbox may not have it

    @property
    def home(self) -> Path:
        return Path(self.environ.get("HOME") or Path.home())

    def variables(self, mirrors: Mapping[str, Sequence[str]]) -> dict[str, str]:
        """Each variable that is left with an address which a sandbox may have."""
        found = {name: " ".join(filter(None, map(self.shown, urls))) for name, urls in mirrors.items()}
        return {name: value for name, value in found.items() if value}


class Mirrors:
    """Reads the operator's settings for a language's package managers, and leads those in a sandbox the same way."""

    def __init__(self, operator: Operator) -> None:
        self.variables: dict[str, str] = {}  # for a sandbox; each holds addresses
        self.in_files: list[str] = []  # the addresses that `commands` writes

    def in_use(self, registries: Sequence[str]) -> list[str]:
        """`PackageManager.registries`, as the operator's settings change them."""
        return list(registries)

    def trust_stores(self, pem: bytes) -> dict[str, bytes]:
        """By file name: the certificates to trust, in the formats of the tools that read no PEM."""
        return {}

    def commands(self, port: int, direct: Sequence[str], stores: str) -> list[tuple[str, ...]]:
        """Writes settings files in a sandbox's home, for tools that read no proxy or mirror from variables.

        They run at each start, because the proxy's port and certificate change, and may use `own` and `add`. `direct`
        are the names that are reached without the proxy, and `stores` is the folder of the trust stores.
        """
        return []


def settings_script(commands: Iterable[Sequence[str]]) -> str:
    return _FUNCTIONS + "\n".join(map(shlex.join, commands))


def read(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except OSError:
        return ""


def urls_in(text: str) -> list[str]:
    """Without user names, passwords and queries: these go into the sandbox."""
    urls = (re.sub(r"\?.*", "", url) for url in _URL.findall(re.sub(r'(?<=://)[^/\s"]*@', "", text)))
    return list(filter(_HOST.match, urls))  # Where a password holds a slash, its start would pass for a port.
