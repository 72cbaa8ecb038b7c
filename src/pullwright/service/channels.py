"""Opens the channels that the settings turn on."""

import contextlib
from collections.abc import AsyncIterator

from pullwright.channels.base import Channel
from pullwright.channels.plugged import PluggedChannel
from pullwright.channels.registry import CHANNELS
from pullwright.core.plugins import Plugins
from pullwright.forges.registry import Forges
from pullwright.store.store import Store
from pullwright.workflows.services import Services


def configured_channels(store: Store, forges: Forges, plugins: Plugins) -> list[Channel]:
    settings = forges.settings
    in_use = [each for each in CHANNELS.values() if each.has_credentials(settings) or each.ways_in(settings)]
    return [
        *(each.channel(store.bookmarks) for each in forges if each.configured or each.takes_webhooks),
        *(each.open(settings) for each in in_use),
        *(PluggedChannel(each, settings) for each in plugins.channels.values()),
    ]


@contextlib.asynccontextmanager
async def open_channels(services: Services) -> AsyncIterator[list[Channel]]:
    channels = configured_channels(services.store, services.forges, services.plugins)
    async with contextlib.AsyncExitStack() as stack:
        yield [await stack.enter_async_context(contextlib.aclosing(each)) for each in channels]
