import subprocess
import sys
from pathlib import Path

import pytest

from pullwright.ecosystems.python import Python
from tests.detection.trees import view


def format_in(folder, settings):
    for name in ("a.py", "a.json"):
        (folder / name).write_text("{'a':1}\n")
    for command in Python().formatters(view({"pyproject.toml": settings})):
        subprocess.run(["bash", "-c", command, "bash", "a.py", "a.json"], cwd=folder, check=True)


@pytest.mark.parametrize(
    ("settings", "installed", "formats"),
    [("[tool.ruff.format]", True, True), ("[tool.ruff.format]", False, False), ("[tool.ruff.lint]", True, False)],
)
def test_a_formatter_must_be_configured_and_installed(tmp_path, settings, installed, formats):
    if installed:
        (tmp_path / ".venv").symlink_to(Path(sys.prefix))
    format_in(tmp_path, settings)
    assert ((tmp_path / "a.py").read_text() == '{"a": 1}\n') == formats
    assert (tmp_path / "a.json").read_text() == "{'a':1}\n"
