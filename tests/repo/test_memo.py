"""Runs share what they learn of a mirror, and never an answer that may be out of date."""

import asyncio
import shutil

import pytest

from pullwright.core.errors import GitError
from pullwright.forges.git import Git
from pullwright.forges.remote import Address, Remote
from pullwright.repo.mirrors.memo import Memo
from pullwright.repo.worktrees.workspace import Workspace
from tests import projects
from tests.projects import commit, git
from tests.repo.test_mirrors import is_whole


@pytest.fixture
async def services(open_services):
    return await open_services()


@pytest.fixture
async def new_mirror(services, calc):
    """Each run has a `Mirror` of its own."""
    repository = await services.forges.locate(str(calc))
    return lambda: services.disk.mirror(repository)


@pytest.fixture
def verbs(monkeypatch):
    """Of the git commands that the host runs."""
    seen, call = [], Git.__call__
    monkeypatch.setattr(Git, "__call__", lambda *given, **more: seen.append(given[2]) or call(*given, **more))
    return seen


async def test_a_base_that_stands_still_is_only_listed(new_mirror, verbs):
    _, base = await new_mirror().fetch_base(None)
    files = await new_mirror().files(base)
    verbs.clear()
    assert await new_mirror().fetch_base(None) == ("main", base)
    assert await new_mirror().files(base) == files
    assert verbs == ["ls-remote"]


async def test_a_new_commit_a_new_tag_and_a_reset_are_fetched(new_mirror, calc):
    _, first = await (mirror := new_mirror()).fetch_base(None)
    git(calc, "tag", "v2")
    await new_mirror().fetch_base(None)
    assert git(mirror.folder, "tag") == "v2"
    commit(calc, {"new.txt": "new"})
    assert (await new_mirror().fetch_base(None))[1] == git(calc, "rev-parse", "HEAD")
    git(calc, "reset", "-q", "--hard", first)
    assert (await new_mirror().fetch_base(None))[1] == first
    assert git(mirror.folder, "for-each-ref", "--format=%(objectname)", "refs/fetched") == first


async def test_a_mirror_that_was_deleted_gets_its_files_again(new_mirror, calc):
    _, first = await (mirror := new_mirror()).fetch_base(None)
    shutil.rmtree(mirror.folder)
    commit(calc, {"calc.py": "other"})
    await new_mirror().fetch_base(None)
    await new_mirror().partial.fill(first)
    assert is_whole(mirror.folder, first)


async def test_a_fork_does_not_get_its_parents_listing(new_mirror, services, tmp_path):
    other = projects.create(tmp_path / "fork", {"other.txt": "other"})

    class Fork(Remote):
        async def address(self, *, renew=False):
            return Address(str(other))

    await (mirror := new_mirror()).fetch_base(None)
    fork = mirror.reaching(Fork(await services.forges.locate(str(tmp_path / "calc")), mirror.git))
    *_, listed = await asyncio.gather(mirror.branches(), mirror.branches(), fork.branches())
    assert listed.heads == {"main": git(other, "rev-parse", "HEAD")}


async def test_callers_share_only_an_answer_that_was_asked_for_after_their_call():
    memo, asked = Memo(), []

    async def ask():
        asked.append(number := len(asked))
        await asyncio.sleep(0.01)
        return number

    assert await asyncio.gather(*(memo.together("key", ask) for _ in range(4))) == [0, 1, 1, 1]
    assert await memo.together("key", ask) == 2


async def test_callers_share_a_failure_too():
    memo, asked = Memo(), []

    async def ask():
        asked.append(1)
        await asyncio.sleep(0.01)
        raise GitError("silent")

    answers = await asyncio.gather(*(memo.together("key", ask) for _ in range(4)), return_exceptions=True)
    assert list(map(str, answers)) == ["silent"] * 4
    assert len(asked) == 2


async def test_files_that_are_the_parents_cost_the_host_nothing_to_save(new_mirror, services, verbs):
    _, base = await (mirror := new_mirror()).fetch_base(None)
    workspace = Workspace(await services.disk.sandboxes.open("one"), mirror, base)
    try:
        await workspace.lay(None, on=base)
        await workspace.sandbox.run("echo new > new.txt", timeout=30)
        assert await workspace.save(base, "thread") != base
        await workspace.sandbox.run("rm new.txt", timeout=30)
        verbs.clear()
        assert await workspace.save(base, "thread") == base
        assert verbs == []
    finally:
        await workspace.sandbox.aclose()
