"""Mirrors, workspaces and what a repository says about itself."""
