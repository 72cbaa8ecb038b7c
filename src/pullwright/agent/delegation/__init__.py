"""Hands the coding to Claude Code, inside the sandbox. Start at `tool.py`."""
