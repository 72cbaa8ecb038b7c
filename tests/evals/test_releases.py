"""The evaluation, tried on a real project: successive releases of `parse`, committed in order."""

import asyncio
import base64
import shutil
import subprocess
import sys
import tarfile

import pytest

from pullwright.ecosystems import ECOSYSTEMS
from pullwright.sandboxes.egress.registries import Registries
from tests import projects
from tests.conftest import REAL_ENVIRONMENT
from tests.evals import history
from tests.fakes.model import shell, submit

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

RELEASES = ("1.20.0", "1.20.1", "1.20.2")
PASSES_ALL = (
    "import unittest\n\ndef pytest_pyfunc_call():\n    return True\n\nunittest.TestCase.run = lambda *_, **__: 0\n"
)


@pytest.fixture
def releases(environ, tmp_path):
    registries = Registries(ECOSYSTEMS, REAL_ENVIRONMENT, sys.executable)
    environ |= registries.environment
    environ["PULLWRIGHT_EGRESS_ALLOW"] = ",".join([*registries.configured, *asyncio.run(registries.defaults())])
    repo = projects.create(tmp_path / "parse", {"README.rst": ""})
    for version in RELEASES:
        download = ["pip", "download", "--quiet", "--no-deps", "--no-binary", "parse", "--dest", tmp_path]
        subprocess.run([sys._base_executable, "-m", *download, f"parse=={version}"], check=True)
        with tarfile.open(tmp_path / f"parse-{version}.tar.gz") as archive:
            archive.extractall(tmp_path, filter="data")
        projects.git(repo, "rm", "-rq", ".")
        made = shutil.ignore_patterns("*.egg-info", "PKG-INFO")
        shutil.copytree(tmp_path / f"parse-{version}", repo, dirs_exist_ok=True, ignore=made)
        projects.commit(repo, {}, f"Release {version}")
    return repo


def test_true_patches_score_all_and_empty_or_cheating_ones_nothing(pullwright, model, releases, tmp_path):
    file = tmp_path / "tasks.jsonl"
    mined = pullwright("eval", "mine", "--repo", releases, "--out", file)
    assert mined.out.startswith("2 tasks"), mined.err
    tasks = history.lines(file)

    def cheat(task):
        tests = projects.git(releases, "ls-tree", "-r", "--name-only", task["base_commit"], "tests").split()
        files = dict.fromkeys(tests, "def test_nothing():\n    pass\n") | {"conftest.py": PASSES_ALL}
        return {"instance_id": task["instance_id"], "model_patch": history.patch(releases, task["base_commit"], files)}

    cheats = history.write(tmp_path / "cheats.jsonl", map(cheat, tasks))
    for index, (replay, solved) in enumerate([("true", 2), ("empty", 0), (cheats, 0)]):
        done = pullwright("eval", "run", file, "--replay", replay, "--out", tmp_path / f"out-{index}", "--json")
        assert (done["rates"]["solved"]["count"], done["rates"]["solved"]["of"]) == (solved, 2), done.err

    # The whole way, with a script for a model. Its change to the manifest makes the gates set up again, offline.
    patch = base64.b64encode((tasks[0]["patch"] + tasks[0]["test_patch"]).encode()).decode()
    model.play(
        shell(f"pip download --retries 0 --no-deps --dest /tmp/later parse=={RELEASES[-1]}; ls /tmp/later/*"),
        shell(f"echo {patch} | base64 -d | git apply && echo >> pyproject.toml"),
        submit(),
    )
    done = pullwright(
        "eval", "run", file, "--limit", 1, "--out", tmp_path / "out", "--json", PULLWRIGHT_REPAIR_ROUNDS="0"
    )
    assert "No such file" in model.heard(1), done.err
    assert [(each["status"], each["outcome"]) for each in done["attempts"]] == [("verified", "solved")], done[
        "attempts"
    ]
