"""Deep Agents as it comes: commands on the host, and no checkpoints."""

import sys

from deepagents import create_deep_agent
from deepagents.backends import LocalShellBackend

agent = create_deep_agent(f"anthropic:{sys.argv[1]}", backend=LocalShellBackend(root_dir="."))
agent.invoke({"messages": [{"role": "user", "content": "Count."}]})
