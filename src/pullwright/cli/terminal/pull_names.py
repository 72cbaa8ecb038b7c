"""A pull request as people name it: by its URL, as owner/name#N, or by its number."""

import re
from dataclasses import dataclass

from pullwright.core.access.sandbox import REPOSITORY
from pullwright.core.errors import UsageError
from pullwright.core.threads.thread import Repository
from pullwright.forges.registry import FORGES, Forges
from pullwright.forges.reviews import Pull
from pullwright.workflows.review.style import known_as

_NUMBER = r"(?P<number>[1-9]\d{0,8})"
_SHORT = re.compile(rf"(?:(?P<name>{REPOSITORY})?#)?{_NUMBER}")


@dataclass(frozen=True)
class PullName:
    number: int
    repository: str | None
    host: str | None

    @classmethod
    def parse(cls, target: str) -> "PullName | None":
        paths = "|".join(re.escape(each.pull_path) for each in FORGES)
        url = rf"https?://(?P<host>[^/]+)/(?P<name>[\w./-]+?)/(?:{paths})/{_NUMBER}(?:[/?#].*)?"
        if found := re.fullmatch(url, target, re.ASCII) or _SHORT.fullmatch(target):
            return cls(int(found["number"]), found["name"], found.groupdict().get("host"))
        if "://" in target:
            endings = " or ".join(f"/owner/name/{each.pull_path}/NUMBER" for each in FORGES)
            raise UsageError(f"That URL is not a pull request's. It must end in {endings}.")
        return None

    async def find(self, forges: Forges, repo: str | None, base: str | None) -> tuple[Repository, Pull]:
        """`repo` and `base` are the command's options."""
        forge, name = forges.split(self.repository or "")
        forge = forges.at((self.host or "").casefold()) or forge
        if base:
            raise UsageError("A pull request has its own base. Leave out --base.")
        if not forge.configured:
            raise UsageError(f"Reading a pull request needs {forge.title} credentials. {forge.how_to_connect}")
        if self.host and self.host.casefold() != forge.host:
            raise UsageError(f"The pull request is not on {forge.url}. Set {forge.url_setting} to its server.")
        if name and not forge.name_in(name):
            raise UsageError(f"{name} is no repository on {forge.title}. Write it as owner/name#{self.number}.")
        home = forge.repository(name) if name else await on_its_forge(forges, repo)
        if not home.is_on_a_forge:
            raise UsageError(
                f"{home.address} is not on {forge.title}. Name the pull request as owner/name#{self.number}."
            )
        home = await forges.identified(home) if self.repository else home
        if self.repository and repo is not None and (await on_its_forge(forges, repo)).key != home.key:
            raise UsageError(f"The pull request is in {home.address}, and --repo names another. Leave out --repo.")
        forges.open(home)  # It must be an allowed one.
        return home, await forges.reviews(home).pull(self.number)


async def on_its_forge(forges: Forges, repo: str | None) -> Repository:
    return await known_as(forges, await forges.locate("." if repo is None else repo))
