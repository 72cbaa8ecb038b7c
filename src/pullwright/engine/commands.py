"""The few things that a person can say which are for us, and not for the model."""

import re
from dataclasses import dataclass

from pullwright.core.channels import Trigger

STOP = re.compile(r"(?i)\W*(?:please\W+)?(?:stop|cancel|abort)(?:\W+(?:it|now|please|working))*\W*")
_DECISION = re.compile(
    r"[*_`\s]*(?P<verb>approved?|accept(?:ed)?|reject(?:ed)?)(?: it| (?:the |this |your )?plan)?"
    r"(?: #?(?P<plan>\d{1,6}))?"
    r"(?:[*_`\s.!]*|[*_`]*(?:\s*[:,\n]|\s+(?=but\b|with\b))\s*(?P<text>\S.*))",
    re.IGNORECASE | re.DOTALL,
)


@dataclass(frozen=True)
class Said:
    approves: bool
    plan: int | None
    text: str


def may_be_stop(trigger: Trigger) -> bool:
    """A guess that needs no I/O. Nothing before such a trigger may keep it waiting."""
    return len(trigger.text) < 80 and bool(re.search(r"(?i)\b(?:stop|cancel|abort)\b", trigger.text))


def decision_in(text: str) -> Said | None:
    """`approve` or `reject`, perhaps with a plan's number, and with changes or a reason. A question is neither."""
    if not (found := _DECISION.fullmatch(text)) or (text.rstrip().endswith("?") and not found["plan"]):
        return None
    approves = not found["verb"].lower().startswith("r")
    return Said(approves, int(found["plan"]) if found["plan"] else None, (found["text"] or "").strip())
