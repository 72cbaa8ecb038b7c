"""What a sandbox holds that its saved commit does not, each with its reason, and how that is put to a person."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pullwright.core.text.plain import count, listing, named
from pullwright.repo.left_out.stashes import SideWork

MOST_NAMES = 8  # for one reason
FORKS_WORK = ".git/kept/work-on-the-fork.patch"

Reason = Literal["large", "clone", "refused", "kept", "fork", "gitignore", "excluded", "built", "served", "set-up"]
_BECAUSE: dict[Reason, str] = {
    "large": "as new and over {largest} MB",
    "clone": "as a clone of another repository",
    "refused": "since git could not add it",
    "kept": "since it did not fit the files of a new sandbox",
    "fork": "as unpublished work on a fork's pull request that was closed; the agent has it",
    "gitignore": "since .gitignore ignores it",
    "excluded": "since the sandbox's .git/info/exclude lists it",
    "built": "since its name is that of build output",
    "served": "as a service's own",
    "set-up": "since it lies among what set-up, installed packages or caches put there",
}
_SIDE_WORK = {"stash": "the stash {}", "branch": "the branch {}", "worktree": "the linked work tree {}"}


class LeftFile(NamedTuple):
    path: str  # a clone's ends in a slash
    size: int
    reason: Reason
    entry: str  # the outermost folder around it that the commit has nothing of, or else the path
    is_source: bool = False  # It looks like work that the agent wrote by hand.
    is_mentioned: bool = False  # A tool call of the agent's has its name.
    modified: str = ""

    @property
    def is_doubtful(self) -> bool:
        """Whether the agent may have meant it for the commit, and can still put it there."""
        return self.reason in ("clone", "refused", "kept") or (self.is_source and self.reason not in ("large", "fork"))

    @property
    def matters(self) -> bool:
        return self.is_doubtful or self.reason in ("large", "fork")

    @property
    def is_work(self) -> bool:
        """As opposed to what a build would make again."""
        return self.matters or self.is_mentioned


@dataclass(frozen=True)
class LeftOut:
    files: Sequence[LeftFile] = ()
    side_work: Sequence[SideWork] = ()
    submodules: Sequence[str] = ()  # with edits; `Submodules` has the words for them
    unfinished: Sequence[str] = ()  # such as "rebase"
    largest: int = 0  # of a new file, in bytes

    @property
    def doubts(self) -> dict[str, str]:
        """What only the agent can decide, in words, by a key that stays the same while the thing does."""
        return {
            **{each: f"Git is in the middle of {each}." for each in self.unfinished},
            **{each.commit: f"The changes in {title(each)} are not in the files." for each in self.side_work},
            **{
                f"{each.reason} {each.path}": f"{named(each.path, 200)} is left out, {self._because(each.reason)}."
                for each in self.files
                if each.is_doubtful
            },
        }

    @property
    def warnings(self) -> list[str]:
        """Whole sentences on what looks like work."""
        side_work = listing([title(each) for each in self.side_work], MOST_NAMES)
        return [
            *([f"Left out of the commit, since the agent left it out of the files: {side_work}."] if side_work else []),
            *(f"The agent left git in the middle of {each}, and the files were taken so." for each in self.unfinished),
            *self._sentences(each for each in self.files if each.matters),
        ]

    @property
    def notes(self) -> list[str]:
        """Whole sentences on the rest."""
        return self._sentences(
            each for each in self.files if not each.matters and (each.reason != "set-up" or each.is_mentioned)
        )

    def _sentences(self, files: Iterable[LeftFile]) -> list[str]:
        by_reason = defaultdict(list)
        for each in files:
            by_reason[each.reason].append(each)
        return [
            f"Left out of the commit, {self._because(reason)}: {listing(names(by_reason[reason]), MOST_NAMES)}."
            for reason in _BECAUSE
            if reason in by_reason
        ]

    def _because(self, reason: Reason) -> str:
        return _BECAUSE[reason].format(largest=self.largest >> 20)


def title(piece: SideWork) -> str:
    return _SIDE_WORK[piece.kind].format(named(piece.name, 80))


def losses(lost: Sequence[str]) -> list[str]:
    """The sentence on `Thread.lost`, if there is one."""
    return [f"Lost with an earlier sandbox, since it could not be kept: {listing(list(lost), MOST_NAMES)}."] * bool(
        lost
    )


def by_entry(files: Iterable[LeftFile]) -> dict[str, list[LeftFile]]:
    entries = defaultdict(list)
    for each in files:
        entries[each.entry].append(each)
    return entries


def names(files: Iterable[LeftFile]) -> list[str]:
    """A folder stands for many files in it."""
    found = []
    for entry, inside in sorted(by_entry(files).items()):
        if len(inside) > 3:
            found.append(f"{count(len(inside), 'file')} in {named(entry, 80)}")
        else:
            found += sorted(named(each.path, 80) for each in inside)
    return found
