from tests.fakes.github_people import github as github
