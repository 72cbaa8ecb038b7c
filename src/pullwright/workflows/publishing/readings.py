"""All that a thread has read. It is kept in the store, so no restart, compaction or new sandbox forgets any."""

import asyncio
import contextlib
import re

from pullwright.core.errors import PullwrightError
from pullwright.core.text.plain import as_data
from pullwright.core.text.quotes import Passages
from pullwright.core.threads.sources import Private, Sources, Written
from pullwright.core.threads.thread import Message, Thread
from pullwright.forges.base import Forge
from pullwright.forges.registry import Forges
from pullwright.repo.mirrors.mirror import digest
from pullwright.sandboxes.forge_access import ForgeAccess
from pullwright.store.store import Store
from pullwright.workflows.preparing.isolation import is_on_a_fork

_PREFIX = "read "
_WITH_OUR_PROXY = ("bubblewrap", "local", "docker", "podman")
_OF_A_SERVER = re.compile(r"mcp__(.+?)__|datadog_|langsmith_")
_BLOCK = re.compile(r'(?s)(<data source="[^"\n]*">)\n(.*?)\n</data>')


def watched(access: ForgeAccess | None, store: Store, thread_id: str) -> ForgeAccess | None:
    """The same access, for an agent: the proxy has what it reads stored before it hands that over."""
    stored = set[Sources]()

    async def reads(sources: Sources) -> None:
        if sources not in stored:
            name = _PREFIX + digest(sources.model_dump_json())
            await store.attachments.remember(thread_id, name, sources.model_dump())
            stored.add(sources)

    return access and access.watched(reads)


async def sources_of(store: Store, forge: Forge, thread: Thread) -> Sources:
    messages = [each for each in await store.messages(thread.id) if not (each.ours or each.upkeep or each.approval)]
    found = [
        Sources(written=(Written(what="a fork's code"),) * is_on_a_fork(thread)),
        *(each.sources or each.assumed_sources() for each in messages),
        *map(Sources.model_validate, await store.attachments.recall_all(thread.id, _PREFIX)),
        await _from_tools(store, forge, thread, messages),
    ]
    return sum(found, Sources())


async def restricted_passages(store: Store, thread: Thread) -> Passages:
    """The issues that were read for one person, and that the thread's other readers may not be allowed to see."""
    messages = await store.messages(thread.id)
    blocks = [each.block for message in messages if message.sources for each in message.sources.private if each.block]
    starts = {as_data(each, "").partition("\n")[0] for each in blocks}
    found = [block for each in messages for block in _BLOCK.findall(each.context)] if starts else []
    private = [text for start, text in found if start in starts]
    known = [*(each.text for each in messages), *(text for start, text in found if start not in starts)]
    return await asyncio.to_thread(Passages, private, known if private else ())


async def must_stay_private(store: Store, forges: Forges, thread: Thread) -> list[str]:
    """What the thread has read that the public may not, if its repository may be public."""
    repository = thread.repository
    if repository.forge == "local" or repository.address.startswith("file://"):
        return []
    forge = forges.nearest(repository)
    private = (await sources_of(store, forge, thread)).private
    if not private or (repository.is_on_a_forge and await _is_private(forge, repository.address)):
        return []
    found = [each for each in private if not each.repository or await _is_private(forge, each.repository) is not False]
    return list(dict.fromkeys(each.what for each in found))


async def _is_private(forge: Forge, name: str) -> bool | None:
    """None if the forge does not say."""
    with contextlib.suppress(PullwrightError):
        return await forge.is_private(name)
    return None


async def _from_tools(store: Store, forge: Forge, thread: Thread, messages: list[Message]) -> Sources:
    """Documentation and packages are what any task reads, and CI's logs of our branch are its own output."""
    settings = forge.settings
    # Release c0161c3 kept no record of what passed the proxy.
    unwatched = settings.sandbox_type not in _WITH_OUR_PROXY or any(each.sources is None for each in messages)
    unwatched = unwatched and thread.repository.is_on_a_forge
    trusted = {name for name, server in settings.mcp_servers.items() if server.trusted}
    written, private = dict[str, None](), False
    for tool, detail, authorized_only in await store.timeline.tool_calls(thread.id):
        private = private or authorized_only
        if (server := _OF_A_SERVER.match(tool)) and server[1] not in trusted:
            written["a tool server's answer"] = None
        elif tool == "web_search":
            written["the results of a web search"] = None
        elif forge.shows_talk(detail) or (unwatched and forge.may_read_talk(detail)):
            written[f"text on {forge.title}"] = None
    return Sources(
        written=tuple(Written(what=each) for each in written),
        private=(Private(what="what tools for authorized people showed"),) * private,
    )
