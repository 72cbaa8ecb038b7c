"""The tools that are ours. A docstring here is what the model reads."""
