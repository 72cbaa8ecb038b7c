"""Counts tokens without the model's tokenizer, and errs on the high side."""

import re

AN_IMAGE = 1500
A_FIELD = 2  # the marks around a message or a value
# Words are few tokens. Digits, other scripts and the jumbled case of encoded data take about one a character.
_TOKEN = re.compile(r" ?[A-Z]?[a-z]{3,7}|\s{1,8}(?=\s)| ?[!-/:-@\[-`{-~]{1,2}|(?s:.)")
_RARE = re.compile("[\U00010000-\U0010ffff]")  # An emoji or a rare letter takes three.


def estimate(value: object) -> int:
    """Of any part of a request."""
    if isinstance(value, dict):
        if value.get("type") == "image_url":
            return AN_IMAGE
        return sum(A_FIELD + estimate(key) + estimate(each) for key, each in value.items())
    if isinstance(value, list):
        return sum(map(estimate, value))
    return 0 if value is None else len(_TOKEN.findall(str(value))) + 2 * len(_RARE.findall(str(value)))
