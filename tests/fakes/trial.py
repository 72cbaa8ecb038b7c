"""A script for `doctor`'s trial, in any protocol. It knows only what the request holds."""

from pullwright.agent.trial import WORDS
from tests.fakes.model import call, say, submit, think

_A_PNG = "iVBORw0KGgo"  # how its base64 begins


def passing(request):
    text = request.body.decode()
    word = next((each for each in WORDS if each in text), None)
    if "Which colour fills" in text:
        return say("Green." if _A_PNG in text else "I see no image.")
    if "Which word was on the label" in text:
        return say(word or "I do not know.")
    if word:
        return think("That is the word.") + submit("docs", "Trial", word)
    return think("First the label.") + call("read_label", box="one")
