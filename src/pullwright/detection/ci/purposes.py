"""What a workflow, a job or a step is for, going by its name."""

import re

_SIDE = re.compile(
    r"(?i)(?<![a-z])(?:smoke|e2e|end.to.end|acceptance|browsers?|playwright|cypress|docs?|documentation|website"
    r"|examples?|bench\w*|perf\w*|fuzz\w*|nightly|beta|canary|next|experimental|min|minimal|minimum|msrv|old\w*|legacy"
    r"|lowest|compat\w*|downstream|ecosystem|cross|wasm\w*|miri|sanitiz\w+|[atm]san|valgrind|native|codeql|mutat\w+"
    r"|stress|flaky|slow|visual|no.?std|pypy|bun|deno|packaging|wheels?|sdist|template|conformance|multiple)(?![a-z])"
)
_OTHER_SUITE = re.compile(
    r"(?i)e2e|end.to.end|smoke|browser|acceptance|integration|bench|fuzz|example|playwright|cypress|^(?:print|show)\b"
)
_RELEASE = re.compile(r"(?i)deploy|(?<![a-z])(?:release|publish|upload|pages|docker|cd(?![a-z]))")


def names_another_suite(label: str) -> bool:
    """For a step's name, which is a sentence and so may mention anything."""
    return bool(_OTHER_SUITE.search(label)) and "unit" not in label.lower()


def is_for_release(name: str) -> bool:
    return bool(_RELEASE.search(name)) and not re.search(r"(?i)test|(?<![a-z])ci(?![a-z])|cicd", name)


def is_side(text: str) -> bool:
    """Whether a job, a command or a folder is named for something other than the main suite. Options do not count."""
    return bool(_SIDE.search(" ".join(word for word in text.split() if not word.startswith("-") and "=" not in word)))
