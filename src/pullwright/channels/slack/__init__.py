"""Mentions and direct messages in Slack, by webhook or by Socket Mode."""
