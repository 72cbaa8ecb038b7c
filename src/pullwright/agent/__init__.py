"""The model's side of a run: its tools, prompts and limits."""
