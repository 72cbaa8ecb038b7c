"""Reads what tox, nox and hatch would install and run, so that it can be done without them."""
