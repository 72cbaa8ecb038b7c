"""Which changes `pullwright verify` asks a proof of."""

import pytest

from pullwright.core.change import Change, ChangedFile, Version
from pullwright.core.evidence import DiffSize
from pullwright.core.files import Files
from pullwright.workflows.verifying.kinds import kind_of

BASE = Files(frozenset({"pyproject.toml", "web/package.json"}), {})


def kind(path, old=b"a = 1\n", new=b"a = 2\n"):
    file = ChangedFile(Version(path, "100644", "1", old), Version(path, "100644", "2", new))
    return kind_of(Change("base", "head", (file,), DiffSize()), {}, BASE)


@pytest.mark.parametrize("path", ["calc/rates.json", "web/src/routes.yml", "calc/docs/views.py", "calc/words.txt"])
def test_the_programs_data_needs_a_proof(path):
    assert kind(path) == "fix"


@pytest.mark.parametrize(
    "path",
    [
        "ruff.toml",
        "web/tsconfig.json",
        ".github/workflows/ci.yml",
        "docs/conf.py",
        "web/docs/guide/theme.js",
        "calc/README.md",
        "changelog/12.txt",
    ],
)
def test_settings_and_docs_need_none(path):
    assert kind(path) == "chore"


def test_a_file_too_large_to_read_needs_a_proof():
    assert kind("calc/tables.py", None, None) == "fix"
