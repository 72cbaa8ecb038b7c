"""Where the agent's commands and a repository's checks run. `base.py` is the interface."""
