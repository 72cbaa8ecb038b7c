"""What a fresh context made of a change. It is a model's opinion, so it is kept apart from the verdict."""

from pullwright.core.record import Record


class Finding(Record):
    place: str
    problem: str
    evidence: str


class SelfReview(Record):
    findings: tuple[Finding, ...] = ()  # those that stand
    earlier: int = 0  # how many went back to the agent before
    unfinished: str = ""  # why there is no report
