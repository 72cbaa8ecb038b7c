"""Gives a run the tools of the servers that its repository and its people may use."""

from pullwright.agent.kit import Extension, Kit
from pullwright.agent.servers.catalog import configured_servers
from pullwright.agent.servers.toolbox import Toolbox
from pullwright.core.access.sandbox import is_among


async def server_tools(kit: Kit) -> Extension:
    repository = kit.thread.repository
    names = repository.listed_as(kit.settings.default_forge) if repository.is_on_a_forge else []
    servers = [
        each
        for each in await configured_servers(kit.settings, kit.store)
        if each.repos is None or any(is_among(name, each.repos) for name in names)
    ]
    if not servers:
        return Extension()
    toolbox = Toolbox(kit, servers)
    tools = await toolbox.open()
    return Extension(tools, [toolbox], toolbox.prompt) if tools else Extension()
