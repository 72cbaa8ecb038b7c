import re
from pathlib import Path

from pullwright import ecosystems
from pullwright.ecosystems.python import Python
from tests.ecosystems.hooked import files


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5 matches those wrongly. An atomic group around the repeat means the same."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")
    paths = Path(ecosystems.__file__).parent.rglob("*.py")
    assert [str(path) for path in paths if possessive.search(path.read_text())] == []


def test_a_tox_environment_loses_the_commands_that_publish():
    steps = Python().steps("tox -e py", files({"tox.ini": "[testenv]\ncommands =\n  git push\n  pytest\n"}))
    assert [step.command for step in steps if step.kind != "install"] == ["pytest"]
