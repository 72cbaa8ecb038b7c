"""The clock's rules, on both databases, with two workers that each have their own connections."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from pullwright.core.errors import Conflict
from pullwright.core.threads.plans import Decision
from pullwright.core.threads.schedules import Wake
from pullwright.core.threads.thread import Message, Result, Sender
from pullwright.schedules.checking import NewSchedule
from pullwright.schedules.schedules import Schedules


class Team:
    def __init__(self, workers):
        self.now, self.workers, self.store = datetime(2027, 1, 1, 8, 30, tzinfo=UTC), workers, workers[0].store
        self.one, self.other = (Schedules(each.disk, each.personal_keys, (), lambda: self.now) for each in workers)

    async def later(self, **delay):
        self.now += timedelta(**delay)
        await asyncio.gather(self.one.tick(), self.other.tick())

    async def runs(self):
        return [run for _, run in await self.store.recent_threads(100)]

    async def end(self, status, **more):
        run = (await self.runs())[0]
        await self.store.finish_run(run, Result(thread=run.thread, status=status, **more))

    async def stop(self, thread):
        return await self.store.change(thread, lambda ledger: ledger.stop(Decision(by="Ada"), served=True))

    async def wake(self, run, name="wake"):
        wake = Wake(id=name, thread=run.thread, due=self.now + timedelta(minutes=5), text=name, request=run.request)
        return await self.store.wakes.set(wake, run, "since")


@pytest.fixture(params=["sqlite", "postgres"])
async def team(request, open_services, calc):
    database = {"PULLWRIGHT_DATABASE_URL": request.getfixturevalue("postgres")} if request.param == "postgres" else {}
    team = Team([await open_services(**database) for _ in range(2)])
    new = NewSchedule(task="Tidy up", cron="0 9 * * *", repo=str(calc), owner="terminal")
    team.id = (await team.one.add(new, Sender(id="api:token"))).id
    return team


async def test_two_workers_that_both_see_it_due_fire_it_once_however_many_were_missed(team, monkeypatch):
    await team.later(minutes=29)
    assert await team.runs() == []
    both, claims = asyncio.Barrier(2), []
    for worker in team.workers:

        async def together(*arguments, fire=worker.store.schedules.fire):
            await both.wait()
            claims.append(await fire(*arguments))
            return claims[-1]

        monkeypatch.setattr(worker.store.schedules, "fire", together)
    await team.later(days=10)

    [run] = await team.runs()
    assert len(claims) == 2 and [each.id for each in claims if each] == [run.id]
    assert (await team.one.get(team.id)).due == datetime(2027, 1, 11, 9, tzinfo=UTC)
    [message] = await team.store.messages(run.thread)
    assert message.unasked
    assert (run.request.asker, message.sender) == ("terminal", Sender(id="api:token"))  # the maker's, not the owner's


async def test_a_firing_that_cannot_be_stored_is_not_claimed(team, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(team.store, "adding_thread", lambda _: sa.text("INSERT INTO nowhere VALUES (1)"))
        team.now += timedelta(hours=1)
        with pytest.raises(sa.exc.DatabaseError):
            await team.one.tick()
    await team.later()
    assert len(await team.runs()) == 1


async def test_firings_do_not_pile_up_behind_a_run_or_a_question(team):
    await team.later(days=1)
    await team.later(days=1)
    await team.end("waiting", waits_for="answer")
    await team.later(days=1)
    [run] = await team.runs()
    assert len(await team.store.messages(run.thread)) == 1
    with pytest.raises(Conflict, match=f"is waiting.*pullwright cancel {run.thread}"):
        await team.one.run(team.id)
    await team.stop(run.thread)
    await team.later()
    assert len(await team.runs()) == 1
    await team.later(days=1)
    assert len(await team.runs()) == 2
    await team.end("waiting", waits_for="budget")
    await team.later(days=1)
    assert len(await team.runs()) == 3


async def test_only_failures_in_a_row_pause_it_and_resuming_makes_up_for_nothing(team):
    for status in ("failed", "failed", "answered", "failed", "cancelled", "failed", "failed"):
        await team.later(days=1)
        await team.end(status, reason="No key.")
    await team.later(days=1)
    paused = await team.one.public(await team.one.get(team.id))
    assert (paused["next"], paused["paused_because"]) == ([], "It failed 3 times in a row. No key.")
    assert (await team.other.resume(team.id)).failures == 0
    await team.later()
    assert len(await team.runs()) == 7


async def test_a_wake_up_waits_for_the_person_and_fires_once(team):
    run = await team.one.run(team.id)
    await team.one.pause(team.id)
    assert await team.wake(run, "replaced") and await team.wake(run)
    await team.later(hours=1)
    await team.end("waiting", waits_for="plan")
    await team.later(hours=1)
    assert [each.text for each in await team.store.messages(run.thread)] == ["Tidy up"]

    await team.store.submit(run.thread, run.request, [Message(id="m", text="Go on")])
    await team.end("answered")
    [due] = await team.store.wakes.due(team.now)
    assert sum(map(bool, await asyncio.gather(*(each.store.wakes.fire(due) for each in team.workers)))) == 1
    await team.end("answered")
    assert not await team.store.wakes.fire(due)
    *_, woken = messages = await team.store.messages(run.thread)
    assert (len(messages), woken.text, woken.sender, woken.ours) == (3, "wake", None, True)


async def test_a_stop_calls_a_wake_up_off_and_lets_no_other_be_set(team):
    run = await team.one.run(team.id)
    await team.wake(run)
    await team.stop(run.thread)
    assert not await team.wake(run, "late") and not await team.store.wakes.pending(run.thread)


async def test_a_firing_joins_a_thread_that_sleeps(team):
    await team.wake(run := await team.one.run(team.id))
    await team.end("answered")
    assert (await team.one.run(team.id)).thread == run.thread
