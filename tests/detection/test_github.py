"""What is taken from GitHub's workflows."""

import pytest

from pullwright.detection.ci.expressions import Partial, evaluate
from pullwright.detection.shell.words import UNKNOWN
from tests.detection.ci import WORKFLOW, first, found_in, running, runs, workflow

TEST_JOB = "test: {steps: [run: pytest -x]}"


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("matrix.os == 'Ubuntu-Latest'", True),
        ("matrix['python'] != '3.1'", True),
        ("matrix.absent || 'default'", "default"),
        ("!matrix.absent && startsWith(matrix.os, 'ubuntu')", True),
        ("matrix.python >= 3 && 'new' || 'old'", "new"),
        ("contains(fromJSON('[3.10, 3.11]'), matrix.python)", True),
        ("format('py{0}', matrix.python)", "py3.10"),
        ("failure()", False),
        ("secrets.TOKEN", UNKNOWN),
        ("secrets.URL || 'local'", "local"),
        ("github.actor == 'x' && runner.os == 'Windows'", False),
        ("matrix.os == (", UNKNOWN),
    ],
)
def test_expressions(expression, value):
    contexts = {"matrix": {"os": "ubuntu-latest", "python": "3.10"}, "runner": Partial(os="Linux")}
    assert evaluate(expression, contexts) == value


@pytest.mark.parametrize(
    ("events", "is_taken"),
    [
        ("[push, pull_request]", True),
        ("{push: {branches: [main], tags: [v1]}}", True),
        ("merge_group", True),
        ("{push: {tags: [v1]}}", False),
        ("{pull_request: {types: [closed]}}", False),
        ("[schedule, workflow_dispatch, release]", False),
    ],
)
def test_events(events, is_taken):
    assert first({WORKFLOW: workflow(TEST_JOB, f"on: {events}")}).source.startswith(WORKFLOW) == is_taken


def test_the_source_names_the_file_and_the_job():
    assert first({WORKFLOW: workflow(TEST_JOB)}).source == ".github/workflows/ci.yml, job test"


@pytest.mark.parametrize(
    "job",
    [
        "deploy: {steps: [run: pytest]}",
        "ship: {environment: production, steps: [run: pytest]}",
        "test: {runs-on: windows-latest, steps: [run: pytest]}",
        "test: {if: false, steps: [run: pytest]}",
        "e2e: {steps: [run: pytest e2e]}",
    ],
)
def test_jobs_that_do_not_come_before_the_manifests(job):
    assert first({WORKFLOW: workflow(job)}).source == "its manifests"


MATRIX = """
    test:
      runs-on: ${{ matrix.os }}
      strategy:
        matrix:
          os: [windows-latest, ubuntu-latest]
          python: [pypy3.9, 3.9, 3.10, 3.11, 3.14-dev]
          shard: [1, 2]
          exclude: [{python: 3.9}]
          include: [{os: ubuntu-latest, mark: unix}, {os: macos-latest, python: 3.8}]
      steps:
        - uses: actions/setup-python@v5
          with: {python-version: "${{ matrix.python }}"}
        - run: pytest windows
          if: runner.os == 'Windows'
        - run: pytest -m ${{ matrix.mark }} --group ${{ matrix.shard }}
"""


def test_a_matrix_gives_a_linux_entry_and_the_whole_suite():
    assert runs(first({WORKFLOW: workflow(MATRIX)})) == {"test": "pytest -m unix"}


def test_a_matrix_offers_its_ordinary_versions_together():
    assert first({WORKFLOW: workflow(MATRIX)}).config.tools == {"python": "3.10 || 3.11"}


def test_variables():
    head = (
        "on: push\nenv: {A: 1, B: workflow, TOKEN: '${{ secrets.TOKEN }}', PIP_CACHE_DIR: .cache, UV_SYSTEM_PYTHON: 1}"
    )
    job = """
        test:
          env: {B: job, DATA: "${{ github.workspace }}/data"}
          steps:
            - run: |
                echo "C=${A}0" >> "$GITHUB_ENV"
                echo "$PWD/tools" >> $GITHUB_PATH
            - run: pytest
              env: {D: a b, KEY: "${{ secrets.KEY }}"}
    """
    found = first({WORKFLOW: workflow(job, head)})
    assert found.config.env == {"A": "1", "B": "job", "DATA": "$PWD/data", "C": "10", "PATH": "$PWD/tools:$PATH"}
    assert runs(found) == {"test": "D='a b' pytest"}


def test_a_variable_of_the_job_chooses_what_a_task_runner_does():
    tox = "[testenv]\ncommands = pytest\n[testenv:quick]\ncommands = pytest -m quick\n"
    job = "test: {env: {TOXENV: quick}, steps: [run: tox]}"
    assert runs(first({"tox.ini": tox, WORKFLOW: workflow(job)})) == {"test": "pytest -m quick"}


@pytest.mark.parametrize(
    "job",
    [
        "test: {defaults: {run: {working-directory: tests}}, steps: [run: pytest]}",
        "test: {steps: [{run: pytest, working-directory: '${{ github.workspace }}/tests'}]}",
        "test: {steps: [{uses: actions/checkout@v4, with: {path: src/us}}, {run: cd src/us/tests && pytest}]}",
        "test: {steps: [{uses: actions/checkout@v4, with: {path: us}}, {run: pytest, working-directory: us/tests}]}",
    ],
)
def test_folders(job):
    assert first({WORKFLOW: workflow(job)}).config.checks["test"].cwd == "tests"


def test_local_actions_and_workflows_get_their_inputs():
    action = """
        inputs: {version: {}, package: {default: six}}
        runs:
          using: composite
          steps:
            - {uses: actions/setup-python@v5, with: {python-version: "${{ inputs.version }}"}}
            - {run: "pip install ${{ inputs.package }}", shell: bash}
    """
    called = """
        suite:
          strategy: {matrix: {python: [3.11, 3.12]}}
          steps:
            - {uses: ./.github/actions/set-up, with: {version: "${{ matrix.python }}"}}
            - run: pytest ${{ inputs.options }}
    """
    found = first(
        {
            ".github/actions/set-up/action.yml": action,
            ".github/workflows/suite.yml": workflow(called, "on: {workflow_call: {inputs: {options: {}}}}"),
            WORKFLOW: workflow("test: {uses: ./.github/workflows/suite.yml, with: {options: -x}}"),
        }
    )
    assert "pip install six" in found.config.setup
    assert found.config.tools == {"python": "3.11 || 3.12"}
    assert runs(found) == {"test": "pytest -x"}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("on: push\njobs: a: b", "it is not valid YAML (line 2)"),
        ("on: push", "it has no jobs"),
        (running("frobnicate --all"), "we find no command in it that runs tests on Linux"),
        (workflow("test: {uses: acme/ci/all.yml@v1}"), "it calls a workflow of another repository, acme/ci/all.yml"),
    ],
)
def test_a_workflow_that_we_cannot_understand_is_skipped_with_a_note(text, reason):
    found = found_in({WORKFLOW: text})
    assert found.notes == (f".github/workflows/ci.yml is skipped, since {reason}.",)
    assert found.configurations[0].source == "its manifests"


def test_a_release_workflow_needs_no_note():
    assert found_in({".github/workflows/release.yml": "jobs: a: b"}).notes == ()
