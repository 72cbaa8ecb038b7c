"""The operator's way into the dashboard: `pullwright login`, and the link that `serve` prints."""

import logging
import sys
from collections.abc import Mapping

from pullwright.app import open_app
from pullwright.core.settings import Settings
from pullwright.forges.registry import Forges
from pullwright.identity.logins import Logins, nobody_allowed
from pullwright.store.store import Store

log = logging.getLogger(__name__)


async def print_login_link(settings: Settings, environ: Mapping[str, str], port: int) -> int:
    async with open_app(settings, environ) as app:
        logins = Logins(app.services.store, app.services.forges)
        print(await logins.one_time_link(f"http://127.0.0.1:{port}"))
    return 0


async def offer_login(store: Store, forges: Forges, origin: str) -> None:
    if not forges.with_login and forges.settings.log_format == "json":  # A collector reads standard error.
        log.info("`pullwright login` prints a link to the dashboard.")
    elif not forges.with_login:  # Printed, not logged: the log file must not hold it.
        link = await Logins(store, forges).one_time_link(origin)
        print(f"Sign in to the dashboard, once and within an hour: {link}", file=sys.stderr, flush=True)
    elif not forges.has_sign_in:
        log.warning("%s `pullwright login` prints a link for the operator.", nobody_allowed(forges.with_login[0]))
    if forges.needs_linking and not (forges.with_login and forges.settings.dashboard_base_url):
        log.warning(
            "Only an admin can link people, until %s's sign-in and DASHBOARD_BASE_URL are set.", forges.default.title
        )
