"""Reads what is under deploy/."""

import shutil
import socket
import subprocess
from collections import defaultdict
from pathlib import Path

from tests.conftest import require

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
UNITS = sorted((DEPLOY / "systemd").iterdir())


def run(program, *arguments, **options):
    require(str(program))
    command = [shutil.which(program), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def output(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def directives(unit):
    found = defaultdict(list)
    for line in unit.read_text().splitlines():
        if "=" in line and not line.startswith("#"):
            name, _, value = line.partition("=")
            found[name].append(value)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
