"""Which parts of a change its tests protect, as shown by breaking them on purpose."""

from typing import Literal

from pullwright.core.record import Record
from pullwright.core.text.plain import count, listing, named, one_line


class ChangedPlace(Record):
    """Changed statements that follow each other in one block."""

    path: str
    lines: tuple[int, ...]  # in the changed file, from 1. Where code was only removed, the line that stands there now.
    state: Literal["protected", "unprotected", "untried"] = "untried"
    missed: str = ""  # a break of it that no test noticed
    earlier: bool = False  # It was published before, and this commit leaves it alone.

    @property
    def label(self) -> str:
        return f"{one_line(self.path, 300)}:{self.lines[0]}"


class Protection(Record):
    places: tuple[ChangedPlace, ...] = ()
    unread_files: int = 0  # of a change so large that it was sampled
    mutants: int = 0  # how many ran
    narrowed: bool = False  # The rest of a slow suite did not meet the mutants that its nearest tests missed.

    @property
    def unprotected(self) -> list[ChangedPlace]:
        return [each for each in self.places if each.state == "unprotected"]

    @property
    def to_send_back(self) -> list[ChangedPlace]:
        return [each for each in self.unprotected if not each.earlier]

    @property
    def untried(self) -> list[ChangedPlace]:
        return [each for each in self.places if each.state == "untried"]

    @property
    def untested(self) -> list[str]:
        """Every place that no test was seen to protect, as path:line."""
        return list(dict.fromkeys(each.label for each in (*self.unprotected, *self.untried)))

    @property
    def summary(self) -> str:
        """As in "Tests protect 5 of 6 changed places. Not protected: calc.py:14."."""
        if not self.places:
            return ""
        protected = len(self.places) - len(self.unprotected) - len(self.untried)
        sentences = [f"Tests protect {protected:,} of {count(len(self.places), 'changed place')}."]
        for words, places in (("Not protected", self.unprotected), ("Not tried", self.untried)):
            sentences += [f"{words}: {listing([named(each.label) for each in places], 8)}."] if places else []
        if self.unread_files:
            unread = count(self.unread_files, "changed file")
            sentences.append(f"That is a sample, which leaves out all or part of {unread}.")
        return " ".join(sentences)

    @property
    def method(self) -> str:
        if not self.places:
            return ""
        nearest = ", against the tests nearest to the change" if self.narrowed else ""
        return f"The changed code was broken on purpose: {count(self.mutants, 'mutant')} ran{nearest}."
