"""Finds the ways to set up and check a repository that has no configuration. It reads files, and runs nothing."""
