"""Takes reasoning between <think> tags out of a reply's text, and leaves an answer that only mentions the tags."""

import re

from pullwright.models.written.quoting import mask_quotes

OPEN, CLOSE = "<think>", "</think>"

_NOT_A_PAIR = r"(?! ?(?:\.\.\.|…|and|or|/) ?</think>)"  # as in "<think>…</think> is removed"
_INSIDE = r"(?:(?!</?think>)[\s\S])*"
# In a sentence about the tags, there are spaces around them.
_BLOCK = rf"<think>{_NOT_A_PAIR}(?=(?:[^<\s]{_INSIDE}|{_INSIDE}[.?!\n])(?<! )</think>)"
# One that starts a line or a sentence, unless it goes on as in "<think> tags are"; or a whole block.
_OPENING = re.compile(rf"(?:^|(?<=[.!?]) ?|(?<=</think>) ?)<think>{_NOT_A_PAIR}(?! [a-z])|{_BLOCK}", re.MULTILINE)
_CLOSING = re.compile(r"""(?<![`"'])</think>|</think>(?![`"'])""")  # not between quotation marks
_IN_A_SENTENCE = rf"(?! [a-z]{_INSIDE} </think> [a-z])"  # as in "<think> blocks end at </think> and are removed"
_LEADING = re.compile(rf"\s*<think>{_NOT_A_PAIR}{_IN_A_SENTENCE}(.*?)(?:{_CLOSING.pattern})", re.DOTALL)
# A chat template may write the opening tag itself. In a sentence, a space or a mark would come before this one.
_LONE_CLOSING = re.compile(r"(?:(?<![ ('/>])|(?<=[.!?] ))</think>")
_CALL_ARGUMENT = re.compile(r"<parameter[= ].*?</parameter>", re.DOTALL)


def split_thinking(text: str) -> tuple[str, str]:
    """The answer, and the reasoning."""
    if OPEN not in text and CLOSE not in text:
        return text, ""
    text = text.lstrip()
    answer, (thoughts, position) = [], _leading_blocks(text)
    masked = text[:position] + _mask(text[position:])
    if (lone := _LONE_CLOSING.search(masked)) and OPEN not in masked[: lone.start()]:
        thoughts.append(text[: lone.start()])
        position = lone.end()
    while opening := _OPENING.search(masked, position):
        closing = _CLOSING.search(text, opening.end())
        end = closing.start() if closing else len(text)
        answer.append(text[position : opening.start()])
        thoughts.append(text[opening.end() : end])
        position = end + len(CLOSE)
        if not masked.startswith(CLOSE, end):  # A stray mark in the reasoning began what seemed a quotation.
            masked = text[:position] + _mask(text[position:])
    return "".join([*answer, text[position:]]).strip(), "\n".join(thoughts)


def without_blocks(text: str) -> str:
    """For a tool's argument, where a tag that stands alone is only mentioned."""
    text = text[_leading_blocks(text)[1] :]
    for found in reversed(list(re.finditer(f"{_BLOCK}{_INSIDE}{CLOSE}", _mask(text) if OPEN in text else ""))):
        text = text[: found.start()] + text[found.end() :]
    return text


def _leading_blocks(text: str) -> tuple[list[str], int]:
    """What the closed blocks that open the text hold, and where they end. They are reasoning, however it is worded."""
    thoughts, end = [], 0
    while block := _LEADING.match(text, end):
        thoughts.append(block[1])
        end = block.end()
    return thoughts, end


def _mask(text: str) -> str:
    return mask_quotes(_CALL_ARGUMENT.sub(lambda found: "_" * len(found[0]), text))


class LiveText:
    """Splits a text while it arrives, for those who watch. It can know only of reasoning that opens the text."""

    def __init__(self) -> None:
        self._held = ""  # what may be the start of a tag
        self._awaited: str | None = OPEN

    def add(self, piece: str) -> tuple[str, str]:
        """What this adds to the answer, and to the reasoning."""
        text, self._held = self._held + piece, ""
        if self._awaited == OPEN:
            if text.lstrip().startswith(OPEN):
                text, self._awaited = text.lstrip().removeprefix(OPEN), CLOSE
            elif OPEN.startswith(text.lstrip()):
                self._held = text
                return "", ""
            else:
                self._awaited = None
        if self._awaited is None:
            return text, ""
        thought, closed, answer = text.partition(CLOSE)
        if closed:
            self._awaited = None
        elif "<" in text and CLOSE.startswith(tail := text[text.rindex("<") :]):
            thought, self._held = text.removesuffix(tail), tail
        return answer, thought
