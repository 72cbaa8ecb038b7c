import re
from pathlib import Path

from pullwright import ecosystems


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5 matches those wrongly. An atomic group around the repeat means the same."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")
    paths = Path(ecosystems.__file__).parent.rglob("*.py")
    assert [str(path) for path in paths if possessive.search(path.read_text())] == []
