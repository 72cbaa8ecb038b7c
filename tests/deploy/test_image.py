"""Runs the Dockerfile's steps on this machine, with /opt and /usr/local/bin of their own. No engine is involved."""

import re
import shutil

import pytest

from tests.conftest import REAL_ENVIRONMENT
from tests.deploy.confinement import confined, container_filter, unit_filter
from tests.deploy.files import DEPLOY, ROOT, UNITS, output

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]
PATH = "/usr/local/bin:/usr/bin:/bin"


def test_what_the_steps_install_verifies_a_change_while_confined(tmp_path):
    for name in ("opt", "bin", "home"):
        (tmp_path / name).mkdir()
    (tmp_path / "home").chmod(0o777)
    mounts = ["--bind", tmp_path / "opt", "/opt", "--bind", tmp_path / "bin", "/usr/local/bin"]
    (source := tmp_path / "opt/source").mkdir()
    for name in re.findall(r"^!(.+)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.M):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)

    # The first and the last would change this machine.
    apt, *steps, user = re.findall(r"^RUN (.+)", (DEPLOY / "Dockerfile").read_text().replace("\\\n", ""), re.M)
    assert apt.startswith("apt-get") and "useradd" in user
    for step in steps:
        environment = REAL_ENVIRONMENT | {"PATH": PATH}
        output("bwrap", "--dev-bind", "/", "/", *mounts, "--chdir", "/", "sh", "-c", step, env=environment)

    mounts += ["--bind", tmp_path / "home", "/mnt"]
    environment = {"PATH": PATH, "HOME": "/mnt", "PULLWRIGHT_HOME": "/mnt", "LANG": "C.UTF-8"}
    for allowed in (container_filter(), unit_filter(UNITS[0])):
        done = confined(allowed, ["pullwright", "demo"], mounts, env=environment)
        assert (done.returncode, done.stdout.split()[:1]) == (0, ["Verified"]), done.stderr
