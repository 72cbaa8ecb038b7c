"""Seeing the result: dev servers, and a browser to look at them. Nothing starts or installs until a tool is called."""

from langchain_core.tools import BaseTool, ToolException

from pullwright.agent.browsing.browser import Browser
from pullwright.agent.browsing.screenshots import Screenshots, ShowScreenshots
from pullwright.agent.browsing.servers import DevServers
from pullwright.agent.kit import Extension, Kit
from pullwright.agent.prompts import render
from pullwright.agent.tools.making import tool


async def browsing(kit: Kit) -> Extension:
    servers, chromium, screenshots = DevServers(kit), Browser(kit), Screenshots(kit)
    kit.resources.push_async_callback(servers.aclose)
    kit.resources.push_async_callback(chromium.aclose)
    guide = iter([render("browser", images=kit.sees_images)])  # In the first result, so that other runs never pay.

    def guided(*parts: str) -> str:
        return "\n\n".join(filter(None, [*parts, next(guide, "")]))

    @tool
    async def start_dev_server(
        command: str | None = None, cwd: str = ".", port: int | None = None, timeout: int | None = None
    ) -> str:
        """Start or restart a web app's dev server, and wait until it answers. The defaults come from package.json."""
        return guided(await servers.start(command, cwd, port, timeout))

    @tool
    async def stop_dev_server(port: int | None = None) -> str:
        """Stop a dev server, or all of them, and get the log."""
        return await servers.stop(port)

    @tool(response_format="content_and_artifact")
    async def browser(command: str) -> tuple[str, str | None]:
        """Run one agent-browser command in Chromium, such as `open URL`, `screenshot`, `snapshot` or `click @e1`. Look at any visual change that you make."""  # noqa: E501
        try:
            seen = await chromium.run(command)
            caption, shown = "", None
            if seen.screenshot and seen.url:
                caption, shown = await screenshots.keep(seen.screenshot, seen.url)
            snapshot = (await chromium.run("snapshot")).text if caption and not shown else ""
        except ToolException as error:
            raise ToolException("\n\n".join([str(error), *await servers.newly_ended()])) from None
        return guided(seen.text, caption, snapshot, *await servers.newly_ended()), shown

    tools: list[BaseTool] = [start_dev_server, stop_dev_server, browser]
    for each in tools:
        each.handle_tool_error = True  # The whole message, since it holds a log.
    return Extension(tools, [ShowScreenshots(kit)] if kit.sees_images else [])
