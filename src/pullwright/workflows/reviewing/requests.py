"""Tells a request for a review from a request for a change, without a model."""

import re

REVIEW = "Review this."
ENDED = "The pull request has ended."

# Anyone can make these run, so none may backtrack far.
_POLITE = (
    r"[^\w@]*+(?:(?:hey|hi|hello|ok|okay|yes|right|agreed|good catch|thanks|please|pls|kindly|just|now|@[\w-]++"
    r"|(?:can|could|would|will) you)[^\w@]++)*+"
)
_CHANGE = (
    r"(?:fix|address|apply|resolve|implement|correct|repair|mend|change|update|rewrite|refactor|rename|remove|add"
    r"|commit|push|handle|make|do (?:it|that|this|so)|go ahead)\b"
)
_ASKS = re.compile(
    rf"(?is){_POLITE}(?:(?:do|run|give (?:this|it|me|us)|i(?: need| want|'d like| would like)|time for|ready for) )?"
    r"(?:(?:an?|another|your) )?(?:(?:quick|full|thorough|code|pr) )*"
    r"(?:(?:re-?)?review|ptal|take (?:a|another) look(?=\W*$))\b"
    r"(?!(?:'s|:)?\W+(?:(?:the|my|all|these|those|open|review) )*(?:comments?|feedback|threads?|findings?)\b)"
    r"(?P<rest>.*)"
)
_AND_CHANGES = re.compile(rf"(?i)(?:\b(?:and|then)\b|[,;.&+/\n]) *+(?:(?:then|also|please) ){{0,3}}{_CHANGE}(?! sure)")
_FILLER = re.compile(
    r"(?i)\b(?:of|this|it|the|my|pr|pull request|changes?|code|again|please|pls|now|thanks|for me)\b|\W"
)
_ASKS_FOR_A_CHANGE = re.compile(rf"(?i){_POLITE}{_CHANGE}")
_DISMISSES = re.compile(
    r"(?i)\W*(?:dismiss(?:ed)?|won['\u2019]?t ?fix|false positive|not a bug)(?: this| it)?\s*(?:$|[.!:,\n])"
)


def asks_for_review(text: str) -> bool:
    return bool((found := _ASKS.match(text)) and not _AND_CHANGES.search(found["rest"]))


def is_bare(text: str) -> bool:
    """Whether it asks for a review and says nothing of what to look at."""
    return bool((found := _ASKS.match(text)) and not _FILLER.sub("", found["rest"]))


def asks_for_change(text: str) -> bool:
    return bool(_ASKS_FOR_A_CHANGE.match(text) or _AND_CHANGES.search(text))


def dismisses(text: str) -> bool:
    return bool(_DISMISSES.match(text))
