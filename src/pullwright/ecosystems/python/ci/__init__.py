"""Turns the commands of a CI job into steps that work in a sandbox."""
