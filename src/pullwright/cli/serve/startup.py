"""What `serve` and `worker` check as they start. They warn, and start anyway."""

import logging

from pullwright.agent.delegation.program import check_delegation
from pullwright.app import App
from pullwright.core.errors import PullwrightError, UsageError
from pullwright.core.settings import Settings
from pullwright.models.roles import check_models
from pullwright.sandboxes import local
from pullwright.store.database.connecting import check_extra
from pullwright.store.store import Store

log = logging.getLogger(__name__)


async def can_work(app: App) -> bool:
    """The service starts anyway, so that each person who asks is told why their run fails."""
    if app.services.monitor.warning:
        log.warning("%s", app.services.monitor.warning)
    if app.services.settings.sandbox_type == "local":
        log.warning("%s", local.WARNING)
    try:
        check_extra(app.database)
        await app.git.check()
        await app.services.disk.sandboxes.check()
        check_models(app.services.settings)
        check_delegation(app.services.settings)
    except PullwrightError as error:
        log.warning("Runs will fail: %s", error)
        return False
    return True


async def warn_of_keys(settings: Settings, store: Store) -> None:
    if store.is_shared and not settings.token_encryption_key:
        log.warning(
            "TOKEN_ENCRYPTION_KEY is not set, so a process with another home cannot read the credentials and sign-ins "
            "that this one stores. Give all of them the same key: the text of encryption.key, if a home has that file."
        )
    stored = await store.credentials.load(settings)
    if unreadable := next((each for each in stored.values() if isinstance(each, UsageError)), None):
        log.warning("A stored credential cannot be read. %s", unreadable)
