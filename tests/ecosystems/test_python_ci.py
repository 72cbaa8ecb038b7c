"""What the commands of CI and of task runners come to."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pullwright.ecosystems.jobs import Step
from pullwright.ecosystems.python import Python
from tests.detection.trees import PACKAGE, view

LIBRARY = {"pyproject.toml": PACKAGE, "calc.py": "", "tests/test_calc.py": ""}
SYNC = 'UV_PROJECT_ENVIRONMENT="$PWD/.venv" uv sync --python "$PWD/.venv" --inexact --frozen'
EDITABLE = "install: uv pip install -e ."


def said(command, tree=None):
    found = Python().steps(command, view(LIBRARY | (tree or {})))
    return found and [f"{each.kind}: {each.command}" for each in found if each.kind != "skip"]


def prepared(*commands, tree=None, cwd=""):
    files = view(LIBRARY | (tree or {}))
    steps = [Step(s.kind, s.command, s.ecosystem, cwd) for each in commands for s in Python().steps(each, files)]
    return [each.command for each in Python().prepare(steps, files) if each.kind != "skip"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("pip3 install --user --progress-bar off '.[test]'", ["install: uv pip install -e '.[test]'"]),
        ("python -Im pip install -rreqs.txt 'a>1' tox", ["install: uv pip install -r reqs.txt 'a>1'"]),
        ("uv pip install --system dist/*.whl", [EDITABLE]),
        ("python setup.py install", [EDITABLE]),
        ("pip install --upgrade pip tox", []),
        ("uv sync --locked --python 3.9 --no-editable --all-extras", [f"install: {SYNC} --all-extras"]),
        ("uv run --group test -- pytest -q", [f"install: {SYNC} --group test", "test: pytest -q"]),
        ("uv run --no-sync --with mock -m pytest", ["install: uv pip install mock", "test: python -m pytest"]),
        ("uvx ruff@0.5.0 check", ["install: uv pip install ruff==0.5.0", "lint: ruff check --no-fix"]),
        ("A=1 poetry run pytest tests/*.py -k 'a b'", ["test: A=1 pytest tests/*.py -k 'a b'"]),
        ("coverage run --source calc -m pytest", ["test: python -m pytest"]),
        ("pytest --cov calc --cov-report=xml tests", ["test: pytest tests"]),
        ("python3.12 -W error manage.py test", ["test: python -W error manage.py test"]),
        ("./runtests.py", ["test: python ./runtests.py"]),
        ("venv/bin/mypy --install-types src", ["types: mypy src"]),
        ("ruff format --diff .", ["lint: ruff format . --check"]),
        ("ruff check --fix --output-format=github", ["lint: ruff check --no-fix"]),
        ("flake8 .", ["lint: flake8 . --extend-exclude .venv"]),
        *((each, []) for each in ("black .", "flake8 --exit-zero", "twine upload dist/*", "python -m build")),
        *((each, []) for each in ("uv publish", "poetry publish", "coverage report", "pre-commit run -a")),
        *((each, None) for each in ("npm test", "python deploy.py", "uv run ./deploy", "tox", "pytest 'open", "")),
    ],
)
def test_commands(command, expected):
    assert said(command, {"uv.lock": ""}) == expected


def test_a_job_gets_an_environment_and_installs_each_thing_once():
    environment, *rest = prepared("uv sync", "uv run pytest", tree={"uv.lock": ""})
    assert "uv venv" in environment
    assert rest == [SYNC, "pytest"]


def test_uv_cannot_be_pointed_past_the_environment():
    environment, install = prepared("UV_SYSTEM_PYTHON=1 uv pip install a")
    assert environment.startswith("unset UV_PYTHON ")
    assert install == "uv pip install a"


def test_a_job_in_a_folder_uses_the_roots_environment():
    assert 'VIRTUAL_ENV="$PWD/../../.venv" poetry install' in prepared("poetry install", cwd="a/b")[2]


def test_a_project_that_ci_does_not_install_is_installed_editable():
    assert prepared("pip install pytest", "pytest")[2] == "uv pip install -e . || true"


def test_a_job_with_no_install_gets_the_manifests():
    assert prepared("pytest")[1].endswith("install -e . pytest")


def test_a_lint_job_gets_the_linter_of_the_commits_day():
    assert prepared("pip install flake8", "flake8")[1].startswith("UV_EXCLUDE_NEWER=")


def test_another_languages_job_is_left_alone():
    steps = [Step("skip", "codecov", "python"), Step("test", "npm test", "node")]
    assert Python().prepare(steps, view(LIBRARY)) == steps


TOX = """
[tox]
envlist = lint, py{39,312}-web{4,main}, py312-web5, docs
[shared]
deps = mock
[testenv]
extras = test
changedir = tests
setenv =
    PYTHONPATH = {toxinidir}/lib
    web5: NEW = 1
deps =
    web4: web>=4,<5  # the oldest
    web5: web>=5
    webmain: https://example.org/web.zip
    !webmain: {[shared]deps}
    -r{toxinidir}/requirements.txt
commands =
    - coverage erase
    python {toxinidir}/prepare.py
    {envpython} -m pytest \\
        {posargs:-q}
[testenv:lint]
changedir = .
setenv =
deps = flake8
skip_install = true
commands = flake8 --extend-exclude a
[testenv:docs]
commands = sphinx-build docs out
"""


@pytest.mark.parametrize(
    "tree",
    [
        {"tox.ini": TOX},
        {"setup.cfg": TOX.replace("[tox]", "[tox:tox]")},
        {"pyproject.toml": f"{PACKAGE}[tool.tox]\nlegacy_tox_ini = '''{TOX}'''"},
    ],
)
def test_tox_runs_its_most_usual_environment(tree):
    assert said("python -m tox", tree) == [
        "install: uv pip install -r requirements.txt 'web>=4,<5' mock",
        "install: uv pip install -e '.[test]'",
        'build: PYTHONPATH="$PWD"/../lib python ../prepare.py',
        'test: PYTHONPATH="$PWD"/../lib python -m pytest -q',
    ]


def test_tox_runs_the_environments_that_are_named():
    tree = {"tox.ini": TOX}
    assert said("tox run -e lint,docs", tree) == ["install: uv pip install flake8", "lint: flake8 --extend-exclude a"]
    assert said("TOXENV=py312-web5 tox -- -x", tree)[-1].endswith("NEW=1 python -m pytest -x")


def test_a_python_factor_does_not_make_an_environment_a_suite():
    text = "[tox]\nenv_list = 3.1{2-3}-{tests,mypy}\n[testenv]\ncommands =\n tests: pytest\n mypy: mypy"
    assert said("tox", {"tox.ini": text})[-1] == "test: pytest"
    assert said("tox -f ${PYTHON}-mypy", {"tox.ini": text})[-1] == "types: mypy"


def test_tox_in_toml():
    text = """
        env_list = ["3.13"]
        [env_run_base]
        dependency_groups = ["test"]
        commands = [["pytest", {replace = "posargs", default = ["tests"], extend = true}]]
    """
    assert said("tox", {"tox.toml": text}) == ["install: uv pip install --group test", EDITABLE, "test: pytest tests"]


NOX = """
import nox
TOOLS = ["pytest"]

def install(session, *unused):
    session.install(".", *TOOLS)

@nox.session(name="unit", python=["3.12"])
@nox.parametrize("web", ["4", "5"])
def run(session, web):
    install(session)
    session.install(f"web=={web}")
    if os.environ.get("RELEASE"):
        session.run("twine", "upload")
    session.run("pytest", "--basetemp", session.create_tmp(), *(session.posargs or ["tests"]), env={"A": "b c"})
"""


@pytest.mark.parametrize("command", ["nox", "nox -s 'unit-3.12(web=\"5\")'", "pipx run nox --session unit"])
def test_nox(command):
    assert said(command, {"noxfile.py": NOX}) == [
        "install: uv pip install -e . pytest",
        "install: uv pip install web==5",
        "test: A='b c' pytest tests",
    ]


def test_hatch_follows_scripts_and_templates():
    text = """
        [envs.default]
        dependencies = ["pytest"]
        scripts.test = "pytest {args:tests}"
        [envs.ci.scripts]
        cov = ["test --cov", "coverage report"]
    """
    expected = ["install: uv pip install pytest", EDITABLE, "test: pytest"]
    assert said("hatch run +py=3.12 ci:cov", {"hatch.toml": text}) == expected
    assert said("hatch test --cover -py 3.12")[-1] == "test: pytest tests"


def test_pdm_is_needed_only_for_its_lock_file():
    tree = {"pyproject.toml": PACKAGE + 'optional-dependencies.cli = []\n[tool.pdm.dev-dependencies]\nt = ["pytest"]'}
    assert said("pdm install -G cli", tree) == ["install: uv pip install pytest -e '.[cli]'"]
    assert "pdm sync -G cli || uv pip" in said("pdm install -G cli", tree | {"pdm.lock": ""})[0]


def test_pdm_follows_scripts():
    text = PACKAGE + '[tool.pdm.scripts]\nunit = "pytest {args}"\nall = {composite = ["unit -q", "mypy"]}'
    assert said("pdm run all", {"pyproject.toml": text}) == ["test: pytest -q", "types: mypy"]


def test_task_runners_are_offered_when_they_test():
    tree = {"tox.ini": "[testenv]\ncommands = flake8", "noxfile.py": NOX}
    assert [job.source for job in Python().task_runners(view(LIBRARY | tree))] == ["noxfile.py"]


def test_the_first_fallback_resolves_as_of_the_commit():
    assert Python().fallbacks(view(LIBRARY))[0].steps[0].command.startswith("export UV_EXCLUDE_NEWER=")


@pytest.mark.parametrize(
    "tree",
    [
        {"tox.ini": "[tox]\nenvlist = py" + "{1-999}" * 50 + "\n[testenv]\ndeps = " + "{[testenv]deps}" * 500},
        {"tox.ini": "[testenv]\ncommands =" + "\n tox" * 100},
        {"tox.ini": "[tox]\nenvlist = py{1-499}\n[testenv]\ndeps =" + "\n a{1-999}: b" * 1000},
        {"tox.toml": 'env_run_base.commands = [{replace = "ref", of = ["env_run_base", "commands"]}]'},
        {"noxfile.py": "a = ['x']\n" + "a = a + a\n" * 300 + "@nox.session\ndef test(s):\n test(s)\n s.run('nox')"},
        {"tox.ini": "[testenv]\ncommands = pdm run a", "pyproject.toml": "tool.pdm.scripts.a = 'pdm a && pdm run a'"},
        {"hatch.toml": "[envs.default.scripts]\ntest = ['a', 'a']\na = ['test', 'hatch run test', 'hatch run test']"},
    ],
)
def test_settings_that_refer_to_themselves_come_to_an_end(tree):
    assert len(Python().task_runners(view(LIBRARY | tree))) <= 1


WORDS = "uv run pip install python -m -W tox nox hatch pdm coverage uvx tool -- -e -s --with = @ A=1 'a b' \" $x . a.py"


@settings(max_examples=300, deadline=None, database=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=7))
def test_no_command_raises(words):
    said(" ".join(words), {"tox.ini": TOX, "noxfile.py": NOX})


@pytest.mark.parametrize(
    ("tree", "versions", "pinned"),
    [
        ({".python-version": "# ours\n3.12.1\n3.11"}, "3.12.1", True),
        ({"pyproject.toml": PACKAGE + 'requires-python = ">=3.10"'}, ">=3.10", False),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9"'}, "^3.9", False),
        ({".python-version": "my-env", "setup.py": "setup(python_requires='>=3.8')"}, ">=3.8", False),
    ],
)
def test_versions(tree, versions, pinned):
    (wanted,) = Python().versions(view(tree))
    assert wanted.versions == versions
    assert wanted.pinned == pinned
