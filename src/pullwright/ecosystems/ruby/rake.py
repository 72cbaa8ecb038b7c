"""The tasks of a Rakefile, as far as reading its lines can tell."""

import re
from dataclasses import dataclass

from pullwright.core.repository.files import Files

NAMES = ("Rakefile", "rakefile", "Rakefile.rb", "rakefile.rb")
# The classes that define a task: its usual name, and what it runs.
_LIBRARIES = {
    "Rake::TestTask": ("test", "minitest"),
    "Minitest::TestTask": ("test", "minitest"),
    "RSpec::Core::RakeTask": ("spec", "rspec"),
    "Cucumber::Rake::Task": ("cucumber", "cucumber"),
    "RuboCop::RakeTask": ("rubocop", "rubocop"),
    "Rake::ExtensionTask": ("compile", ""),
}
_START = re.compile(
    rf"""(?P<indent>[ \t]*+)(?:(?P<library>{"|".join(_LIBRARIES)})\.(?:new|create)|(?:multi)?task\b)"""
    r"""[ (]*+(?::?["'](?P<quoted>[\w:-]++)["']|:?(?P<name>(?!do\b)\w++))?(?P<rest>.*)"""
)
_SHELL = re.compile(r"""\b(sh|system|ruby)[ (]++["']([^"'\n]++)""")
_RAKE = re.compile(r"\brake\b([^&;|\n]*+)")


@dataclass(frozen=True)
class Task:
    name: str
    source: str
    needs: tuple[str, ...]
    commands: tuple[str, ...]


def rakefile(files: Files) -> str:
    return files.text(files.first(NAMES))


def tasks(text: str) -> list[Task]:
    blocks: list[tuple[re.Match[str], list[str]]] = []
    is_open = False
    for line in text.splitlines():
        if found := _START.match(line):
            blocks.append((found, [line]))
            is_open = True
        elif is_open and line.strip() and not line.lstrip().startswith("#"):
            is_open = len(line) - len(line.lstrip()) > len(blocks[-1][0]["indent"])
            blocks[-1][1].extend([line] if is_open else [])
    return [_task(found, "\n".join(lines)) for found, lines in blocks]


def _task(found: re.Match[str], source: str) -> Task:
    usual, program = _LIBRARIES.get(found["library"] or "", ("", ""))
    name = usual if usual == "compile" else found["quoted"] or found["name"] or usual
    listed = re.sub(r"%[iwIW]|\bdo\b.*|[{#].*", " ", found["rest"])
    needs = [*re.findall(r"\w[\w:-]*+", listed), *re.findall(r"""Task\[[:"']{1,2}([\w:-]++)""", source)]
    shell = [f"ruby {command}" if how == "ruby" else command for how, command in _SHELL.findall(source)]
    return Task(name, source, tuple(needs), tuple(filter(None, [program, *shell])))


def reached(names: list[str], text: str) -> list[Task]:
    """Namespaces are not followed, so `test:unit` stands for each task named `unit`."""
    by_name: dict[str, list[Task]] = {}
    for task in tasks(text):
        by_name.setdefault(task.name.rpartition(":")[2], []).append(task)
    found, waiting = list[Task](), list(names)
    while waiting:
        for task in by_name.pop(waiting.pop().rstrip(":").rpartition(":")[2], []):
            found.append(task)
            waiting += task.needs
    return found


def named_in(commands: str) -> list[str]:
    """The tasks that these commands ask Rake for."""
    calls = ([word for word in each.split() if re.fullmatch(r"\w[\w:-]*", word)] for each in _RAKE.findall(commands))
    return [name for names in calls for name in names or ["default"]]


def commands_behind(command: str, text: str) -> list[str]:
    return [each for task in reached(named_in(command), text) for each in task.commands]
