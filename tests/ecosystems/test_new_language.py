"""A language is one folder and one line. These tests add both to a copy of the source, and run that copy."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pullwright as package
from tests import projects

TOY = """#!/bin/sh
case $1 in
    --version) echo "toy VERSION" ;;
    registry) echo https://packages.toy.test/ ;;
    test) [ VERSION = 2.1.0 ] || exit 1
          for each in *_test.toy; do sh "$each" && echo "ok - $each" || echo "not ok - $each"; done |
              sed -e '1i TAP version 13' -e "\\$a 1..$(ls *_test.toy | wc -l)" > "$TOY_REPORT" ;;
esac
"""
BASE = {
    "toy.pkg": "2.1\nsource https://own.toy.test/all\n",
    "calc.toy": "add() { echo $(($1 - $2)); }\n",
    "zero_test.toy": ". ./calc.toy; [ $(add 1 0) = 1 ]\n",
}
FIX = {"calc.toy": "add() { echo $(($1 + $2)); }\n", "add_test.toy": ". ./calc.toy; [ $(add 2 3) = 5 ]\n"}
ASK_THE_NETWORK = """
import asyncio, contextlib, json, os, sys
from pullwright.app import open_app
from pullwright.cli.configuration import load_settings
from pullwright.repo.environments.base_registries import base_registries

async def main():
    async with open_app(load_settings(os.environ), os.environ) as app:
        async with contextlib.aclosing(await app.services.disk.sandboxes.open("one")) as sandbox:
            await sandbox.upload("toy.pkg", sys.argv[1].encode())
            mirror = await sandbox.run("git init -q && git add . && printf %s $TOY_MIRROR", timeout=30)
            whole = [await sandbox.reach.is_whole(f"{name}.toy.test", 443) for name in ("docs", "mirror", "packages")]
            print(json.dumps({"mirror": mirror.text, "whole": whole, "base": await base_registries(sandbox)}))

asyncio.run(main())
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    root = tmp_path_factory.mktemp("source")
    ecosystems = shutil.copytree(Path(package.__file__).parent, root / "pullwright") / "ecosystems"
    shutil.copytree(Path(__file__).with_name("toy"), ecosystems / "toy")
    listed = ecosystems / "__init__.py"
    listed.write_text(listed.read_text().replace("_REGISTERED = (\n", '_REGISTERED = (\n    "toy:Toy",\n'))
    return root


@pytest.fixture(autouse=True)
def machine(environ, source, tmp_path):
    """Toy 1.0 is on PATH, and 2.1 is where its version manager keeps it."""
    for home, version in ((tmp_path / "default", "1.0.0"), (tmp_path / "user/.toy/2.1.0", "2.1.0")):
        (home / "bin").mkdir(parents=True)
        (home / "bin/toy").write_text(TOY.replace("VERSION", version))
        (home / "bin/toy").chmod(0o755)
    environ |= {"PYTHONPATH": str(source), "PATH": f"{tmp_path}/default/bin:/usr/bin:/bin"}


def test_a_fix_in_it_is_verified_with_the_version_that_it_asks_for(pullwright, tmp_path):
    repo = projects.create(tmp_path / "calc", BASE)
    done = pullwright.wait(pullwright.start("verify", projects.commit(repo, FIX, "Fix add"), "--repo", repo, "--json"))
    assert done["status"] == "verified", done.out


def test_a_closed_network_reaches_its_registries_its_mirror_and_its_documentation(environ):
    del environ["PULLWRIGHT_EGRESS_MODE"]
    environ["TOY_MIRROR"] = "https://me:hunter2@mirror.toy.test/all"
    command = [sys.executable, "-c", ASK_THE_NETWORK, BASE["toy.pkg"]]
    found = json.loads(subprocess.check_output(command, env=environ))
    assert found["mirror"] == "https://mirror.toy.test/all"
    assert found["whole"] == [False, False, False]  # Each may be read. A refused host would have raised.
    assert found["base"] == ["https://own.toy.test/all", "https://packages.toy.test"]
