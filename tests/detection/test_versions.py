import pytest
from hypothesis import given
from hypothesis import strategies as st

from pullwright.core.errors import UsageError
from pullwright.core.repository.files import Files
from pullwright.detection.reading import to_read
from pullwright.detection.versions import tools_for
from pullwright.ecosystems import TOOLS
from pullwright.ecosystems.jobs import Wanted
from pullwright.repo.profile.written import parse_repo_config


def tools(tree, *in_ci):
    files = Files(frozenset(tree), {path: tree[path].encode() for path in to_read(tree)})
    return tools_for(files, [Wanted(tool, versions, "ci.yml") for tool, versions in in_ci])


@pytest.mark.parametrize(
    ("tool", "written", "read"),
    [
        ("node", "18", "18"),
        ("node", "v18.2.0", "18.2.0"),
        ("node", "20.x", "20"),
        ("node", "^20.19 || >= 22", ">=20.19 <21.0 || >=22.0"),
        ("node", "~18.2", "18.2"),
        ("node", "16 - 20", ">=16.0 <21.0"),
        ("node", ">18", ">=19.0"),
        ("node", "lts/*", "22 || 24 || >=26.0"),
        ("node", "lts/iron", "20"),
        ("node", "*", "*"),
        ("python", "3.x", "3"),
        ("python", ">=3.10,<3.14", ">=3.10 <3.14"),
        ("python", "~=3.10", ">=3.10 <4.0"),
        ("python", "~=3.10.2", ">=3.10.2 <3.11"),
        ("python", ">3.8", ">=3.8.1"),
        ("python", ">=2.7, !=3.0.*, !=3.1.*", ">=2.7 <3.0 || >=3.2"),
        ("python", "3.14-dev", "3.14"),
        ("python", "pypy3.10", "pypy3.10"),
        ("python", "pypy-3.10-v7.3.17", "pypy3.10"),
        ("python", "pypy3.10 || 3.12", "3.12"),
        ("rust", "stable", "*"),
        ("rust", "nightly-2024-01-01", "nightly-2024-01-01"),
        ("rust", "nightly || 1.70.0", "1.70.0"),
        ("go", "go1.22rc1", "1.22"),
        ("java", "1.8", "8"),
        ("java", "temurin-21", "21"),
        ("java", "temurin-21.0.3+9.0.LTS", "21.0.3"),
        ("java", "zulu-17.50.19", "17"),
        ("java", "[17,)", ">=17.0"),
        ("java", "[1.8,12)", ">=8.0 <12.0"),
        ("ruby", "~> 3.1", ">=3.1 <4.0"),
        ("ruby", "ruby-3.2.2", "3.2.2"),
        ("php", "~7.4|^8.1", ">=7.4 <8.0 || >=8.1 <9.0"),
        ("dotnet", "8.0.1xx", ">=8.0.100 <8.0.200"),
    ],
)
def test_a_version_is_read_as_it_is_written(tool, written, read):
    assert str(TOOLS[tool].parse(written)) == read


@pytest.mark.parametrize(
    "written", ["ref:v3.12", "path:/opt/3.12", "https://example.com/3.12", "3.12; id", "--help", "miniconda3-4.7", "[,"]
)
def test_what_names_no_version_is_not_read(written):
    assert TOOLS["python"].parse(written) is None


@given(st.sampled_from(list(TOOLS)), st.text("0123456789.,x*|<>=!~^[]() -_v", max_size=20))
def test_any_text_is_read_or_refused(tool, text):
    found = TOOLS[tool].parse(text)
    assert found is None or found.spans


def test_tool_versions():
    text = "# ours\nnodejs 18.20.4 22.1.0\ngolang 1.22.3  # why\nterraform 1.9.0\nruby\n"
    assert tools({".tool-versions": text}) == {"node": "18.20.4", "go": "1.22.3"}


def test_mise():
    text = '[tools]\nnode = 22\npython = ["3.12", "3.11"]\njava = {version = "temurin-21"}\n"npm:left-pad" = "1"\n'
    assert tools({"mise.toml": text}) == {"node": "22", "python": "3.12", "java": "temurin-21"}


def test_a_malformed_file_asks_for_nothing():
    assert tools({"mise.toml": "[tools\n", ".mise.toml": "tools = {node = [], go = {}}"}) == {}


def test_a_pin_outranks_ci():
    assert tools({".tool-versions": "nodejs 18\n"}, ("node", "20 || 22")) == {"node": "18"}


def test_constraints_hold_together_where_they_can():
    assert tools({}, ("python", "3.9 || 3.10 || 3.13"), ("python", ">=3.10")) == {"python": "3.10 || 3.13"}
    assert tools({}, ("node", ">=18"), ("node", ">=22.13")) == {"node": ">=22.13"}
    assert tools({".tool-versions": "nodejs 22\n"}, ("node", ">=22.13")) == {"node": ">=22.13 <23.0"}


def test_a_pin_that_names_no_version_gives_way():
    assert tools({".tool-versions": "nodejs ref:main\n"}, ("node", "20")) == {"node": "20"}


@pytest.mark.parametrize(
    ("line", "words"),
    [('bun = "1"', "'bun' is unknown"), ("python = 3.10", "in quotes"), ('node = "ref:main"', "tools.node: write a")],
)
def test_a_mistake_under_tools_is_named(line, words):
    with pytest.raises(UsageError, match=words):
        parse_repo_config(f"[tools]\n{line}".encode(), ".pullwright.toml")


def test_a_major_version_needs_no_quotes():
    assert parse_repo_config(b"[tools]\nnode = 22", ".pullwright.toml").tools == {"node": "22"}
