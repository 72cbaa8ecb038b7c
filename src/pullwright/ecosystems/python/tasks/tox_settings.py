"""tox's settings for one environment, from any of the places where they may be, with its substitutions made."""

import itertools
import re
import shlex
from collections.abc import Sequence

from pullwright.core.repository.files import Files, Table, dig, items, parse_ini, parsed, strings, table

ROOT = "\x01"  # stands for tox's own folder, until it is known how to get there
MOST_ENVIRONMENTS = 500
LONGEST_VALUE = 20_000
MOST_READ = 100_000  # characters for one environment, whose settings may refer to each other without end
_REFERENCE_COST = 1000
_OLD_NAMES = {"set_env": "setenv", "change_dir": "changedir", "env_list": "envlist", "no_package": "skipsdist"}
_CONDITION = re.compile(r"([\w!{][\w.,!{} -]{0,300}?) ?:(?:\s+|$)(.*)")
_REFERENCE = re.compile(r"(?<!\\)\{([^{}]*)\}")
_PLACES = {
    **dict.fromkeys(("toxinidir", "toxroot", "packageroot"), ROOT),
    **dict.fromkeys(("toxworkdir", "workdir"), f"{ROOT}/.tox"),
    **dict.fromkeys(("envtmpdir", "envlogdir", "tempdir"), "/tmp/tox"),
    **dict.fromkeys(("envpython", "basepython"), "python"),
    "envdir": f"{ROOT}/.venv",
    "envbindir": f"{ROOT}/.venv/bin",
    "/": "/",
    ":": ":",
}


def expand_names(text: str, most: int = MOST_ENVIRONMENTS) -> list[str]:
    """`py{311,312}-a, lint` is three names."""
    found = list[str]()
    for each in re.findall(r"(?>(?:[^\s,{}]|\{[^{}]*+\})+)", re.sub(r"#.*", "", text[:LONGEST_VALUE])):
        parts = re.split(r"\{([^{}]*)\}", each)
        choices = [_choices(part) if at % 2 else [part] for at, part in enumerate(parts)]
        found += map("".join, itertools.islice(itertools.product(*choices), most - len(found)))
    return found


def _choices(text: str) -> list[str]:
    """Of a range such as `310-313`, the last few are enough."""
    found = []
    for choice in map(str.strip, text.split(",")):
        span = re.fullmatch(r"(\d{1,3})-(\d{1,3})", choice)
        found += list(map(str, range(int(span[1]), int(span[2]) + 1)[-12:])) if span else [choice]
    return found


class Settings:
    def __init__(self, files: Files) -> None:
        tool = table(files.toml("pyproject.toml"), "tool", "tox")
        legacy = parsed(str(tool.get("legacy_tox_ini", "")), parse_ini)
        config = files.ini("setup.cfg")
        ini = next((each for each in (files.ini("tox.ini"), legacy, config) if _has_tox(each)), {})
        self.is_ini, self.whole = bool(ini), ini or tool or files.toml("tox.toml")
        if ini:
            self.core, self.base = table(ini, "tox") or table(ini, "tox:tox"), table(ini, "testenv")
            sections = [name for name in ini if name.startswith("testenv:")][:MOST_ENVIRONMENTS]
            self.own = {name: table(ini, each) for each in sections for name in expand_names(each[8:])}
        else:
            self.core, self.base = self.whole, table(self.whole, "env_run_base")
            self.own = {name: table(each) for name, each in table(self.whole, "env").items()}

    @property
    def listed(self) -> list[str]:
        return expand_names(",".join(strings(setting(self.core, "env_list"))))


def _has_tox(ini: Table) -> bool:
    return any(name.startswith("testenv") for name in ini)


def setting(section: Table, key: str) -> object:
    return section.get(key, section.get(_OLD_NAMES.get(key, key)))


class Environment:
    def __init__(self, settings: Settings, name: str, arguments: Sequence[str] = ()) -> None:
        self._settings, self._name, self._arguments = settings, name, list(arguments)
        self._factors = {*name.split("-"), name, "linux"}
        own = settings.own
        by_factor = (own[each] for each in name.split("-") if each in own and not settings.is_ini)
        self._own = own.get(name) or next(by_factor, {})
        self._budget = MOST_READ

    def flag(self, key: str) -> bool:
        value = self._value(key)
        return value is True or [each.lower() for each in self.lines(key)] == ["true"]

    def lines(self, key: str) -> list[str]:
        value = self._value(key)
        if self._settings.is_ini:
            return strings(self._text(str(value or "")))
        return self._list(value if isinstance(value, list) else [value])

    def commands(self, key: str) -> list[list[str]]:
        if self._settings.is_ini:
            return list(filter(None, map(words_of, self.lines(key))))
        return self._commands(items(self._value(key)))

    def variables(self) -> dict[str, str]:
        value = self._value("set_env")
        if not self._settings.is_ini:
            return {name: self._text(each) for name, each in table(value).items() if isinstance(each, str)}
        pairs = (line.partition("=") for line in self.lines("set_env"))
        return {name.strip(): each.strip() for name, equals, each in pairs if equals}

    def _value(self, key: str) -> object:
        own = setting(self._own, key)
        return setting(self._settings.base, key) if own is None else own

    def _commands(self, value: list[object]) -> list[list[str]]:
        found = []
        for each in value:
            found += [self._list(each)] if isinstance(each, list) else self._commands(self._replaced(each))
        return list(filter(None, found))

    def _list(self, value: list[object]) -> list[str]:
        found = list[str]()
        for each in value:
            if isinstance(each, str):
                found += words_of(self._text(each)) if each.startswith("{posargs") else [self._text(each)]
            else:
                found += self._list(self._replaced(each))
        return found

    def _replaced(self, value: object) -> list[object]:
        """A table such as `{replace = "posargs", default = []}`."""
        self._budget -= _REFERENCE_COST
        kind, found = dig(value, "replace"), dig(value, "default")
        if kind == "posargs":
            found = self._arguments or found
        elif kind == "ref":
            path = [each for each in strings(value, "of") if each not in ("tool", "tox")]
            found = dig(self._settings.whole, *(path or ["env", str(dig(value, "env")), str(dig(value, "key"))]))
        return [] if self._budget < 0 or not found else found if isinstance(found, list) else [found]

    def _text(self, text: str) -> str:
        self._budget -= len(text)
        if self._budget < 0:
            return ""
        if self._settings.is_ini:
            lines = re.sub(r"(?m)(?:^|[ \t])#.*", "", text[:LONGEST_VALUE]).split("\n")
            text = re.sub(r"\\\n", " ", "\n".join(line for line in map(self._if_it_applies, lines) if line) + "\n")
        for _ in range(4):  # from the innermost braces outwards
            text = _REFERENCE.sub(self._substitute, text[:LONGEST_VALUE])
        return text.replace("\\{", "{").replace("\\}", "}").strip()

    def _if_it_applies(self, line: str) -> str:
        if not (found := _CONDITION.fullmatch(line.strip())) or re.search(r"(?<!,) (?!,)", found[1]):
            return line.strip()

        def holds(factor: str) -> bool:
            return (factor.lstrip("!") in self._factors) != factor.startswith("!")

        return found[2] if any(all(map(holds, each.split("-"))) for each in expand_names(found[1], 50)) else ""

    def _substitute(self, found: re.Match[str]) -> str:
        kind, _, rest = found[1].partition(":")
        if kind == "posargs":
            return shlex.join(self._arguments) or rest
        if kind in ("env", "tty"):
            return rest.partition(":")[2]
        if other := re.fullmatch(r"\[([^\]]+)\](\w+)", found[1]):
            self._budget -= _REFERENCE_COST
            return self._text(str(setting(table(self._settings.whole, other[1]), other[2]) or ""))
        key = found[1].replace("_", "")
        return self._name if key == "envname" else _PLACES.get(key, found[0])


def words_of(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:
        return []
