"""The few things that a person can say which are for us, and not for the model."""

import re
from dataclasses import dataclass
from typing import Literal

from pullwright.core.threads.channels import Trigger
from pullwright.core.threads.plans import COMMIT

STOP = re.compile(r"(?i)\W*(?:please\W+)?(?:stop|cancel|abort)(?:\W+(?:it|now|please|working))*\W*")
# An approval's words must be plain: "Accept: application/json is missing from step 2" asks for a change.
_DECISION = re.compile(
    r"[*_`\s]*(?P<verb>approved?|accept(?:ed)?|reject(?:ed)?|revise)(?: it| (?:the |this |your )?plan)?"
    r"(?: #?(?P<plan>\d{1,6}))?(?:[\s,.!]+(?:thanks?(?: you)?|please|go ahead))*"
    r"(?:[*_`\s.!]*|[*_`]*(?:\s*[:,\n]|\s+(?=but\b|with\b))\s*(?P<text>\S.*))",
    re.IGNORECASE | re.DOTALL,
)
_OF_A_COMMIT = re.compile(rf"(?i)[*_`\s]*(?:approved?|accept(?:ed)?) commit `?({COMMIT})[*_`\s.!]*")


@dataclass(frozen=True)
class Said:
    verb: Literal["approve", "reject", "revise"]
    plan: int | None
    text: str
    commit: str = ""


def may_be_stop(trigger: Trigger) -> bool:
    """A guess that needs no I/O. Earlier triggers in its place are then hurried, so that a stop is not delayed."""
    return len(trigger.text) < 80 and bool(re.search(r"(?i)\b(?:stop|cancel|abort)\b", trigger.text))


def decision_in(text: str) -> Said | None:
    """A verb, perhaps with a commit, or a plan's number and changes or a reason. A question is no decision."""
    if found := _OF_A_COMMIT.fullmatch(text):
        return Said("approve", None, "", found[1].lower())
    if not (found := _DECISION.fullmatch(text)):
        return None
    verb = found["verb"].lower()
    plan = int(found["plan"]) if found["plan"] else None
    rest = (found["text"] or "").strip()
    if verb == "revise":
        return Said("revise", plan, rest) if plan else None
    if not plan and rest.endswith("?"):
        return None
    if verb.startswith("reject"):
        return Said("reject", plan, rest)
    conditional = verb.startswith("approve") and (plan or re.match(r"(?i)(?:but|with)\b", rest))
    return Said("approve", plan, rest) if conditional or not rest else None
