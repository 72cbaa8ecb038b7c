"""The formatters that the root's package installs and uses. Each command picks its own files from those in "$@"."""

import json
import re
import shlex
from itertools import pairwise

from pullwright.core.repository.files import Files, table
from pullwright.ecosystems.node.managers import manager_of
from pullwright.ecosystems.node.scripts import scripts_of

_SOURCES = "*.@(js|jsx|mjs|cjs|ts|tsx|mts|cts|vue|svelte)"
_PRETTIER_VALUES = ("--parser", "--config", "--ignore-path", "--plugin", "--print-width", "--trailing-comma")
_PRETTIER_MODES = re.compile(r"-[clwu]|--(?:check|write|list-different|cache\S*|log-?level\S*)")
_GLOB = re.compile(r"(?:[\w./*?@-]|\[\w+\]|\{[\w.,/*-]+\}|(?<=[?*@])\([\w.|]+\))+")


def formatters(files: Files) -> list[str]:
    package = files.json("package.json")
    installed = {*table(package, "dependencies"), *table(package, "devDependencies")}
    scripts = "\n".join(scripts_of(files).values())
    found = []  # A linter's fixes come first, since they may need formatting.
    is_configured = files.matching(r"eslint\.config\.\w+|\.eslintrc(\.\w+)?") or "eslintConfig" in package
    if "eslint" in installed and is_configured:
        found += [(_SOURCES, "eslint --fix --quiet")] * bool(re.search(r"\beslint\b", scripts))
    found += [(_SOURCES, f"{tool} --fix") for tool in ("xo", "standard") if tool in installed & set(scripts.split())]
    if "@biomejs/biome" in installed and files.has("biome.json", "biome.jsonc"):
        found += [("*", "biome format --write --no-errors-on-unmatched")] * bool(re.search(r"biome (?!lint)", scripts))
    if "dprint" in installed and files.matching(r"\.?dprint\.jsonc?"):
        found.append(("*", "dprint fmt --allow-no-files"))
    if "prettier" in installed and (re.search(r"\bprettier ", scripts) or not any(each == "*" for each, _ in found)):
        found += _prettier(files, scripts)
    prefix = "yarn " if manager_of(files).is_berry else ""
    return [_on_matching_files(pattern, prefix + command) for pattern, command in dict.fromkeys(found)]


def _prettier(files: Files, scripts: str) -> list[tuple[str, str]]:
    """Many repositories give it only their docs, or options, so this follows their scripts where they have any."""
    calls = re.findall(r"(?<![\w/.-])prettier ([^&|;\n]{1,500})", scripts)[:4]
    if not calls:
        package = files.json("package.json")
        configured = files.matching(r"\.prettierrc(\.\w+)?|prettier\.config\.\w+") or "prettier" in package
        on_commit = "prettier" in json.dumps(package.get("lint-staged")) or "pretty-quick" in scripts
        return [(_SOURCES, "prettier --write")] * bool(configured or on_commit)
    found = []
    for call in calls:
        try:
            words = shlex.split(call)
        except ValueError:
            continue
        pairs = list(pairwise(["", *words]))
        targets = [word for last, word in pairs if word[:1] != "-" and last not in (*_PRETTIER_VALUES, "--log-level")]
        options = [word for last, word in pairs if word[:1] == "-" or last in _PRETTIER_VALUES]
        options = [word for word in options if not _PRETTIER_MODES.fullmatch(word)]
        if targets and all(map(_GLOB.fullmatch, targets)):
            # A folder holds files of any kind. Prettier takes folders since it can pass over those.
            if "--ignore-unknown" not in options and any("." not in each.rpartition("/")[2][1:] for each in targets):
                options.append("--ignore-unknown")
            found.append((f"@({'|'.join(map(_as_pattern, targets))})", shlex.join(["prettier", "--write", *options])))
    return found


def _as_pattern(glob: str) -> str:
    """For Bash's `[[ ]]`, where a star matches slashes too."""
    glob = glob.removeprefix("./").rstrip("/")
    if glob in ("", "."):
        return "*"
    glob = re.sub(r"\{([^}]*)\}", lambda found: f"@({found[1].replace(',', '|')})", glob)
    return re.sub(r"\*\*/\*?|\*\*", "*", glob) + "?(/*)"


def _on_matching_files(pattern: str, command: str) -> str:
    keep = f'for path; do shift; [[ ${{path#./}} != {pattern} ]] || set -- "$@" "./${{path#./}}"; done'
    return f'({keep}; [ $# = 0 ] || {command} "$@")'
