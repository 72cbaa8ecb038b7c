"""The steps of the review workflow. Each reads the thread afresh and is safe to repeat."""

from collections.abc import Sequence

from pullwright.core.repository.config import FILE_NAME
from pullwright.core.text.plain import one_line
from pullwright.core.threads.events import Emit, Notice, StepStarted
from pullwright.core.threads.thread import Result, Run, Thread
from pullwright.core.verdicts.evidence import Verdict
from pullwright.core.verdicts.reviews import SEVERITIES, Finding, Report, Reviewing, Unposted
from pullwright.repo.mirrors.mirror import digest
from pullwright.repo.profile.generated import marked_as_generated
from pullwright.repo.profile.parts import Parts, divide
from pullwright.repo.profile.written import parse_repo_config
from pullwright.workflows.review import requests, sifting, subjects, text
from pullwright.workflows.review.environment import Bench
from pullwright.workflows.review.posting import Poster
from pullwright.workflows.review.reader import Reader
from pullwright.workflows.review.records import Answer, Ending, Heard, Reading, Reply, Scope
from pullwright.workflows.services import Services

MOST_FINDINGS = 20


class ReviewSteps:
    def __init__(self, services: Services, run: Run, thread: Thread, emit: Emit) -> None:
        self._services, self._store, self._run, self._thread, self._emit = services, services.store, run, thread, emit
        self._findings, self._mirror = services.store.findings, services.disk.mirror(thread.repository)
        subject = thread.reviewing or Reviewing()
        posts_to = subject.number if subject.posts else None
        self._poster = Poster(services.store, services.forges, thread, posts_to) if posts_to else None
        self._opened: tuple[Bench, Reader] | None = None
        self.for_an_ending = run.request.ending

    async def listen(self) -> Heard:
        messages = await self._store.messages(self._thread.id)
        ours = {str(each.comment): each.id for each in await self._findings.of(self._thread.id)}
        about = {each.id: ours.get(each.place.address.get("review", "")) for each in messages if each.place}
        waiting = await self._store.messages(self._thread.id, undelivered=True)
        asks = [each for each in waiting if not about.get(each.id) and (each.sender or each.text != requests.ENDED)]
        return Heard(
            messages=tuple(each.id for each in waiting),
            replies=tuple(Reply(message=each, finding=found) for each in waiting if (found := about.get(each.id))),
            wanted=bool(asks),
            asked=any(each.sender for each in asks),
            wishes=tuple(each for each in asks if not requests.is_bare(each.text)),
            description=next((each.context for each in reversed(asks) if each.context), "")
            or next((each.context for each in messages[:1]), ""),
        )

    async def prepare(self, heard: Heard) -> Scope:
        await self._emit(StepStarted(step="prepare"))
        scope = await subjects.fetch(self._services.disk, self._thread, await self._state())
        if self._poster:
            if not scope.ending:
                await self._post_what_waits(self._poster)
            await self._poster.notice_resolved()
        if scope.ending or self.for_an_ending:
            return scope
        # The agent's guides and skills are read from this commit.
        await self._store.update_thread(self._thread.id, base_branch=scope.base_branch, base_commit=scope.base)
        last = await self._state()
        is_news = scope.head != last.head
        if not (heard.wanted and scope.start != scope.head and (is_news or last.unread or heard.wishes)):
            return scope

        files, settings = await self._mirror.files(scope.base, [".gitattributes"]), self._services.settings
        config = files.contents.get(FILE_NAME, b"") if self._thread.config is None else self._thread.config.encode()
        rules = parse_repo_config(config, FILE_NAME).review
        goes_on = last.head and not heard.wishes and await self._mirror.contains(last.head, last.start)
        parts = await divide(
            self._mirror,
            await self._mirror.change(scope.start, scope.head),
            await self._mirror.change(last.start, last.head) if goes_on else None,
            owed=set(last.unread),
            ignored=[*marked_as_generated(files.text(".gitattributes")), *rules.ignore],
            size=settings.review_part_size,
            most=settings.review_parts,
        )
        update = {name: getattr(parts, name) for name in Parts.model_fields}
        update |= {"due": True, "since": last.head if goes_on else ""}
        return scope.model_copy(update=update | {"severity": rules.severity or settings.review_severity})

    async def record_fates(self, scope: Scope, heard: Heard) -> Ending:
        dismissals = [each for each in heard.replies if requests.dismisses(each.message.text)]
        for reply in dismissals:
            await self.post_answer(reply, Answer(dismiss=True))
        await self._fetched(scope)
        findings = await self._findings.of(self._thread.id)
        intact = await sifting.follow(self._mirror, findings, scope.head)
        ended = [
            each.model_copy(update={"ending": scope.ending, "touched": bool(each.code) and each.id not in intact})
            for each in findings
        ]
        await self._findings.keep(self._thread, ended)
        await self._store.mark_delivered(list(heard.messages))
        unanswered = heard.asked or len(dismissals) < len(heard.replies)
        reason = f"The pull request is {scope.ending}, so it is not reviewed, and no finding is discussed."
        return Ending(status="answered", reason=reason * unanswered)

    async def answer(self, scope: Scope, reply: Reply) -> Answer:
        if requests.dismisses(reply.message.text):
            return Answer(dismiss=True)
        await self._emit(StepStarted(step="answer"))
        return await (await self._open(scope))[1].answer(await self._finding(reply), reply.message)

    async def post_answer(self, reply: Reply, answer: Answer) -> None:
        finding = await self._finding(reply)
        if dismissed := answer.dismiss and finding.state != "fixed":
            why = f"{reply.message.author}: {one_line(self._services.secrets.redact(reply.message.text))}"
            await self._findings.keep(self._thread, [finding.model_copy(update={"state": "dismissed", "why": why})])
        if self._poster:
            words = text.answer(answer.answer, dismissed=dismissed)
            await self._poster.reply(finding, f"answer-{reply.message.id}", words)
            await self._poster.resolve([finding] if dismissed else [])

    async def decline(self, scope: Scope, heard: Heard) -> Ending:
        if (last := await self._state()).id == self._run.id:  # This run has started over, and had made its review.
            ours = [each for each in await self._findings.of(self._thread.id) if each.commit == last.head]
            report = self._report(scope, findings=ours, posted=last.posted, unread=last.unread)
            return Ending(status="reviewed", report=report)
        if not heard.asked:
            return Ending(status="answered")
        if scope.start == scope.head:
            return Ending(status="answered", reason=f"There is nothing to review: {scope.base_branch} has it all.")
        still_open = tuple(each for each in await self._findings.of(self._thread.id) if each.state == "open")
        reason = f"{scope.head[:10]} has been reviewed, and nothing is new. To have it read again, say what to look at."
        return Ending(status="answered", reason=reason, report=self._report(scope, still_open=still_open))

    async def gates(self, scope: Scope) -> Verdict:
        await self._emit(StepStarted(step="gates"))
        verdict = await (await self._open(scope))[0].judge()
        for gap in text.gaps(verdict)[:10]:
            await self._emit(Notice(text=one_line(gap, 300)))
        return verdict

    async def read(self, scope: Scope, heard: Heard, verdict: Verdict, part: int) -> Reading:
        await self._emit(StepStarted(step="review"))
        return await (await self._open(scope))[1].read(scope, heard, verdict, part)

    async def sift(self, scope: Scope, readings: Sequence[Reading]) -> Report:
        """Keep the claims that are news, and find out which earlier findings are fixed."""
        bench = (await self._open(scope))[0]
        earlier = [each for each in await self._findings.of(self._thread.id) if each.state != "fixed"]
        spans = await sifting.follow(self._mirror, earlier, scope.head)
        claims = {(each.place, sifting.words(each.title)): each for one in readings for each in one.findings}
        ranked = sorted(claims.values(), key=lambda each: -SEVERITIES.index(each.severity))
        severe = [each for each in ranked if SEVERITIES.index(each.severity) >= SEVERITIES.index(scope.severity)]
        said_fixed, news = {each for one in readings for each in one.fixed or ()}, list[Finding]()
        for index, claim in enumerate(severe):
            found = await sifting.placed(self._mirror, bench.change, claim, digest(self._run.id, index)[:12])
            repeated = {old.id for old in earlier if sifting.repeats(found, old, spans.get(old.id))}
            said_fixed -= repeated
            news += [] if repeated else [found.model_copy(update={"code": self._services.secrets.redact(found.code)})]

        fixed, moved_on = [], scope.head != (await self._state()).head
        for old in (each for each in earlier if moved_on and each.state != "dismissed"):
            tried, timeout = old.trial.shown in ("reproduced", "new_code"), self._services.settings.review_timeout
            passes = await bench.reproducer.is_fixed(old, scope.head, timeout) if tried else None
            if passes or (passes is None and old.id in said_fixed):
                why = "its command passes now" if passes else "so the model reads it, and no command confirms that"
                fixed.append(old.model_copy(update={"state": "fixed", "why": why}))
        mended = {each.id for each in fixed}
        missed = [path for part in scope.parts[len(readings) :] for path in part.paths]
        return self._report(
            scope,
            summary="\n\n".join(dict.fromkeys(each.summary for each in readings)).strip(),
            findings=news[:MOST_FINDINGS],
            fixed=fixed,
            still_open=[each for each in earlier if each.state == "open" and each.id not in mended],
            dropped=len(ranked) - len(severe),
            left_out=len(news[MOST_FINDINGS:]),
            skipped=scope.skipped,
            unread=list(dict.fromkeys([*missed, *scope.unread])),
        )

    async def reproduce(self, scope: Scope, finding: Finding) -> Finding:
        if finding.command:
            await self._emit(StepStarted(step="reproduce"))
        bench = (await self._open(scope))[0]
        trial = await bench.reproducer.reproduce(finding, bench.change, self._services.settings.review_timeout)
        trial = trial.model_copy(update={"log": self._services.secrets.redact(trial.log)})
        return finding.model_copy(update={"trial": trial})

    async def post(self, heard: Heard, report: Report, verdict: Verdict) -> Ending:
        """After a push that brings no news, nothing is posted unless a person has asked."""
        last, gaps = await self._state(), tuple(text.gaps(verdict))
        if last.id != report.id:
            news = report.findings or report.fixed or report.unread or set(gaps) - set(last.gaps)
            posts = bool(self._poster and (news or heard.asked or not last.head))
            unposted = Unposted(report=report, opening=text.opening(report, verdict, self._thread.id))
            reopened = [each for each in await self._findings.of(self._thread.id) if each.ending]
            await self._findings.keep(
                self._thread, [each.model_copy(update={"ending": None, "touched": False}) for each in reopened]
            )
            await self._findings.keep(self._thread, [*report.findings, *report.fixed])
            state = report.model_dump(include={"id", "start", "head", "unread"})
            last = await self._remember(**state, gaps=gaps, posted=posts, unposted=unposted if posts else None)
        if self._poster and last.unposted:
            await self._emit(StepStarted(step="post"))
            await self._post_what_waits(self._poster)
        return Ending(status="reviewed", report=report.model_copy(update={"posted": last.posted}), verdict=verdict)

    async def report(self, heard: Heard, ending: Ending) -> None:
        waits = ending.status == "waiting"
        if not (waits or self.for_an_ending):  # Otherwise the run that goes on must hear them too.
            await self._store.mark_delivered(list(heard.messages))
        result = Result(
            thread=self._thread.id,
            summary=ending.report.summary if ending.report else "",
            usage=await self._store.usage(self._run),
            waits_for="budget" if waits else None,
            **dict(ending),
        )
        await self._store.finish_run(self._run, result)

    def _report(self, scope: Scope, **fields: object) -> Report:
        common = scope.model_dump(include={"start", "head", "since", "pull_request"}) | {"sealed": scope.from_fork}
        return Report.model_validate({"id": self._run.id, **common, **fields})

    async def _post_what_waits(self, poster: Poster) -> None:
        if unposted := (await self._state()).unposted:
            await poster.post(unposted)
            await self._remember(unposted=None)

    async def _open(self, scope: Scope) -> tuple[Bench, Reader]:
        if not self._opened:
            thread = await self._fetched(scope)
            bench = await Bench.open(self._services, thread, scope, self._emit)
            self._opened = bench, Reader(bench, self._run, thread)
        return self._opened

    async def _fetched(self, scope: Scope) -> Thread:
        """Another worker may have done the steps so far, or the earlier reviews."""
        thread, findings = await self._store.thread(self._thread.id), await self._findings.of(self._thread.id)
        await self._services.disk.mirror_of(thread, {scope.base, scope.head, *(each.commit for each in findings)})
        return thread

    async def _finding(self, reply: Reply) -> Finding:
        return next(each for each in await self._findings.of(self._thread.id) if each.id == reply.finding)

    async def _state(self) -> Reviewing:
        return (await self._store.thread(self._thread.id)).reviewing or Reviewing()

    async def _remember(self, **changes: object) -> Reviewing:
        state = (await self._state()).model_copy(update=changes)
        await self._store.update_thread(self._thread.id, reviewing=state)
        return state
