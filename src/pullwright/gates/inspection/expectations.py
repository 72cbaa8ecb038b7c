"""Tells an old test that now expects something else from one that was weakened, and finds the reason for it."""

import difflib
import re
from collections.abc import Iterable, Sequence

from pullwright.core.text.plain import clip, listing, named, printable
from pullwright.core.verdicts.evidence import Expectation, Problem, Verdict
from pullwright.ecosystems.cases import Case
from pullwright.repo.mirrors.mirror import digest

SHOWN_LENGTH = 1500
LONGEST_REASON = 1000
_EXACT = re.compile(r"(?i)==|(?<!not)(?<!not_)(?<!not\.)(?:equal|tobe\(|_eq\b|\.eq\b|same|\.is\(|snapshot)")
# Linters ask for `assert x` in the place of `assert x == True`.
_WITH_A_BOOLEAN = re.compile(
    r"(?i)== ?(?:true|false)\W*$|^(?!.*==).*, ?(?:true|false)\);?$|equals?\((?:t, ?)?(?:true|false),"
)
_COMPARES = re.compile(
    r"(?i) [<>]=? |!=|\b(?:in|or|is not)\b|not_?n[uio]|defined"
    r"|(?:assert|tobe|\.is)\w*(?:instance|greater|less|in\()|tocontain"
)
_LOOSE = re.compile(
    r"(?i)!=|[ ][<>]=?[ ]|\bis not\b|\bin\b|not_?(?:equal|nil|null|none)|_ne\b|defined|truthy|instance|\bor\b"
    r"|greater|less|contain|assert_?in\b|(?:assert_?true|\.ok|\.true|assert!?)\([^=]*$"
    r"|^(?![\w.]*(?:assert|expect|raises|warns|require|should|fail|\bt\.))[\w.]+(?:\([^=]*\))?$"  # a bare value
)


def excerpt(text: str) -> str:
    return clip(printable(text), SHOWN_LENGTH).strip("\n")


def asserts_as_much(old: Case, new: Case) -> bool:
    return len(new.assertions) >= len(old.assertions) and new.skips <= old.skips and not is_loosened(old, new)


def is_loosened(old: Case, new: Case) -> bool:
    """`x > 0` in the place of `x == 4` asserts less, though it is still one assertion."""
    gained = set(new.assertions) - set(old.assertions)
    compares = any(map(_COMPARES.search, gained))
    assertions = [
        [each for each in case.assertions if compares or not _WITH_A_BOOLEAN.search(each)] for case in (old, new)
    ]
    exact, loose = ([sum(bool(kind.search(one)) for one in each) for each in assertions] for kind in (_EXACT, _LOOSE))
    return exact[1] < exact[0] and loose[1] > loose[0]


def differing(versions: Iterable[tuple[str, str]], context: int) -> tuple[str, str]:
    """Of pairs of an old and a new text: the old lines that went and the new ones that came, to be shown."""
    lines = [
        line
        for old, new in versions
        for line in list(difflib.unified_diff(old.splitlines()[:5000], new.splitlines()[:5000], n=context))[2:]
    ]
    old, new = (excerpt("\n".join(line[1:] for line in lines if line[:1] in (" ", sign))) for sign in "-+")
    return old, new


def changed(test: str, versions: Sequence[tuple[str, str]]) -> Expectation:
    """`versions` are the old and the new text of the test, or of the files that hold what it expects."""
    old, new = differing(versions, context=0)
    return Expectation(test=printable(test), old=old, new=new, digest=digest(test, list(versions)))


def with_reasons(verdict: Verdict, reason: str, earlier: Iterable[Expectation] = (), *, ask: str) -> Verdict:
    """What was said or accepted of the same edit `earlier` still holds. `ask` says where a reason is to be given."""
    known = {each.digest: each for each in earlier if each.reason}
    given = {"reason": clip(printable(reason).strip(), LONGEST_REASON)}
    expectations = tuple(known.get(each.digest) or each.model_copy(update=given) for each in verdict.expectations)
    problems = verdict.problems
    if tests := [named(each.test) for each in expectations if not each.reason]:
        text = f"it changes what an existing test expects ({listing(tests)}), and gives no reason {ask}"
        advice = "Restore the test, or say in `notes` why the task demands that. A person will be asked to accept it."
        problems = (*problems, Problem(text=text, advice=advice))
    return verdict.model_copy(update={"expectations": expectations, "problems": problems})
