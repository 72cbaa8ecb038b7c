"""Every version must open the stores of those before it, and finish their runs."""

import asyncio
import tarfile

import pytest

from pullwright.app import open_app
from pullwright.cli.configuration import load_settings
from tests.data.unfinished import STORES, finish_both, redirect


@pytest.mark.parametrize("form", ["home", "backup into Postgres", pytest.param("backup", marks=pytest.mark.slow)])
@pytest.mark.parametrize("release", sorted(each.name for each in STORES.iterdir()))
def test_a_store_is_opened_and_its_runs_are_finished(
    release, form, service, model, environ, pullwright, request, tmp_path
):
    async def credential():
        async with open_app(settings := load_settings(environ), environ) as app:
            return (await app.services.store.credentials.load(settings))["sample"]

    with tarfile.open(STORES / release / "home.tar.xz") as archive:
        wanted = [each for each in archive if form == "home" or each.name.startswith("origin.git")]
        archive.extractall(tmp_path, wanted, filter="data")
    redirect(environ, origin := tmp_path / "origin.git")
    if "Postgres" in form:
        environ["PULLWRIGHT_DATABASE_URL"] = request.getfixturevalue("postgres")
    if "backup" in form:
        restored = pullwright("data", "restore", STORES / release / "store.backup")
        assert (restored.code, restored.err) == (0, "")
    finish_both(service, model, origin)
    assert asyncio.run(credential()).keys == {"key": "opens-nothing"}
