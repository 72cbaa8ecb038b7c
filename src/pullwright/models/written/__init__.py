"""What a model writes into the text of a reply, though it belongs elsewhere: reasoning, and tool calls."""
