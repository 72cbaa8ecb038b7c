"""Finds the registries that a base uses, so that the closed network can let them be read."""

import functools
import inspect
import io
import shlex
import sys
import zipfile
from pathlib import PurePosixPath

from pullwright.ecosystems import ECOSYSTEMS
from pullwright.sandboxes.base import Sandbox
from pullwright.sandboxes.egress import survey
from pullwright.sandboxes.egress.mirrors import urls_in

MOST_PLACES = 500
_MAIN = """
import asyncio, importlib, {survey} as survey
managers = [getattr(importlib.import_module(module), name)() for module, name in {managers}]
print(*asyncio.run(survey.survey(managers)), sep="\\n")
"""


async def base_registries(sandbox: Sandbox) -> tuple[str, ...]:
    """Nothing that a model or a stranger wrote may have run in the sandbox, since it could name any host."""
    await sandbox.upload(program := f"{sandbox.scratch}/survey.zip", _program())
    output = await sandbox.run(f"python3 -I -S {shlex.quote(program)} 2>/dev/null", timeout=120, limit=4 << 20)
    return tuple(urls_in(output.text)[:MOST_PLACES])


@functools.cache
def _program() -> bytes:
    """The survey and each language's package manager, as a zip application whose packages hold nothing else."""
    managers = [(kind.__module__, kind.__name__) for kind in (type(each.package_manager) for each in ECOSYSTEMS)]
    paths = {name: f"{name.replace('.', '/')}.py" for name in (survey.__name__, *dict(managers))}
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("__main__.py", _MAIN.format(survey=survey.__name__, managers=managers))
        for package in {folder for each in paths.values() for folder in PurePosixPath(each).parents[:-1]}:
            archive.writestr(f"{package}/__init__.py", "")
        for name, path in paths.items():
            archive.writestr(path, inspect.getsource(sys.modules[name]))
    return content.getvalue()
