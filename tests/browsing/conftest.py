import json
import os
import shutil
from pathlib import Path

import pytest

from tests import projects
from tests.conftest import require


@pytest.fixture
def browser(environ):
    """Real Chromium, and an agent-browser on PATH, so that nothing is downloaded."""
    for program in ("chromium", "node", "agent-browser"):
        require(program)
    environ["PATH"] += os.pathsep + str(Path(shutil.which("agent-browser")).parent)


@pytest.fixture
def work(pullwright, model, tmp_path):
    """Plays the steps in a new repository. Gives the run, and the text of each tool's result."""

    def work(files, *steps, **variables):
        model.play(*steps)
        done = pullwright.run(projects.create(tmp_path / "repo", files), **variables)
        messages = model.requests[-1].json["messages"]
        blocks = [block for each in messages if isinstance(each["content"], list) for block in each["content"]]
        results = [block["content"] for block in blocks if block["type"] == "tool_result"]
        return done, [each if isinstance(each, str) else json.dumps(each) for each in results]

    return work
