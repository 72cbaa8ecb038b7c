"""Recognises credentials, to keep them out of commits, events and messages."""

import copy
import re
from collections.abc import Iterable, Iterator
from typing import Any

# Only shapes that a vendor reserves for credentials: a false alarm here blocks a pull request.
_SHAPES = {
    "a GitHub token": r"\bgh[pousr]_[A-Za-z0-9][A-Za-z0-9._-]{29,}|\bgithub_pat_\w{30,}",
    "an Anthropic key": r"\bsk-ant-[\w-]{20,}",
    "an OpenAI key": r"\bsk-(?:(?:proj|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{40,})",
    "a Google key": r"\bAIza[\w-]{35}",
    "an AWS access key": r"\bA[KS]IA[A-Z0-9]{16}\b",
    "an AWS secret key": r"(?i:aws_secret_access_key)\W{1,6}[A-Za-z0-9/+]{40}\b",
    "an AWS session token": r"\b(?:IQoJb3JpZ2lu|FwoGZXIvYXdz)[A-Za-z0-9/+=]{100,}",
    "a Bedrock key": r"\b(?:ABSKQmVkcm9ja0FQSUtleS|bedrock-api-key-YmVkcm9jay5hbWF6b25hd3MuY29t)[A-Za-z0-9/+=]{60,}",
    "a Google access token": r"\bya29\.[\w.-]{60,}",
    "an Azure key": r"\b[A-Za-z0-9]{52}JQQJ99[A-Za-z0-9]{26}\b",
    "an OpenRouter key": r"\bsk-or-v1-[0-9a-f]{64}",
    "a Slack token": r"\bx(?:ox[abeprs]|app)-\d[\w-]{15,}",
    "a Slack webhook": r"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}",
    "a Linear key": r"\blin_(?:api|oauth)_\w{30,}",
    "a Pullwright token": r"\bpw(?:token|session)_[0-9a-f]{48}",
    "a GitLab token": r"\bgl(?:pat|dt|rt|ptt|oas|agent)-[\w-]{20,}",
    "a Stripe key": r"\bsk_live_\w{20,}|\brk_live_\w{20,}",
    "a package registry token": r"\bnpm_[A-Za-z0-9]{36}|\bpypi-AgE[\w-]{50,}|\brubygems_[0-9a-f]{48}",
    "a Docker token": r"\bdckr_[po]at_[\w-]{27,}",
    "a Hugging Face token": r"\bhf_[A-Za-z]{34}\b",
    "a Groq key": r"\bgsk_[A-Za-z0-9]{52}\b",
    "a LangSmith key": r"\blsv2_(?:pt|sk)_[0-9a-f]{32}_[0-9a-f]{10}\b",
    "a Google client secret": r"\bGOCSPX-[\w-]{28}",
    "a SendGrid key": r"\bSG\.[\w-]{22}\.[\w-]{43}",
    "a Shopify token": r"\bshp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}\b",
    "a DigitalOcean token": r"\bdo[opr]_v1_[0-9a-f]{64}\b",
    "a Databricks token": r"\bdapi[0-9a-f]{32}\b",
    "a Vault token": r"\bhv[sb]\.[\w-]{90,}",
    "a Sentry token": r"\bsntry(?:u_[0-9a-f]{64}|s_eyJ[\w+/=]{60,})",
    "a Grafana token": r"\bglsa_[A-Za-z0-9]{32}_[0-9a-f]{8}\b",
    "an Atlassian token": r"\bATATT3[\w=-]{180,}",
    "a private key": r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\\n|\s)+(?:[\w+/=:,\s\\]|-(?!-)){40,}",
}
# A search that begins with a letter is many times quicker, so the word's start is checked after that letter.
_SHAPES = {kind: re.sub(r"\\b(\w)", r"\1(?<!\\w.)", shape) for kind, shape in _SHAPES.items()}
_PATTERNS = {kind: re.compile(shape) for kind, shape in _SHAPES.items()}
_PLACEHOLDER = re.compile(r"EXAMPLE|(?i:[-_](?:your|example|fake|dummy|placeholder)(?:[-_]|$))")
# Docs and tests are full of addresses with passwords. One counts if neither it nor its host looks made up.
_LOGIN = re.compile(r"://[^\s/:@]{0,200}:((?:[\w.~!+=^&*-]|%[0-9A-Fa-f]{2}){10,200})@([\w-]+(?:\.[\w-]+)+)")
_MADE_UP_PASSWORD = re.compile(
    r"(?i)^\D*$|^[^a-z]*$|p(?:a|4|%40)[s5]{2}|pwd|s[e3]cr[e3]t|token|test|example|change|dummy|fake|your|123|abcd|xxx"
)
_MADE_UP_HOST = re.compile(
    r"(?i)^(?:127|0|192\.0\.2|198\.51\.100|203\.0\.113)\.|example|\.(?:test|invalid|localhost|docker\.internal)$"
)
_ANY = re.compile("|".join(_SHAPES.values()))
# With no white space, which would let a mock key's header hide the command after it.
_KEY_IN_A_STRING = r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----\\n(?:[A-Za-z0-9+/=]|\\n){40,}"
_IN_CODE = re.compile("|".join((_SHAPES | {"a private key": _KEY_IN_A_STRING}).values()))
_ADDED_LINE = re.compile(r"(?m)^(\+.*)")
_URL_PASSWORD = re.compile(r"(?<=://)[^\s/:@]{1,200}:[^\s/@]{1,1000}(?=@)")
# A cloud's chain of credentials gives tokens that we never see, and a server's error may repeat them.
_SENT_TOKEN = re.compile(
    r"(?i:(?<=bearer )|(?<=x-amz-security-token:))[\w.~+/=-]{20,}|(?<![\w-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}"
)
SHORTEST_SECRET = 12  # Placeholders such as "none" and "test-key" are ordinary words.
REDACTED = "[redacted]"
# One search holds the interpreter's lock, and so the event loop, until it ends. Any shape shows within the overlap.
PIECE, OVERLAP = 1 << 16, 4096


def _matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """As `finditer`, a piece at a time."""
    at = 0
    while at < len(text):
        found = pattern.search(text, at, at + PIECE + OVERLAP)
        if not found or found.start() >= at + PIECE:
            at += PIECE
        elif whole := pattern.match(text, found.start()):  # It may go on past the piece.
            yield whole
            at = whole.end()
        else:
            at = found.start() + 1


def _without(pattern: re.Pattern[str], text: str) -> str:
    if len(text) <= PIECE:
        return pattern.sub(REDACTED, text)
    edges = [0, *(edge for found in _matches(pattern, text) for edge in found.span()), len(text)]
    return REDACTED.join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _is_placeholder(value: str) -> bool:
    """As in ghp_xxxx…, sk-ant-your-key-goes-here, and the keys in AWS's manuals."""
    return not set(value[-16:].lower()) - set("x0*._-") or bool(_PLACEHOLDER.search(value))


def _url_passwords(text: str) -> Iterator[str]:
    """Those that do not look made up."""
    for login in _matches(_LOGIN, text):
        if not (_MADE_UP_PASSWORD.search(login[1]) or _MADE_UP_HOST.search(login[2])):
            yield login[1]


class Secrets:
    """The operator's own credentials, and anything shaped like a credential."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known: list[str] = []
        self._own: tuple[str, ...] = ()
        self._for_logs: set[str] = set()
        self.learn(known)

    def including(self, own: Iterable[str]) -> "Secrets":
        """For one person's words and runs. They choose their keys, which could be words in other people's work."""
        view = copy.copy(self)  # What either learns, both know.
        view._own = tuple(own)
        return view

    def keep_out_of_logs(self, values: Iterable[str]) -> None:
        self._for_logs.update(values)

    def learn(self, values: Iterable[str]) -> None:
        """The longest go first, since one may hold another. The list changes in one step, as other threads read it."""
        known = {*self._known, *(value for value in values if len(value) >= SHORTEST_SECRET)}
        self._known[:] = sorted(known, key=len, reverse=True)

    def find(self, text: str) -> Iterator[tuple[str, str]]:
        """Each credential in the text, as (what it is, its value)."""
        yield from (("one of the operator's own credentials", value) for value in self._known[:] if value in text)
        yield from (("your own model key", value) for value in self._own if value in text)
        for kind, pattern in _PATTERNS.items():
            yield from ((kind, found[0]) for found in _matches(pattern, text) if not _is_placeholder(found[0]))
        yield from (("a password in a URL", each) for each in _url_passwords(text))

    def without_ours(self, text: str) -> str:
        for value in (*self._known, *self._own):
            text = text.replace(value, REDACTED)
        return text

    def redact(self, text: str) -> str:
        return _without(_URL_PASSWORD, _without(_ANY, self.without_ours(text)))

    def redact_log(self, text: str) -> str:
        return _SENT_TOKEN.sub(REDACTED, self.including(self._for_logs).redact(text))

    def redact_code(self, line: str) -> str:
        """For what a person approves. A URL's password is left, since it can hold a command."""
        return _without(_IN_CODE, self.without_ours(line))

    def redact_patch(self, patch: str) -> str:
        """The same, but a private key that was already there goes too."""
        real = set(_url_passwords(patch))
        if real:
            patch = _LOGIN.sub(lambda url: url[0].replace(url[1], REDACTED) if url[1] in real else url[0], patch)
        parts = _ADDED_LINE.split(self.without_ours(patch))
        return "".join(_without(_IN_CODE if index % 2 else _ANY, part) for index, part in enumerate(parts))

    def redact_all(self, value: Any) -> Any:
        """Redact every string in a JSON value."""
        if isinstance(value, dict):
            return {key: self.redact_all(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.redact_all(item) for item in value]
        return self.redact(value) if isinstance(value, str) else value
