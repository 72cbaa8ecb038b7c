"""No CI file makes detection raise, or take without bound. `FUZZ=50` tries fifty times as many, from a new seed."""

import json
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.detection.ci import WORKFLOW, first, found_in, running, workflow

FUZZ = int(os.environ.get("FUZZ", "1"))
KEYS = """
    on jobs test steps run uses with env if name strategy matrix include exclude services image ports container
    defaults working-directory inputs default runs script before_script extends variables rules parallel only inherit
    postCreateCommand features remoteEnv dockerComposeFile tasks cmds deps << .t python-version path
""".split()  # noqa: SIM905
PIECES = [
    *"pytest pip install cd export if then else fi for in do done case esac sh -c . just task sudo env echo".split(),  # noqa: SIM905
    *"""; && || | & ( ) { } [ ] [[ ]] ' " ` \\ $ $( ${ X= X=( $X $@ < << >> ! * ~ # ;; -- -z = .. /""".split(),  # noqa: SIM905
    *("\n", "\0", "\ue000", "\ue001", "\ue002", "\ue004", "f()", "f", "$GITHUB_ENV", "$GITHUB_PATH", "test", ".t"),
    *("${{", "}}", "matrix", "env.X", "fromJSON(", "format(", "==", ",", "./", f"./{WORKFLOW}", "./ci/test.sh"),
    *("actions/setup-python@v5", "actions/checkout@v4", "postgres", "docker compose up", "docker run -d", "mkdir"),
]
texts = st.lists(st.sampled_from([*PIECES, *[" "] * 20, *(f" {each} " for each in PIECES)]), max_size=12).map("".join)
values = st.recursive(
    st.none() | st.booleans() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=6,
)
tables = st.dictionaries(st.sampled_from(KEYS), values, max_size=3)


@settings(max_examples=60 * FUZZ, derandomize=FUZZ == 1, suppress_health_check=list(HealthCheck), deadline=None)
@given(tables, tables, tables, texts)
def test_nothing_raises(top, job, step, script):
    steps = [{"run": script}, step, {"run": f"pytest {script}"}]
    documents = {
        WORKFLOW: {"on": "push", "jobs": {"test": {"steps": steps} | job}} | top,
        "action.yml": {"runs": {"steps": steps}} | top,
        ".gitlab-ci.yml": {"test": {"script": [script, "pytest"]} | job, ".t": step} | top,
        ".devcontainer.json": {"postCreateCommand": script} | top,
        "compose.yaml": {"services": {"db": {"image": script} | job}},
        "Taskfile.yml": {"tasks": {"test": job}},
    }
    raw = dict.fromkeys(("ci/test.sh", ".github/workflows/raw.yml"), script) | {"justfile": f"test:\n  {script}"}
    assert found_in({path: json.dumps(each) for path, each in documents.items()} | raw).configurations


DOUBLING = "\n".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(60))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (f"a0: &a0 x\n{DOUBLING}", "it is too large"),
        ("[" * 100 + "]" * 100, "it is nested too deep"),
        ("a: &a [*a]", "it uses an anchor that it does not define"),
        ("# " + "x" * 500_000, "it is too large, or no file of the repository"),
    ],
    ids=["aliases", "depth", "cycle", "size"],
)
def test_hostile_yaml(text, reason):
    assert found_in({WORKFLOW: text}).notes == (f"{WORKFLOW} is skipped, since {reason}.",)


def test_a_huge_matrix():
    axes = ", ".join(f"k{n}: [a, b, c, d]" for n in range(40))
    job = f"test: {{strategy: {{matrix: {{{axes}}}}}, steps: [run: pytest]}}"
    assert first({WORKFLOW: workflow(job)}).source.startswith(WORKFLOW)


@pytest.mark.parametrize(
    "files",
    [
        {WORKFLOW: workflow("\n".join(f"job{n}: {{uses: ./{WORKFLOW}}}" for n in range(50)))},
        {WORKFLOW: workflow("test: {steps: [uses: ./]}"), "action.yml": f"runs: {{steps: [{'uses: ./, ' * 50}]}}"},
        {WORKFLOW: running("./test.sh"), "test.sh": "./test.sh\n" * 50},
        {WORKFLOW: running("f() { f; f; f; f; f; f; f; f; f; }; f")},
        {WORKFLOW: running("X=x\n" + "X=$X$X$X$X\n" * 100)},
        {".gitlab-ci.yml": "include: .gitlab-ci.yml\ntest: {script: [" + "!reference [test, script], " * 50 + "]}"},
    ],
    ids=["workflow", "action", "script", "function", "variable", "reference"],
)
def test_what_calls_itself_comes_to_an_end(files):
    assert first(files).source == "its manifests"


def test_aliases_cannot_nest_without_bound():
    chain = "".join(f"a{n + 1}: &a{n + 1} {'{k: ' * 28}*a{n}{'}' * 28}\n" for n in range(40))
    text = f"a0: &a0 x\n{chain}.base: {{x: *a40}}\ntest: {{extends: .base, x: *a40, script: pytest}}"
    assert found_in({".gitlab-ci.yml": text}).notes == (".gitlab-ci.yml is skipped, since it is nested too deep.",)


@pytest.mark.parametrize(
    "files",
    [
        {WORKFLOW: r'{on: push, jobs: {test: {steps: [run: "pytest odd\0"]}}}'},
        {".devcontainer.json": r'{"postCreateCommand": "pip install six odd\ud800", "remoteEnv": {"A": "odd\ud800"}}'},
    ],
)
def test_a_word_that_is_not_text_is_left_out(files):
    assert "odd" not in found_in(files).configurations[0].model_dump_json()
