"""What is taken from GitLab CI."""

import pytest

from tests.detection.ci import first, found_in, runs

FILE = ".gitlab-ci.yml"


def test_a_job_is_put_together_from_includes_templates_and_defaults():
    templates = """
        .install: {script: [pip install six]}
        .python:
          image: python:$PYTHON-slim
          variables: {A: template, B: template}
    """
    pipeline = """
        include: [{local: /ci/*.yml}, {project: acme/shared, file: all.yml}]
        variables: {C: $CI_PROJECT_DIR/data, TOKEN: $DEPLOY_TOKEN}
        default:
          before_script: [!reference [.install, script], cd tests]
        .script: &script
          script: [pytest -m $B]
        unit:
          <<: *script
          extends: .python
          variables: {B: job}
          parallel: {matrix: [{PYTHON: [3.13-rc, 3.10]}]}
    """
    found = first({"ci/templates.yml": templates, FILE: pipeline})
    assert found.source == ".gitlab-ci.yml, job unit"
    assert "pip install six" in found.config.setup
    assert runs(found) == {"test": "pytest -m job"}
    assert found.config.checks["test"].cwd == "tests"
    assert found.config.env == {"A": "template", "B": "job", "C": "$PWD/data", "PYTHON": "3.10"}
    assert found.config.tools == {"python": "3.10"}


@pytest.mark.parametrize(
    ("setting", "is_taken"),
    [
        ("when: manual", False),
        ("stage: deploy", False),
        ("environment: production", False),
        ("only: [tags]", False),
        ("rules: [if: $CI_COMMIT_TAG]", False),
        ("""rules: [if: '$CI_PIPELINE_SOURCE == "schedule"']""", False),
        ("rules: [{if: $CI_COMMIT_BRANCH, when: manual}]", False),
        ("only: [merge_requests]", True),
        ("""rules: [if: '$CI_PIPELINE_SOURCE == "merge_request_event"']""", True),
        ("rules: [if: '$CI_COMMIT_BRANCH =~ /^feature/']", True),
        ("rules: [changes: [calc.py]]", True),
    ],
)
def test_only_jobs_that_a_change_starts(setting, is_taken):
    assert first({FILE: f"check: {{script: pytest -x, {setting}}}"}).source.startswith(FILE) == is_taken


def test_the_host_names_of_services_become_our_address():
    pipeline = """
        test:
          services: [postgres:16, {name: redis:7, alias: cache}]
          variables: {POSTGRES_USER: postgres, URL: "postgres://postgres:pw@postgres:5432/postgres", REDIS_HOST: cache}
          script: pytest
    """
    config = first({FILE: pipeline}).config
    assert list(config.services) == ["postgres", "redis"]
    assert config.env == {
        "POSTGRES_USER": "postgres",
        "URL": "postgres://postgres:pw@127.0.0.1:5432/postgres",
        "REDIS_HOST": "127.0.0.1",
    }


def test_jobs_that_extend_each_other_get_a_note():
    notes = found_in({FILE: "a: {extends: b}\nb: {extends: a}"}).notes
    assert notes == (".gitlab-ci.yml is skipped, since its jobs extend each other without end.",)
