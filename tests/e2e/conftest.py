import pytest

from tests import projects
from tests.fakes.model import shell, submit


@pytest.fixture
def attempt(pullwright, model, tmp_path):
    def attempt(files, command, kind="fix", *later, **variables):
        repo = projects.create(tmp_path / "repo", files)
        model.play(shell(command), submit(kind), *later)
        return pullwright.run(repo, **variables)

    return attempt
