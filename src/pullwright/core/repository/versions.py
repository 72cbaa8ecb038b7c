"""Reads a toolchain's version or range of versions, in the notations that package managers share."""

import re
from dataclasses import dataclass, replace

Version = tuple[int, int, int]
Line = tuple[int, ...]  # the leading numbers that some versions share, as (3, 12) or (22,)

LONGEST_REQUIREMENT = 200
LOWEST: Version = (0, 0, 0)
BEYOND: Version = (10**6, 0, 0)

_ANY = ("", "*", "x", "any", "latest", "current", "stable", "oldstable", "system", "default", "lts")
_COMPARISON = re.compile(
    r"(?P<operator>===?|!=|~[=>]?|\^|[<>]=?|=|) ?v?"
    r"(?P<numbers>\d{1,5}+(?>(?:\.\d{1,5}+)*))(?P<rest>[\w.*+@-]*+)[ ,]*+",
    re.ASCII,
)
_INTERVAL = re.compile(r"([\[(]) ?([\d.]*+) ?(?:(,) ?([\d.]*+) ?)?([\])])[ ,]*+")


def padded(line: Line) -> Version:
    major, minor, patch = (*line, 0, 0, 0)[:3]
    return major, minor, patch


def dotted(line: Line) -> str:
    return ".".join(map(str, line))


def _after(line: Line) -> Version:
    return padded((*line[:-1], line[-1] + 1))


@dataclass(frozen=True, order=True)
class Span:
    """From `low` up to, but without, `high`."""

    low: Version = LOWEST
    high: Version = BEYOND

    @staticmethod
    def of(line: Line) -> "Span":
        return Span(padded(line), _after(line))

    @property
    def line(self) -> Line | None:
        """The line that it covers exactly, if there is one."""
        return next((self.low[:size] for size in (1, 2, 3) if Span.of(self.low[:size]) == self), None)

    def __str__(self) -> str:
        bounds = [f">={dotted(self.low)}"] * (self.low != LOWEST) + [f"<{dotted(self.high)}"] * (self.high != BEYOND)
        return dotted(self.line) if self.line else " ".join(each.removesuffix(".0") for each in bounds) or "*"


@dataclass(frozen=True)
class Requirement:
    spans: tuple[Span, ...] = (Span(),)  # any one of them
    flavour: str = ""  # an implementation or a channel other than the usual one, as pypy or nightly-2024-01-01

    def allows(self, version: Version, flavour: str = "") -> bool:
        return flavour == self.flavour and any(each.low <= version < each.high for each in self.spans)

    def within(self, *spans: Span) -> "Requirement":
        """It has no spans if the two have nothing in common."""
        common = {Span(max(a.low, b.low), min(a.high, b.high)) for a in self.spans for b in spans}
        return replace(self, spans=tuple(sorted(each for each in common if each.low < each.high)))

    def widened(self, size: int) -> "Requirement":
        """With each version that is pinned more closely than `size` numbers replaced by its line."""
        return replace(self, spans=tuple(Span.of(each.line[:size]) if each.line else each for each in self.spans))

    @property
    def is_open(self) -> bool:
        """Whether every new version will do."""
        return not self.flavour and any(each.high == BEYOND for each in self.spans)

    def __str__(self) -> str:
        if self.flavour and self.spans == (Span(),):
            return self.flavour
        return " || ".join(f"{self.flavour}{each}" for each in self.spans)


class Notation:
    """How one toolchain's versions are written. Its subclass adds the names and operators that only it has."""

    prefix = "prefix:"  # a pattern for what may stand before a version

    def parse(self, text: str) -> Requirement | None:
        """None if it names no version, as a path or a git reference does. Of its text, only numbers are kept."""
        if len(text) > LONGEST_REQUIREMENT or not text.isascii():
            return None
        parsed = [self.choice(each.strip()) for each in re.split(r"\|\|?", " ".join(text.lower().split()))]
        choices = [each for each in parsed if each and each.spans]
        if not choices:
            return None
        # Of a matrix such as "3.12 || pypy3.10", the usual implementation is the one to work with.
        usual = sorted({span for each in choices if not each.flavour for span in each.spans})
        return Requirement(tuple(usual)) if usual else choices[0]

    def numbers(self, text: str) -> Line:
        return tuple(int(each) for each in re.split("[._]", text))[:3]

    def choice(self, text: str) -> Requirement | None:
        """One of the alternatives between `||`, in lower case."""
        if text in _ANY:
            return Requirement()
        if text.startswith(("[", "(")):
            return self._intervals(text)
        text = re.sub(r"^(\S+) - (\S+)$", r">=\1 <=\2", re.sub(f"^(?:{self.prefix})", "", text))
        found = list(_COMPARISON.finditer(text))
        if not found or "".join(each[0] for each in found) != text:
            return None
        requirement = Requirement()
        for each in found:
            spans = self.compared(each["operator"], self.numbers(each["numbers"]), each["rest"])
            requirement = requirement.within(*spans)
        return requirement

    def compared(self, operator: str, line: Line, rest: str) -> list[Span]:
        """The versions that one comparison allows. `rest` is what follows its numbers."""
        low, after = padded(line), _after(line)
        match operator:
            case ">=":
                return [Span(low)]
            case ">":
                return [Span(after)]
            case "<":
                return [Span(high=low)]
            case "<=":
                return [Span(high=after)]
            case "!=":
                return [Span(high=low), Span(after)]
            case "^":
                return [Span(low, _after(line[:1] if line[0] else line[:2]))]
            case "~":
                return [Span(low, _after(line[:2]))]
            case "~=" | "~>":
                return [Span(low, _after(line[:-1] or line))]
        return [Span(low, after)]

    def _intervals(self, text: str) -> Requirement | None:
        """As in [17,) or [3.6,4),[4.1]."""
        found = list(_INTERVAL.finditer(text))
        if "".join(each[0] for each in found) != text:
            return None
        spans: list[Span] = []
        for opening, low, comma, high, closing in (each.groups() for each in found):
            bounds = [(">=" if opening == "[" else ">", low), ("<=" if closing == "]" else "<", high if comma else low)]
            if not (choice := self.choice(" ".join(operator + number for operator, number in bounds if number))):
                return None
            spans += choice.spans
        return Requirement(tuple(spans))
