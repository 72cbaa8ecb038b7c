"""Runs a repository's checks on a commit and decides what they prove."""
