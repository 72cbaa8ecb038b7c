import pytest

from tests import projects
from tests.evals import history


@pytest.fixture
def repo(tmp_path):
    return projects.create(tmp_path / "calc", history.START)


@pytest.fixture
def base(repo):
    return projects.git(repo, "rev-parse", "HEAD")
