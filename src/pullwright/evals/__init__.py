"""Measures the agent and the reviewer on a team's own history."""
