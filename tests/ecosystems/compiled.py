"""What the tests of Go, Rust and native projects share. Their hooks need a git repository and a compiler's cache."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from pullwright.core.repository.change import ChangedFile, Version
from pullwright.core.repository.files import Files
from pullwright.detection.reading import worth_reading
from pullwright.ecosystems.reports.report import merge
from tests.conftest import REAL_ENVIRONMENT
from tests.detection.trees import detect
from tests.ecosystems.hooked import Ran

HOME = Path(REAL_ENVIRONMENT.get("HOME", "/"))


def view(tree):
    return Files(frozenset(tree), {path: text.encode() for path, text in tree.items() if worth_reading(path)})


def checks(tree):
    return {name: check.run for name, check in detect(view(tree)).checks.items()}


def edited(path, old, new):
    return ChangedFile(*(Version(path, "100644", "", text.encode()) for text in (old, new)))


def run(ecosystem, folder, sources, command, selection=None):
    root, hooks = folder / "repo", folder / "the hooks"
    for name, text in sources.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    subprocess.run("git init -q && git add -- " + shlex.join(sources), shell=True, cwd=root, check=True)
    shutil.rmtree(hooks, ignore_errors=True)
    shutil.copytree(ecosystem.hooks, hooks)
    (reports := hooks / "reports").mkdir()
    if selection and (wanted := ecosystem.selection(selection)) is not None:
        (hooks / "selection").write_bytes(wanted)
    given = f"root={shlex.quote(str(root))} hooks={shlex.quote(str(hooks))}; reports=$hooks/reports"
    after = '[ ! -f "$hooks/after.sh" ] || . "$hooks/after.sh"'
    script = f'exec 2>&1; {given}; . "$hooks/before.sh"; ({command}); code=$?; {after}; exit $code'
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(folder),
        "RUSTUP_HOME": REAL_ENVIRONMENT.get("RUSTUP_HOME", str(HOME / ".rustup")),
        "GOCACHE": str(HOME / ".cache/go-build"),  # Go's own library takes long to compile.
    }
    done = subprocess.run(["bash", "-c", script], cwd=root, env=env, stdout=subprocess.PIPE, text=True, check=False)
    print(done.stdout)
    found = [
        ecosystem.read_report(
            str(each.relative_to(reports)), each.read_bytes().replace(f"{root}/".encode(), b"/workspace/")
        )
        for each in sorted(reports.rglob("*"))
        if each.is_file()
    ]
    return Ran(done.returncode, done.stdout, merge(found) if found else None)
