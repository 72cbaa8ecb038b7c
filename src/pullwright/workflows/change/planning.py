"""When a thread needs a plan, and how one is put before a person."""

from pullwright.core.settings import Settings
from pullwright.core.text.secrets import Secrets
from pullwright.core.threads.events import Emit, PlanProposed
from pullwright.core.threads.plans import Plan
from pullwright.core.threads.thread import Run, Submission
from pullwright.repo.disk import Disk
from pullwright.repo.profile.profile import Profile
from pullwright.store.store import Store
from pullwright.workflows.change.records import Ending
from pullwright.workflows.change.tracking import track


async def require_a_plan(settings: Settings, store: Store, thread_id: str, profile: Profile) -> None:
    """Where the settings ask for one, a pull request starts with a plan. Its follow-ups need none."""
    thread = await store.thread(thread_id)
    if (profile.plan or settings.plan) == "on" and thread.undecided and not thread.published:
        plan = Plan(state="wanted", number=thread.plan.number if thread.plan else 0)
        await store.update_thread(thread.id, plan=plan)


async def propose(disk: Disk, secrets: Secrets, run: Run, profile: Profile, text: str, emit: Emit) -> Ending:
    """Safe to repeat: a run proposes one plan."""
    store, text = disk.store, secrets.redact(text)
    plan = (await store.thread(run.thread)).plan or Plan(state="wanted")
    if plan.run != run.id:
        plan = Plan(state="proposed", number=plan.number + 1, text=text, run=run.id, issue=plan.issue)
        await store.update_thread(run.thread, plan=plan)
    if await store.latest_event(run.thread, "plan_proposed", after="step_started") is None:
        await emit(PlanProposed(number=plan.number, text=text))
    create = disk.settings.plan_issue if profile.plan_issue is None else profile.plan_issue
    if issue := await track(store, disk.forges, run.thread, create=create):
        await store.update_thread(run.thread, plan=plan.model_copy(update={"issue": issue}))
    reason = f"Plan {plan.number} waits for a decision. Nothing is changed until it is approved."
    return Ending(
        status="waiting", reason=reason, submission=Submission(summary=text), waits_for="plan", plan=plan.number
    )
