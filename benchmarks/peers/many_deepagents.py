"""Bare Deep Agents with many conversations at once in one process. Prints how many seconds they took together."""

import asyncio
import sys
import time

from deepagents import create_deep_agent
from deepagents.backends import LocalShellBackend


async def main():
    agent = create_deep_agent(f"anthropic:{sys.argv[1]}", backend=LocalShellBackend(root_dir="."))
    task = {"messages": [{"role": "user", "content": "Count."}]}
    await agent.ainvoke(task)  # It loads what is imported late.
    started = time.perf_counter()
    await asyncio.gather(*(agent.ainvoke(task) for _ in range(int(sys.argv[2]))))
    print(time.perf_counter() - started)


asyncio.run(main())
