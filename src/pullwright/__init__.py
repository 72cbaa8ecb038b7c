"""Pullwright: a coding agent whose pull requests carry evidence.

The command line is the public surface. Every module in this package is internal.
"""
