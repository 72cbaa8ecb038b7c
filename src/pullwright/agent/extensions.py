"""The parts that an agent gets beyond the shell and the files. None does any work until it is used."""

from pullwright.agent.browsing import browsing
from pullwright.agent.delegation.tool import delegation
from pullwright.agent.kit import Extension, Kit
from pullwright.agent.middleware.guides import guides
from pullwright.agent.middleware.tool_calls import FILE_TOOLS
from pullwright.agent.plugged import plugged_middleware, plugged_tools
from pullwright.agent.prompts import render
from pullwright.agent.servers.extension import server_tools
from pullwright.agent.tools.advisor import advisor_tool
from pullwright.agent.tools.skills import skills
from pullwright.agent.tools.submit import ask, propose_plan, submit
from pullwright.agent.tools.wake import wake_tool
from pullwright.core.threads import Thread


async def extend(kit: Kit) -> list[Extension]:
    conventions = [await guides(kit), await skills(kit), plugged_middleware(kit)]
    if kit.role == "review":  # The reviewer and the challenger bring the tool that ends their turn.
        return [Extension(leaves=("execute", "load_skill", *FILE_TOOLS)), *conventions]
    extensions = [Extension([submit, ask, advisor_tool(kit)]), *conventions]
    if kit.role == "plan":
        extensions.append(Extension([propose_plan]))
    elif (kit.profile.plan or kit.settings.plan) == "auto" and _may_plan(kit.thread):
        extensions.append(Extension([propose_plan], prompt=render("may_plan")))
    if kit.role == "code" and kit.run.request.served:
        extensions.append(Extension([wake_tool(kit)]))
    if kit.role == "code" and (delegate := await delegation(kit)).tools:
        return [*extensions, delegate]
    return [*extensions, await browsing(kit), plugged_tools(kit), await server_tools(kit)]


def _may_plan(thread: Thread) -> bool:
    """Not while an approved plan is being carried out, nor where a person has said to go ahead without one."""
    return thread.undecided or bool(thread.plan and thread.plan.state == "approved" and thread.published)
