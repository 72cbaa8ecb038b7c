"""Whether a push to our branch, or its pull request, starts CI that holds secrets."""

import pytest

from pullwright.detection.ci.secrets import Push, secrets_for
from tests.detection.trees import view

KEY = "env: {KEY: '${{ secrets.KEY }}'}"
MAIN = ".github/workflows/ci.yml"


def workflow(on="push", job=KEY, top="", more=""):
    return f"name: CI\non: {on}\n{top}\njobs:\n  test: {{runs-on: ubuntu-24.04, {job}}}\n{more}"


def found(tree, branch="bugfix/add"):
    return secrets_for(view(tree if isinstance(tree, dict) else {MAIN: tree}), Push(branch, "main", "main"))


@pytest.mark.parametrize(
    ("on", "starts"),
    [
        ("push", True),
        ("[pull_request]", True),
        ("pull_request_target", True),
        ("create", True),
        ("{push: {paths: [src/**]}}", True),
        ("{push: {branches: [main]}}", False),
        ("{push: {branches: ['*']}}", False),
        ("{push: {branches: ['**']}}", True),
        ("{push: {branches: ['**/add']}}", True),
        ("{push: {branches: ['bug[a-f]ix?/ad+']}}", True),
        ("{push: {branches: ['**', '!bugfix/*']}}", False),
        ("{push: {branches-ignore: [main]}}", True),
        ("{push: {branches-ignore: ['bugfix/**']}}", False),
        ("{push: {tags: ['v*']}}", False),
        ("{pull_request: {branches: [main]}}", True),
        ("{pull_request: {branches: [release]}}", False),
        ("{pull_request: {types: [closed]}}", False),
        ("{pull_request: {types: [review_requested]}}", True),
        ("[schedule, release, workflow_dispatch, merge_group, workflow_call]", False),
    ],
)
def test_triggers(on, starts):
    assert bool(found(workflow(on))) == starts


@pytest.mark.parametrize(
    ("job", "top", "holds"),
    [
        ("steps: [{run: cat secrets.yml}]", "", ""),
        ("steps: [{run: 'echo ${{ secrets.GITHUB_TOKEN }} ${{ inputs.secrets }}'}]", "", ""),
        ("steps: [{run: make}]", KEY, "uses a secret"),
        ("steps: [{run: 'echo ${{ toJSON(secrets) }}'}]", "", "uses a secret"),
        ("steps: [{run: 'echo ${{ secrets[matrix.name] }}'}]", "", "uses a secret"),
        ("steps: [{uses: ./.github/actions/set-up, with: {key: '${{ secrets.KEY }}'}}]", "", "uses a secret"),
        (f"steps: [{{if: github.ref == 'refs/heads/main', {KEY}}}]", "", "uses a secret"),
        ("permissions: {id-token: write}", "", "grants id-token: write"),
        ("steps: []", "permissions: write-all", "grants write-all"),
        ("permissions: {contents: read, pull-requests: write}", "permissions: write-all", ""),
        ("uses: acme/ci/.github/workflows/test.yml@v1, secrets: inherit", "", "passes on all secrets"),
        ("uses: acme/ci/.github/workflows/test.yml@v1", "", ""),
        *(
            (f"runs-on: {runner}", "", "may use a self-hosted runner")
            for runner in (
                "[self-hosted, linux]",
                "arc-runner-set",
                "ubuntu-22.04-onprem",
                "{group: production}",
                "'${{ vars.RUNNER }}'",
                "'${{ matrix.os }}', strategy: {matrix: {os: [macos-15], include: [{os: gpu}]}}",
                "'${{ matrix.os }}', strategy: {matrix: '${{ fromJSON(needs.plan.outputs.all) }}'}",
            )
        ),
        ("runs-on: '${{ matrix.os }}', strategy: {matrix: {os: [windows-latest, ubuntu-24.04-arm]}}", "", ""),
        ("runs-on: '${{ matrix.on.os }}', strategy: {matrix: {on: [{os: macos-15, cc: clang}]}}", "", ""),
    ],
)
def test_what_a_job_holds(job, top, holds):
    assert found(workflow(job=job, top=top)) == (holds and f"{MAIN} {holds}")


@pytest.mark.parametrize(
    ("condition", "runs"),
    [
        ("github.ref == 'refs/heads/main'", False),
        ("${{ github.ref_name == github.event.repository.default_branch }}", False),
        ("startsWith(github.ref, 'refs/tags/') && github.actor == 'ada'", False),
        ("github.event.pull_request.merged == true", False),
        ("github.ref == 'refs/heads/main' || github.event_name == 'pull_request'", True),
        ("github.ref != 'refs/heads/main'", True),
        ("github.repository == 'acme/calc'", True),
        ("github.event.repository.fork == false && github.event.action == 'published'", False),
        ("github.event.action == 'closed'", False),
        ("github.event.action == 'synchronize'", True),
        ("failure()", True),
        ("(vars.STAGE || 'dev') == 'live'", True),
    ],
)
def test_a_jobs_condition(condition, runs):
    assert bool(found(workflow("[push, pull_request]", f'if: "{condition}", {KEY}'))) == runs


@pytest.mark.parametrize(("own", "runs"), [("", False), ("if: always(), ", True)])
def test_a_job_is_skipped_with_one_that_it_needs(own, runs):
    more = f"  deploy: {{needs: [test], {own}{KEY}}}"
    assert bool(found(workflow(job="if: github.ref_type == 'tag'", more=more))) == runs


@pytest.mark.parametrize(
    ("given", "job", "holds"),
    [
        (", secrets: inherit", KEY, True),
        (", secrets: inherit", "steps: []", False),
        (", secrets: inherit", f"if: github.ref_name == 'main', {KEY}", False),
        ("", KEY, False),
        ("", f"environment: staging, {KEY}", True),
        (", permissions: {contents: write}", "steps: []", True),
    ],
)
def test_a_workflow_that_is_called(given, job, holds):
    called = ".github/workflows/called.yml"
    assert (
        bool(found({MAIN: workflow(job=f"uses: ./{called}{given}"), called: workflow("workflow_call", job)})) == holds
    )


@pytest.mark.parametrize(
    ("filters", "starts"), [("workflows: [CI]", True), ("workflows: [Docs]", False), ("branches: [main]", False)]
)
def test_a_workflow_that_follows_another(filters, starts):
    after = workflow(f"{{workflow_run: {{{filters}}}}}").replace("name: CI", "name: After")
    assert bool(found({MAIN: workflow(job="steps: []"), ".github/workflows/after.yml": after})) == starts


@pytest.mark.parametrize(("ref", "holds"), [("main", False), ("${{ github.event.pull_request.head.sha }}", True)])
def test_a_token_counts_only_where_the_change_is_checked_out(ref, holds):
    job = f"permissions: write-all, steps: [{{uses: actions/checkout@v4, with: {{ref: '{ref}'}}}}]"
    assert bool(found(workflow("pull_request_target", job))) == holds


@pytest.mark.parametrize(
    ("tree", "holds"),
    [
        ({}, False),
        ({MAIN: "on: [push"}, True),
        ({".circleci/config.yml": ""}, True),
        ({"Jenkinsfile": ""}, True),
        ({"tests/data/old/Jenkinsfile": ""}, False),
        ({".gitlab-ci.yml": "test: {script: [make]}"}, True),
        ({".gitlab-ci.yml": "test: ["}, True),
        ({".gitlab-ci.yml": "include: {project: acme/ci, file: all.yml}"}, True),
        ({".gitlab-ci.yml": "pages: {script: [make], only: [main, tags]}"}, False),
        ({".gitlab-ci.yml": "pages:\n  rules:\n  - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH"}, False),
        ({".gitlab-ci.yml": "test:\n  rules:\n  - if: $CI_COMMIT_BRANCH =~ /^bug/"}, True),
    ],
)
def test_what_cannot_be_seen_counts(tree, holds):
    assert bool(found(tree)) == holds


def test_a_filter_of_many_stars_ends():
    assert not found(workflow(f"{{push: {{branches: ['{'**a' * 40}b']}}}}"), branch="a" * 200)
