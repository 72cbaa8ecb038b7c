import pytest

from tests import projects
from tests.fakes.github import TOKEN
from tests.fakes.github_reviews import FakeGitHubReviews
from tests.review.scripts import BASE


@pytest.fixture
def github(environ, tmp_path):
    with FakeGitHubReviews(tmp_path / "github") as fake:
        environ |= {"GITHUB_SERVER_URL": fake.url, "GITHUB_TOKEN": TOKEN}
        yield fake


@pytest.fixture
def calc(tmp_path):
    return projects.create(tmp_path / "calc", BASE)
