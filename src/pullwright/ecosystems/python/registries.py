"""Where pip and uv get packages. It also runs in sandboxes: see `survey.py`."""

from __future__ import annotations

from pullwright.sandboxes.egress.survey import Machine, PackageManager, origins

# pip's defaults, from the installed copy or from the one that ships with Python.
_ASK_PIP = """
import ensurepip, glob, os, sys
sys.path += glob.glob(os.path.dirname(ensurepip.__file__) + '/_bundled/pip*.whl')
sys.path += glob.glob('/usr/share/python-wheels/pip*.whl')
from pip._internal.models.index import PyPI
print(PyPI.simple_url, 'https://' + PyPI.file_storage_domain)
"""


class Pip(PackageManager):
    used = r"\.py$"
    indexes = {
        r"requirements[^/]*\.(?:txt|in)|requirements/[^/]+\.txt|pip\.conf|tox\.ini": (
            r"(?:index[-_]url|find-links|(?<!\S)-[if])[ =]+"
        ),
        r"pyproject\.toml|uv\.toml|Pipfile|poetry\.lock": (
            r"(?:\[+(?:tool\.\w+\.|package\.)?(?:index|source)\]+[^\[]*?\burl|index-url)\s*=\s*\[?\s*[\"']"
        ),
        r"uv\.lock": r"registry = \"",
    }
    downloads = {r"uv\.lock": r"\burl = \""}
    archives = ("whl",)
    offline = {"UV_OFFLINE": "1", "PIP_RETRIES": "0"}
    # pip's cache is of no use offline, and may hold a packed release that the search for leaks cannot read.
    before_offline = {"PIP_NO_CACHE_DIR": "1"}
    certificate_variables = ("PIP_CERT",)

    async def registries(self, machine: Machine) -> list[str]:
        return origins(await machine.ask(machine.python, "-I", "-c", _ASK_PIP))
