"""Threads, their runs, and how a run ends."""

from datetime import datetime
from typing import Any, Literal

from pullwright.core.access.hosts import Refusal, how_to_allow
from pullwright.core.access.identity import API_TOKEN, NOBODY, OPERATOR, TERMINAL, Identity
from pullwright.core.record import Record
from pullwright.core.repository.config import Kind
from pullwright.core.text.plain import one_line, quote
from pullwright.core.threads.channels import Firing, Place
from pullwright.core.threads.plans import Plan
from pullwright.core.threads.sources import Private, Sources, Written
from pullwright.core.threads.upkeep import Brought, Dropped, Merge, Upkeep
from pullwright.core.verdicts.challenge import Challenge
from pullwright.core.verdicts.evidence import Verdict
from pullwright.core.verdicts.headline import AGENTS_WORDS
from pullwright.core.verdicts.protection import Protection
from pullwright.core.verdicts.reviews import Report, Reviewing

Status = Literal[
    "queued", "running", "verified", "checked", "answered", "unverified", "failed", "cancelled", "waiting", "reviewed"
]
UNFINISHED: tuple[Status, ...] = ("queued", "running")
BUSY: tuple[Status, ...] = (*UNFINISHED, "waiting")
NEEDS_PROOF: tuple[Kind, ...] = ("fix", "hotfix", "feature")


Wait = Literal["approval", "answer", "plan", "budget"]
ForgeId = int | str  # of a repository or an account, which a forge never changes or gives to another
ASIDE = "~"  # in the name of a repository that is lost, and whose own name another has taken


class Repository(Record):
    forge: str  # a forge's name, or "local" for a folder, or "remote" for a plain git URL
    address: str  # a path, a URL, or its name on the forge, as in owner/name
    key: str  # the same for every spelling of the address; it changes when the repository moves
    id: ForgeId | None = None
    earlier: tuple[str, ...] = ()  # the keys that it has had
    stored_as: str = ""  # where that is not its key

    @property
    def storage(self) -> str:
        """What its mirror and all else that must outlast a move are named from."""
        return self.stored_as or self.key

    @property
    def is_on_a_forge(self) -> bool:
        return self.forge not in ("local", "remote")

    @property
    def is_aside(self) -> bool:
        return self.is_on_a_forge and ASIDE in self.address

    @property
    def earlier_names(self) -> list[str]:
        """On a forge, as owner/name, the latest first."""
        return [each.partition("/")[2] for each in reversed(self.earlier)] if self.is_on_a_forge else []

    @property
    def names(self) -> list[str]:
        """What was granted to it outlasts a rename, but not a transfer."""
        name = self.address.casefold()
        return [name, *(each for each in self.earlier_names if each.rpartition("/")[0] == name.rpartition("/")[0])]

    def spelled(self, default_forge: str) -> str:
        """As people write it: with its host, unless it is on the default forge."""
        needs_host = self.is_on_a_forge and self.forge != default_forge
        return f"{self.key.partition('/')[0]}/{self.address}" if needs_host else self.address

    def listed_as(self, default_forge: str) -> list[str]:
        """The names by which a setting may mean it."""
        if not self.is_on_a_forge:
            return self.names
        with_host = [f"{self.key.partition('/')[0]}/{each}" for each in self.names]
        return [*self.names, *with_host] if self.forge == default_forge else with_host


class Person(Record):
    name: str
    email: str


PULLWRIGHT = Person(name="Pullwright", email="pullwright@localhost")  # a request's author, where no person is


class Usage(Record):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0  # None only in what release c0161c3 stored, for a model with no known price
    estimated: bool = False  # Some of the cost rests on a guessed price, or on guessed tokens.

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost_usd=None if self.cost_usd is None or other.cost_usd is None else self.cost_usd + other.cost_usd,
            estimated=self.estimated or other.estimated,
        )

    def marked(self, cost: str) -> str:
        """Whatever shows the cost passes its own wording through here."""
        return f"{cost} (estimated)" if self.estimated else cost


class Submission(Record):
    """The model's own account of its work. Nothing in it counts as evidence."""

    kind: Kind = "fix"
    title: str = ""
    summary: str = ""
    notes: str = ""
    scope: str = ""
    sections: tuple[str, ...] | None = None  # for the pull request's template, each as "Heading: text"
    partial: bool = False
    explicit: bool = True  # False when the model stopped without calling `submit`
    question: str = ""  # it asks this instead of handing anything in
    plan: str = ""  # or it proposes this


class Candidate(Record):
    """A commit that the host built and the gates have judged."""

    commit: str
    submission: Submission
    verdict: Verdict
    review: Challenge | None = None
    plan: Plan | None = None  # the approved one that it follows
    request: str = ""  # the start of the message that asked for it
    update: Literal["alone", "with more"] | None = (
        None  # set if it moves the branch to a newer base, or is checked anew
    )
    hosts: tuple[str, ...] = ()  # that people had allowed when it was checked


class Description(Record):
    """What we last wrote in a pull request."""

    body: str
    commits: tuple[str, ...]  # those of ours that it describes
    lead: str  # the one that gave the title; empty if the branch had none of our work


class Adopted(Record):
    """Someone else's pull request, on whose branch a thread works."""

    number: int
    fork: str | None = None  # owner/name; empty when the fork has been deleted
    obstacle: str = ""  # why we may not push to it
    start: str = ""  # the head that our commits are compared with
    since: int = 0  # how many commits we had published by then


class Ended(Record):
    """A pull request of the thread that has been merged or closed."""

    pull_request: str
    branch: str | None
    merged: bool


class Thread(Record):
    id: str
    repository: Repository
    task: str
    # The service stores a thread before it fetches anything, so these three are empty until the first run.
    base_branch: str = ""
    base_commit: str = ""
    parent: str = ""  # the commit that the work tree stands on: the base, then the branch's head
    base_tip: str = ""  # where the base was at our last look, if it has been looked at since the start
    work: str | None = None  # the last saved work tree, as a commit on `parent`
    work_is_empty: bool = False  # That commit changes no file.
    brought: Brought | None = None
    described: Submission | None = None  # the model's last account of work that is not published yet
    branch: str | None = None  # reserved before the first push
    pushing: Candidate | None = None  # its push has begun, and may have landed
    published: tuple[Candidate, ...] = ()
    pull_request: str | None = None
    pull_request_outdated: bool = False  # the last commit is pushed, and the pull request does not tell of it yet
    description: Description | None = None
    awaiting_approval: Candidate | None = None
    members_may_approve: bool = False  # that push, in a chat or a tracker, with no linked account
    config: str | None = None  # the text given with --config; stands in for the base's file
    origin: Place | None = None  # where it began; hears every result
    issue: str | None = None  # the issue or ticket that it is for, as in #12 or ENG-42
    adopted: Adopted | None = None
    ended: tuple[Ended, ...] = ()
    remade: int = 0  # how often its sandbox has been made again
    unkept: tuple[str, ...] = ()  # the names of what only its sandbox has, for want of room
    unkept_work: bool = False  # Some of that is the agent's own, and no build would make it again.
    lost: tuple[str, ...] = ()  # the names of what went with a sandbox, until a report has told of them
    asked_about: tuple[str, ...] = ()  # digests of what stays out of the commit, which the agent has heard about
    disk: str | None = None  # Where workers share no disk, only this one's sandbox is up to date.
    plan: Plan | None = None
    merging: Merge | None = None
    updated_for: str = ""  # the last message whose request to update the branch was carried out
    dropped: Dropped | None = None
    reviewing: Reviewing | None = None  # Such a thread runs the review workflow, and has no branch.
    allowed_hosts: tuple[str, ...] = ()  # by people, for this thread alone
    created_at: datetime

    @property
    def needed_commits(self) -> list[str]:
        """Those that it cannot go on without. A new field that names a commit goes here, or in `commits`."""
        if self.reviewing:
            return []
        named = [self.base_commit, self.parent, self.work, self.adopted.start if self.adopted else None]
        named += [self.merging.head, self.merging.earlier_base] if self.merging else []
        named += [each.commit for each in (self.pushing, self.awaiting_approval) if each]
        return list(dict.fromkeys(filter(None, named)))

    @property
    def commits(self) -> list[str]:
        """All that it names. A forced push may take those that are not needed away from the remote for good."""
        named = [*self.needed_commits, self.base_commit, *(each.commit for each in self.published)]
        named += [self.reviewing.start, self.reviewing.head] if self.reviewing else []
        named += [
            self.base_tip,
            self.brought.offered if self.brought else "",
            self.dropped.commit if self.dropped else "",
        ]
        return list(dict.fromkeys(filter(None, named)))

    @property
    def issue_and_task(self) -> str:
        return f"{self.issue or ''} {self.task}"

    @property
    def head(self) -> str:
        """Where we last saw the branch."""
        return self.merging.head if self.merging else self.parent

    @property
    def latest_base(self) -> str:
        return self.base_tip or self.base_commit

    @property
    def start(self) -> str:
        """The commit that our change is compared with."""
        return self.adopted.start if self.adopted and not self.merging else self.base_commit

    @property
    def change(self) -> tuple[str, str]:
        """The commits between which its change lies, published or not. Either is empty until there is one."""
        if self.reviewing:
            return self.reviewing.start, self.reviewing.head
        return self.start, self.awaiting_approval.commit if self.awaiting_approval else self.work or self.parent

    @property
    def undecided(self) -> bool:
        """Whether nothing says yet if its next pull request needs a plan."""
        return not self.plan or self.plan.state == "done"

    @property
    def planning(self) -> bool:
        return bool(self.plan and self.plan.binds)

    @property
    def has_branch(self) -> bool:
        """Whether `branch` is the thread's on the remote, and not just a name that it has reserved."""
        return bool(self.branch and (self.published or self.adopted))


class Result(Record):
    thread: str
    status: Status
    summary: str = ""
    notes: str = ""
    reason: str = ""  # ours, where the status needs one
    branch: str | None = None
    commit: str | None = None
    pull_request: str | None = None
    verdict: Verdict | None = None
    usage: Usage = Usage()
    waits_for: Wait | None = None
    screenshots: int = 0  # that the thread keeps
    plan: int = 0  # the number of the one that `summary` proposes
    review: Challenge | None = None
    report: Report | None = None  # of a review's thread
    pushed: bool = False  # by this run
    refused: tuple[Refusal, ...] = ()  # the hosts that this run did not reach
    patch: str = ""  # what a person must read, since it is not pushed
    private: bool = False  # The thread has read what the readers of its repository, which is public, may not.

    @property
    def settled(self) -> bool:
        """Whether the run left nothing to publish."""
        return self.status in ("verified", "checked", "unverified", "answered")

    def public(self) -> dict[str, Any]:
        """The object that `--json` prints."""
        verdict = self.verdict or Verdict()
        cost, protection = self.usage.cost_usd, verdict.protection or Protection()
        opening = [self.reason, verdict.warning, *verdict.left_out]
        opening += [protection.summary if protection.untested else ""]
        remarks = "\n".join(self.review.remarks) if self.review else ""
        doubts = f"{self.review.title}, in part a model's words:\n{quote(remarks)}" if self.review and remarks else ""
        ours = [*opening, *verdict.remarks, how_to_allow(self.refused), doubts]
        # An answer or a plan stays as it was written. Beside evidence, each line is marked too.
        theirs = self.summary and f"{AGENTS_WORDS}:\n{quote(self.summary) if self.verdict else self.summary}"
        return {
            "thread": self.thread,
            "status": self.status,
            "summary": "\n\n".join(filter(None, [*ours, theirs])),
            "branch": self.branch,
            "commit": self.commit,
            "pull_request": self.pull_request,
            "checks": [{"name": check.name, "status": check.status} for check in verdict.checks],
            "proof": {
                "fails_before": verdict.fails_before,
                "weakened_tests": [each.test for each in verdict.weakened],
                "untested": protection.untested,
                "changed_expectations": [each.test for each in verdict.expectations],
            },
            "usage": {
                "input_tokens": self.usage.input_tokens,
                "output_tokens": self.usage.output_tokens,
                "cost_usd": None if cost is None else round(cost, 6),
                "cost_estimated": self.usage.estimated,
            },
            **(self.report.public() if self.report else {}),
        }


class Request(Record):
    """What starts a run. A person's words are not here: they wait in the thread's inbox."""

    author: Person
    model: str | None = None
    approved: Candidate | None = None  # publish this instead of asking the model
    accepted_by: str = ""  # The run only records that they accept the published commit's changed expectations.
    served: bool = False  # for the service to execute, not a terminal
    asker: Identity = NOBODY
    mapped: bool = False  # Only an admin says that whoever asked is `asker`.
    place: Place | None = None
    obstacle: str | None = None  # to pushing to an adopted pull request, as it stands now
    plan: bool | None = None  # whether to plan first; None leaves it to the settings
    decided: bool = False  # It goes on after a person's approval.
    firing: Firing | None = None
    ending: bool = False  # Only the end of the reviewed pull request started it, so it may call no model.

    @property
    def channel(self) -> str:
        service = self.asker.service or TERMINAL
        if self.place and not self.place.repository and service not in (TERMINAL, API_TOKEN.service):
            return self.place.channel  # A linked person asks under their forge's id from anywhere.
        return service


class Run(Record):
    id: str
    thread: str
    request: Request
    status: Status = "queued"
    result: Result | None = None

    @property
    def holds_up_firings(self) -> bool:
        """A firing brings its own budget, but would count as the answer to any other wait."""
        return self.status in BUSY and not (self.result and self.result.waits_for == "budget")

    def public(self) -> dict[str, Any]:
        return (self.result or Result(thread=self.thread, status=self.status)).public()


class Image(Record):
    name: str
    media_type: str
    base64: str


class Sender(Record):
    """Who wrote a message, as far as its channel vouches for it."""

    id: Identity
    email: str = ""
    email_verified: bool = False  # by `Channel.verified_email`

    def signed(self, name: str) -> str:
        """People choose their names, so the login goes beside it. It fits in 80 characters."""
        return name if self.id in OPERATOR else f"{one_line(name, 30)} ({self.id.short})"


class Message(Record):
    id: str
    text: str  # an authorized person's own words
    author: str = ""
    sender: Sender | None = None  # None for our own remarks, and in messages that earlier releases stored
    ours: bool = False  # No person said it: it wakes the agent.
    approval: bool = False  # It records who approved, and asks for nothing.
    context: str = ""  # what was said around it, marked as data
    images: tuple[Image, ...] = ()
    unread: tuple[str, ...] = ()  # the parts of the context that we could not fetch
    briefing: str = ""  # ours, added to a thread's first message on its way to the model
    place: Place | None = None
    upkeep: Upkeep | None = None  # set if we wrote it, unasked
    sources: Sources | None = None  # of its context and images; None in messages that release c0161c3 stored

    def assumed_sources(self) -> Sources:
        """The worst that a message with no record of them can have brought."""
        in_a_chat = bool(self.place and not self.place.repository)
        return Sources(
            written=(Written(what="text whose author is not on record"),) * bool(self.context or self.images),
            private=(Private(what="a conversation that may be private"),) * in_a_chat,
        )

    @property
    def unasked(self) -> bool:
        """Upkeep, a wake-up or a schedule's firing, which alone is stored with a briefing. None resets a limit."""
        return bool(self.upkeep or self.ours or self.briefing)
