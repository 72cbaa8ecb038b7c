"""Linear's tickets as a channel."""
