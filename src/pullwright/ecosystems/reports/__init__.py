"""Readers of the report formats that several ecosystems share."""
