"""Branch names, commit messages, titles and issue references. The model suggests; the conventions decide."""

import re
import textwrap
import unicodedata
from collections.abc import Collection, Sequence

from pullwright.core.repository.config import Conventions, Kind
from pullwright.core.text.plain import count, one_line, quote, visible, without_pings
from pullwright.core.text.side_effects import (
    BEFORE_NUMBERS,
    KEY_IN_A_NAME,
    LOOKS_LIKE_A_HYPHEN,
    NOT_TICKETS,
    prose,
    unlinked,
)
from pullwright.core.threads.thread import Submission
from pullwright.core.verdicts.headline import AGENTS_WORDS
from pullwright.repo.conventions.title_rules import TitleRules

_PREFIXES: dict[Kind, str] = {"fix": "bug", "hotfix": "hotfix"}
_TYPES: dict[Kind, tuple[str, ...]] = {
    "feature": ("feat", "feature"),
    "hotfix": ("hotfix", "fix"),
    "test": ("test", "tests"),
}
_TYPED = re.compile(
    r"(?i)(fix|feat|feature|bug|hotfix|docs|tests?|chore|refactor|perf|style|build|ci)(?:\((.+?)\))?!?:\s+"
)
_TICKET = re.compile(r"(?<![\w.-])([A-Z][A-Z0-9]{1,9})-\d+(?![\w]|[.-]\d)")
_VERBS = (
    "add adjust allow apply avoid bump change clarify clean convert correct create delete disable document drop enable "
    "ensure extract fix guard handle implement improve introduce keep make move prevent refactor reject remove rename "
    "replace resolve restore return revert rewrite simplify skip stop support treat update upgrade use validate"
)
_DANGLING = re.compile(r"(?i)(?:\s+(?:a|an|and|as|at|by|for|from|in|into|is|not|of|on|or|that|the|to|when|with))+$")
# What a forge or git reads as more than prose: a heading, a line in bold, a table or a rule, a tag, or a trailer.
_STRUCTURE = re.compile(r"(?m)^(?: {0,3}(?:#+ |\*\*|__|<)|[ \t|:]*[-=][ \t|:=-]*$|\w+-[\w-]*:)")
_TRAILER = re.compile(r"[\w-]+ ?:\s")
_PICTURES = re.compile("[\u2300-\u2bff\ufe0f\U0001f000-\U0001faff]")  # A forge shows a status as one, beside the title.
_ISSUE = re.compile(
    r"https?://([^/\s]+)/([\w.-]+/[\w.-]+|[\w./-]{1,255}?(?=/-/))(?:/-)?/issues/(\d+)"  # /-/ ends a nested name.
    r"|(?<![\w&/])([\w.-]{1,100}+/[\w.-]{1,100}+)?#([1-9]\d*)\b"
)
_POINTS_BACK = re.compile(r"(?:it|that|this|them|those|these|so|on|going|ahead|both|all|the (?:changes?|fix|plan))\b")
_LEAD_IN = re.compile(r"(?i)^(?:(?:yes|ok|thanks|and|also|now|then|please|(?:can|could) you)\W+){1,5}")
_ASKED_FOR = re.compile(
    r"(?i)\b(?:fix\w*|close\w*|(?:re)?solve\w*|implement\w*|(?:reported|described) in)\W+(?:issue )?$"
)
_IN_PASSING = re.compile(
    r"(?i)\b(?:pr|pull request|like|unlike|since|after|before|from|to|of|than|by|with|not|touch|also|colou?r|step|line)"
    r"\W+(?:issue )?$"
)


def _quiet(text: str) -> str:
    """A commit's message is not Markdown, so only a backtick right before a name keeps it from being a mention."""
    return "`@".join(map(without_pings, text.split("`@")))


def untitled(request: str, paths: Sequence[str], *, is_first: bool) -> str:
    """A title for work that the model gave none. A later message may be only "Yes, go on."."""
    line = request.strip().partition("\n")[0]
    if is_first:
        return line
    line = _LEAD_IN.sub("", line).rstrip("?")
    verb, _, rest = _imperative(line or "-").lower().partition(" ")
    if verb in _VERBS.split() and rest and not _POINTS_BACK.match(rest):
        return line
    code = [each for each in paths if "test" not in each.lower()] or paths
    more = f" and {count(len(paths) - 1, 'more file')}" if len(paths) > 1 else ""
    return f"Update {code[0].rpartition('/')[2]}{more}"


def _imperative(title: str) -> str:
    first, _, rest = title.partition(" ")
    for verb in _VERBS.split():
        stems = (verb, verb.removesuffix("e"), verb + verb[-1], verb[:-1] + "i")
        if first.lower() in {verb, *(stem + ending for stem in stems for ending in ("s", "es", "ed", "ing"))}:
            return f"{verb.capitalize()} {rest}".strip()
    return title.capitalize()[0] + title[1:] if first.isalpha() and first.islower() else title


def _description(submission: Submission, task: str) -> str:
    """A tracker moves each ticket that a title or a branch names, so only the task's own may stand there."""
    title = one_line(re.sub(r"(?i)\b(fix(?:e[sd])?|close[sd]?|resolve[sd]?):? #(?=\d)", r"\1 issue ", submission.title))
    title = one_line(_PICTURES.sub("", visible(title)))
    title = prose(_TYPED.sub("", title, count=1) if _TYPED.match(title) else title).rstrip(". ")
    title = unlinked(KEY_IN_A_NAME, title.replace(LOOKS_LIKE_A_HYPHEN, "-"), task)
    return _imperative(_quiet(title) or "Update the repository")


def _shorten(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    words = text[: limit + 1].rpartition(" ")[0] or text[:limit]
    return _DANGLING.sub("", words).rstrip(" ,;:-(")


def title(
    submission: Submission, rules: TitleRules | None, limit: int = 200, paths: Sequence[str] = (), task: str = ""
) -> str:
    description = _description(submission, " ".join([task, *paths]))  # A file may be called `step-2.md`.
    if not rules:
        return _shorten(description, limit)
    wanted = (*_TYPES.get(submission.kind, (submission.kind,)), "chore")
    kind = next((each for each in wanted if each in rules.types), rules.types[0])
    typed = _TYPED.match(submission.title.strip())
    scope = re.sub(r"[^\w./ -]", "", submission.scope or (typed and typed[2]) or "")[:30].strip()
    if rules.scopes and scope not in rules.scopes:
        scope = ""
    if rules.scope_required and not scope:
        words = [word for path in paths for word in re.split(r"[/.]", path) if word not in ("", "src", "lib", "tests")]
        scope = next((word for word in words if not rules.scopes or word in rules.scopes), (*rules.scopes, "core")[0])
    prefix = f"{kind}({unlinked(KEY_IN_A_NAME, scope, task)}): " if scope else f"{kind}: "
    first = description.partition(" ")[0]
    description = description[0].lower() + description[1:] if first.istitle() else description
    return prefix + _shorten(description, max(limit - len(prefix), 10))


def commit_message(subject: str, submission: Submission, task: str, trailers: Sequence[str]) -> str:
    """The body is the author's prose. One that is laid out like a report, or ends in trailers, is quoted."""
    paragraphs = re.split(r"\n\s*\n", (prose(submission.summary) or f"Requested: {prose(task)}")[:4000])
    plain = [
        each
        if re.search(r"(?m)^(\s|[-*`]|\d\.)", each)
        else textwrap.fill(each, 72, break_long_words=False, break_on_hyphens=False)
        for each in paragraphs
    ]
    body = _quiet(prose("\n\n".join(plain)))  # Filling may have joined words that act together.
    if prose(submission.summary) and (_STRUCTURE.search(body) or _TRAILER.match(plain[-1])):
        body = f"{AGENTS_WORDS}:\n{quote(body)}"
    return "\n\n".join(filter(None, [subject, body, "\n".join(trailers)])) + "\n"


def ticket(task: str) -> str:
    return next((found[0] for found in _TICKET.finditer(task) if found[1] not in NOT_TICKETS.split()), "")


def _without_keys(words: str, task: str) -> str:
    """Joined by a hyphen, "eng 99" is a ticket's key too. Only words that are no team's name keep theirs."""
    own = {found[0].lower() for found in KEY_IN_A_NAME.finditer(task)}
    ordinary = f"{_VERBS} {BEFORE_NUMBERS} {NOT_TICKETS}".lower().split()

    def join(found: re.Match[str]) -> str:
        return found[0] if found[0] in own or found[1] in ordinary else found[0].replace("-", "")

    return KEY_IN_A_NAME.sub(join, words)


def branch_name(submission: Submission, task: str, conventions: Conventions, taken: Collection[str]) -> str:
    key = ticket(task)
    described = re.sub(f"(?i){key}", "", _description(submission, task)).replace(LOOKS_LIKE_A_HYPHEN, "")
    words = unicodedata.normalize("NFKD", described).encode("ascii", "ignore").decode()
    parts = re.findall(r"[a-z0-9]+(?:(?<=\d)\.\d+[a-z0-9]*)*", words.lower().replace("'", ""))  # as in 3.12
    description = _shorten(" ".join(parts), 48).replace(" ", "-").rstrip(".")
    description = _without_keys(description, task)
    prefix = {**_PREFIXES, **conventions.branch_prefixes}.get(submission.kind, "feature")
    name = conventions.branch.format(prefix=prefix, ticket=key, description=description or "change")
    name = "/".join(filter(None, (re.sub("-+", "-", part).strip("-") for part in name.split("/"))))
    folded = {each.casefold() for each in taken} | {"head"}
    if any(name.casefold().startswith(f"{each}/") for each in folded):  # Beside a branch `bug`, git allows no `bug/x`.
        name = name.replace("/", "-")
    used = folded | {each.partition("/")[0] for each in folded} | {each.rpartition("/")[0] for each in folded}
    return next(
        each for each in (name, *(f"{name}-{n}" for n in range(2, len(used) + 3))) if each.casefold() not in used
    )


def references(
    task: str, repository_key: str, conventions: Conventions, *, closes: bool, issue: str | None = None
) -> list[str]:
    """A line for each issue that the task names. At most one is closed: `issue`, or the one that the task is about."""
    host, _, own = repository_key.partition("/")
    text = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", task)
    leads = {issue: ""} if issue else {}  # the words before each issue's first mention
    for found in _ISSUE.finditer(text):
        if not found[1] or found[1].casefold() == host:
            name = found[2] or found[4] or ""
            named = f"{'' if name.casefold() == own else name}#{found[3] or found[5]}"
            leads.setdefault(named, text[max(found.start() - 30, 0) : found.start()])
    possible = [
        each for each, lead in leads.items() if closes and issue in (None, each) and not _IN_PASSING.search(lead)
    ]
    closed = next((each for each in possible if _ASKED_FOR.search(leads[each])), possible[0] if possible else None)
    return [f"{conventions.closes_keyword if each == closed else conventions.refs_keyword} {each}" for each in leads][
        :10
    ]
