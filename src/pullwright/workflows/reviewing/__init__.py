"""The parts of the review workflow."""
