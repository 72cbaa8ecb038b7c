"""Reads what CI does: one module for each format, and each gives `CiJob`s."""
