"""The server that a repository's `.lfsconfig` names. Anyone who writes a commit chooses it, so the host goes there only
if the operator's own git configuration names it too."""

import os
import re
import shlex
from pathlib import Path

from pullwright.core.errors import UsageError
from pullwright.core.threads.thread import Repository
from pullwright.forges.git import Git

_FOR_FETCH = ("lfs.url", "remote.origin.lfsurl")  # in git-lfs's order
_HTTP = re.compile(r"(https?://)(?:[^/@?#\\\s]*@)?([\w.-]+(?::\d+)?(?:/[\w.~%+@/-]*)?)", re.ASCII)
_HOST_AND_PATH = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?([^/:]*(?::\d+(?=/))?)[:/]/?(.*?)(?:\.git)?(?:/info/lfs)?/?")


class ServerRefused(UsageError):
    pass


async def named_server(git: Git, mirror: Path, commit: str, *, to_push: bool) -> str | None:
    if not await git(mirror, "ls-tree", commit, "--", ".lfsconfig"):
        return None
    listed = os.fsdecode(await git(mirror, "config", "--no-includes", f"--blob={commit}:.lfsconfig", "--list", "-z"))
    settings = dict(row.partition("\n")[::2] for row in listed.split("\0"))
    return next(filter(None, map(settings.get, ("lfs.pushurl",) * to_push + _FOR_FETCH)), None)


def is_own(address: str, repository: Repository) -> bool:
    """A `.lfsconfig` often just names the repository's own storage."""
    if not (found := _HOST_AND_PATH.fullmatch(address)):
        return False
    keys = [each.casefold() for each in (f"{found[1]}/{found[2]}", repository.key, *repository.earlier)]
    if not (address.startswith("http") and (repository.is_on_a_forge or repository.address.startswith("http"))):
        keys = [re.sub(r"^([^/]*):\d+", r"\1", each) for each in keys]  # SSH has a port of its own.
    return keys[0] in keys[1:]


async def check_allowed(git: Git, mirror: Path, address: str) -> None:
    """The message leaves out a login in the address."""
    if not (found := _HTTP.fullmatch(address)):
        raise ServerRefused("`.lfsconfig` names a Git LFS server that cannot be used. Give it an http(s):// address.")
    plain = found[1] + found[2].rstrip("/")
    if not await git.maybe(mirror, "config", "--get-urlmatch", "lfs.access", plain):
        raise ServerRefused(
            f"`.lfsconfig` names the Git LFS server {plain}, which is not allowed yet. If you trust it, run "
            f"`git config --global {shlex.quote(f'lfs.{plain}.access')} basic` as the user that Pullwright runs as."
        )
