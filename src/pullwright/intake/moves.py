"""Notices in the service that a repository has moved, before anything is done under a name."""

from pullwright.core.errors import ForgeError, Unavailable, UsageError
from pullwright.core.threads.channels import Trigger
from pullwright.forges.registry import Forges
from pullwright.store.database.transactions import Row
from pullwright.store.store import Store
from pullwright.workflows.team_settings import Team

PATIENCE = 4  # failures, after which a repository that its forge does not answer for holds up no other's triggers
MOST_FAILURES = 300  # about a day


async def is_readdressed(store: Store, forges: Forges, team: Team, row: Row) -> bool:
    """If so, the trigger was sent under an earlier name, and is due again under the present one."""
    trigger = Trigger.model_validate(row.data)
    if not (forge := forges.get(trigger.place.channel)):
        return False
    name = trigger.place.address["repository"]
    await forge.moves.refresh()
    if trigger.signal == "ci" and (known := forge.repository(name).id) and trigger.repository_id in (None, known):
        return False  # These come by the hundred, and only cause a look, which asks for itself.
    try:
        sender = await forge.sender(name, trigger.repository_id, patient=row.failures < PATIENCE)
    except (ForgeError, UsageError) as error:
        if row.failures >= MOST_FAILURES:
            await store.triggers.discard(row.number)
        raise Unavailable(str(error), getattr(error, "wait", None)) from None
    if sender.earlier:
        await team.refresh()  # What the team chose for it may just have been renamed.
    if sender.address.casefold() == name.casefold():
        return False
    await store.repositories.readdress(row, forge.repository(name), sender)
    return True
