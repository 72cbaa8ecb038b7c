"""Breaks changed code on purpose, to see whether the tests notice."""
